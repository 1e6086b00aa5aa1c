#include "node/host/devices.hpp"

#include <linux/ethtool.h>
#include <linux/sockios.h>
#include <net/if.h>
#include <sys/ioctl.h>
#include <sys/socket.h>

#include <algorithm>

#include "base/format.hpp"
#include "base/text.hpp"
#include "node/host/kernel_files.hpp"
#include "node/host/pci_bus.hpp"
#include "node/host/pci_device.hpp"
#include "platform/files.hpp"

namespace assay {
namespace {

using DevicePath = std::filesystem::path;

constexpr std::size_t kMostHostDevices = 128;

std::string first_name_in(const DevicePath& folder) {
  const std::vector<std::string> names = list_folder(folder);
  return names.empty() ? "" : names.front();
}

// Asks the driver, and sends nothing.
std::string ethernet_firmware(const std::string& interface, const std::string& bus_id) {
  const Descriptor handle{socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0)};
  ethtool_drvinfo info{.cmd = ETHTOOL_GDRVINFO};
  ifreq request{};
  interface.copy(request.ifr_name, IFNAMSIZ - 1);
  request.ifr_data = reinterpret_cast<char*>(&info);
  if (ioctl(handle.get(), SIOCETHTOOL, &request) != 0) return "";
  if (firmware_text({info.bus_info, sizeof info.bus_info}) != bus_id) return "";
  return firmware_text({info.fw_version, sizeof info.fw_version});
}

// Vital product data is a row of resources. The read-only one holds fields with two-letter keys.
std::string serial_in_vpd(std::string_view vpd) {
  constexpr std::uint64_t kLargeResource = 0x80;
  constexpr std::uint64_t kReadOnly = 0x90;
  while (vpd.size() > 3 && little_endian(vpd, 0, 1) >= kLargeResource) {
    std::string_view fields = vpd.substr(3, little_endian(vpd, 1, 2));
    const bool is_read_only = little_endian(vpd, 0, 1) == kReadOnly;
    vpd.remove_prefix(3 + fields.size());
    while (is_read_only && fields.size() > 3) {
      const std::string_view value = fields.substr(3, little_endian(fields, 2, 1));
      if (fields.starts_with("SN")) return firmware_text(value);
      fields.remove_prefix(3 + value.size());
    }
  }
  return "";
}

AerCounts read_aer(const DevicePath& device) {
  std::optional<AerCounts> counts;
  std::vector<DevicePath> ends = bridges_above(device);
  ends.push_back(device);
  for (const DevicePath& end : ends) {
    if (!path_exists(end / "aer_dev_fatal")) continue;
    const auto total = [&](const char* file, const char* key) {
      const std::string text = read_kernel_value(end / file);
      const auto count = leading_number<std::uint64_t>(after(text, key).value_or(""));
      if (!count) throw Unavailable(Cause::error, "cannot read " + (end / file).string());
      return *count;
    };
    if (!counts) counts.emplace();
    counts->corrected += total("aer_dev_correctable", "TOTAL_ERR_COR ");
    counts->uncorrected += total("aer_dev_nonfatal", "TOTAL_ERR_NONFATAL ") +
                           total("aer_dev_fatal", "TOTAL_ERR_FATAL ");
  }
  if (!counts) throw Unavailable(Cause::unsupported, "the kernel does not count its errors");
  return *counts;
}

PcieLink best_link_in_slot(const DevicePath& device) {
  const auto bridges = bridges_above(device);
  if (bridges.empty()) throw Unavailable(Cause::unsupported, "no port shows above it");
  const PcieLink own = best_link(device);
  const PcieLink port = best_link(bridges.front());
  return {std::min(own.gen, port.gen), std::min(own.width, port.width)};
}

// A switch's uplink that is under what its ends can do slows the device as much as its own would.
// The bridges are by turns a downstream port and the upstream port of the same switch.
void take_weak_uplink(const DevicePath& path, HostDevice& device) {
  const auto bridges = bridges_above(path);
  for (std::size_t i = 1; i + 1 < bridges.size(); i += 2) {
    const auto link = attempt([&] { return current_link(bridges[i]); });
    const auto best = attempt([&] { return best_link_in_slot(bridges[i]); });
    if (!link.known() || !best.known() || link->meets(*best)) continue;
    if (!device.link.known() || link->gbps() >= device.link->gbps()) continue;
    device.link = link;
    device.best_link = best;
  }
}

HostDevice read_device(const DevicePath& path, bool is_adapter) {
  const auto id = [&](const char* file) {
    const std::string text = read_kernel_value(path / file);
    return firmware_text(after(text, "0x").value_or(""));
  };
  HostDevice device{.bus_id = path.filename(),
                    .is_adapter = is_adapter,
                    .pci_id = strf("{}:{}", id("vendor"), id("device")),
                    .driver = driver_of(path),
                    .link = attempt([&] { return current_link(path); }),
                    .best_link = attempt([&] { return best_link_in_slot(path); }),
                    .errors = attempt([&] { return read_aer(path); })};
  if (read_kernel_value(path / "power_state").starts_with("D3")) {
    device.link = Absent{Cause::unsupported, "the device is asleep"};
  }
  take_weak_uplink(path, device);
  for (const char* kind : {"infiniband", "net", "nvme"}) {
    if (device.name.empty()) device.name = first_name_in(path / kind);
  }
  if (!is_adapter) return device;
  device.firmware = firmware_text(read_kernel_value(path / "infiniband" / device.name / "fw_ver"));
  if (device.firmware.empty()) device.firmware = ethernet_firmware(device.name, device.bus_id);
  // The functions of a card share its serial, which is slow to read.
  if (device.bus_id.ends_with(".0")) {
    device.serial = serial_in_vpd(read_kernel_file(path / "vpd").value_or(""));
  }
  return device;
}

std::optional<int> numa_node_of(const DevicePath& device) {
  const auto node = parse_number<int>(read_kernel_value(device / "numa_node"));
  return node >= 0 ? node : std::nullopt;
}

struct NamedAdapter {
  DevicePath path;
  std::string name;
};

GpuPlace place_of(const DevicePath& gpu, const std::vector<NamedAdapter>& adapters) {
  GpuPlace place{.bus_id = gpu.filename(), .numa_node = numa_node_of(gpu)};
  const auto above = bridges_above(gpu);
  std::tuple<bool, Nearness, std::ptrdiff_t> best;
  for (const NamedAdapter& adapter : adapters) {
    const std::ptrdiff_t shared = std::ranges::count_if(
        bridges_above(adapter.path),
        [&](const DevicePath& bridge) { return std::ranges::count(above, bridge) > 0; });
    Nearness nearness = Nearness::host;
    if (place.numa_node && numa_node_of(adapter.path) == place.numa_node)
      nearness = Nearness::numa_node;
    if (shared > 0) nearness = Nearness::pcie_switch;
    const std::tuple rank{path_exists(adapter.path / "infiniband"), nearness, shared};
    if (place.adapter && rank <= best) continue;
    best = rank;
    place.adapter = adapter.name;
    place.shares = nearness;
  }
  return place;
}

}  // namespace

void read_devices(const std::string& sysfs, HostReadings& host) {
  const std::vector<DevicePath> paths = pci_devices(sysfs);
  std::vector<HostDevice> devices;
  std::vector<NamedAdapter> adapters;
  for (const DevicePath& path : paths) {
    const std::string kind = read_kernel_value(path / "class").substr(0, 6);
    const bool is_adapter = kind.starts_with("0x02") || kind == "0x0c06";
    const bool is_storage = is_one_of(kind, {"0x0104", "0x0107", "0x0108"});  // RAID, SAS, NVMe
    if ((!is_adapter && !is_storage) || path_exists(path / "physfn")) continue;
    if (devices.size() == kMostHostDevices) {
      host.devices = Absent{Cause::error, strf("there are over {} of them", kMostHostDevices)};
      return;
    }
    HostDevice& device = devices.emplace_back(read_device(path, is_adapter));
    device.is_fabric =
        is_one_of(kind, {"0x0207", "0x0c06"}) || device.pci_id.starts_with("1d0f:efa");
    if (is_adapter) adapters.push_back({path, device.name.empty() ? device.bus_id : device.name});
  }
  host.devices = devices;

  std::vector<GpuPlace> places;
  for (const PciGpu& gpu : read_pci_gpus(sysfs)) {
    for (const DevicePath& path : paths) {
      if (path.filename() == gpu.bus_id) places.push_back(place_of(path, adapters));
    }
  }
  host.gpu_places = places;
}

}  // namespace assay
