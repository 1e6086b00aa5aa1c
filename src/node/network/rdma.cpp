#include "node/network/rdma.hpp"

#include <algorithm>

#include "core/format.hpp"
#include "core/text.hpp"
#include "platform/files.hpp"

namespace assay {
namespace {

constexpr std::size_t kMostPorts = 128;

std::vector<PortCounter> error_counters(const std::string& device, const std::string& port) {
  std::vector<PortCounter> counters;
  for (const char* name : {"link_downed", "local_link_integrity_errors",
                           "excessive_buffer_overrun_errors", "rnr_nak_retry_err", "symbol_error",
                           "link_error_recovery", "port_rcv_errors", "no_completion_cmds"}) {
    for (const std::string& folder :
         {port + "/counters", port + "/hw_counters", device + "/hw_counters"}) {
      const auto total = parse_number<std::uint64_t>(read_kernel_value(folder + "/" + name));
      if (!total) continue;
      counters.push_back({name, *total});
      break;
    }
  }
  return counters;
}

// Whether it is `host_interface`, or a member of that bond or of a cloud's paired interface.
bool serves(const std::string& netdev, const std::string& host_interface) {
  return !host_interface.empty() && (netdev.ends_with("/" + host_interface) ||
                                     path_exists(netdev + "/upper_" + host_interface));
}

// Blackwell baseboards manage their NVSwitches through InfiniBand ports that say so.
bool manages_switches(const std::string& device) {
  return contains(read_kernel_value(device + "/device/vpd"), "SW_MNG");
}

// "4: ACTIVE" as "ACTIVE".
std::string state_in(const std::string& path) {
  const std::string text = read_kernel_value(path);
  return std::string{after(text, ": ").value_or("unreadable")};
}

RdmaPort read_port(const std::string& device, const std::string& number,
                   const std::string& host_interface) {
  const std::string path = strf("{}/ports/{}", device, number);
  const std::string state = state_in(path + "/state");
  const std::string physical = state_in(path + "/phys_state");
  RdmaPort port{.name = strf("{}/{}", device.substr(device.rfind('/') + 1), number),
                .board = read_kernel_value(device + "/board_id"),
                .up = state == "ACTIVE" && physical == "LinkUp",
                .state = strf("{}, {}", state, physical),
                .gbps = leading_number<double>(read_kernel_value(path + "/rate")).value_or(0),
                .errors = error_counters(device, path)};
  port.has_counters = !port.errors.empty();
  std::erase_if(port.errors, [](const PortCounter& counter) { return counter.total == 0; });
  if (read_kernel_value(path + "/link_layer") == "Ethernet") port.kind = FabricKind::roce;
  if (link_target_name(device + "/device/driver") == "efa") port.kind = FabricKind::efa;
  port.management = port.kind == FabricKind::infiniband && manages_switches(device);

  for (const std::string& netdev : expand_glob(device + "/device/net/*")) {
    if (port.kind == FabricKind::roce && serves(netdev, host_interface)) port.management = true;
    // An EFA port always reads ACTIVE.
    const bool no_carrier = read_kernel_value(netdev + "/operstate") == "down" ||
                            read_kernel_value(netdev + "/carrier") == "0";
    if (port.kind == FabricKind::efa && no_carrier) {
      port.up = false;
      port.state = "no carrier";
    }
  }
  return port;
}

std::vector<RdmaPort> read_ports(const std::string& sysfs, const std::string& host_interface) {
  std::vector<RdmaPort> ports;
  for (const std::string& name : list_folder(sysfs + "/class/infiniband")) {
    const std::string device = strf("{}/class/infiniband/{}", sysfs, name);
    if (path_exists(device + "/device/physfn")) continue;  // a virtual function, seen from its host
    for (const std::string& number : list_folder(device + "/ports")) {
      if (ports.size() < kMostPorts) ports.push_back(read_port(device, number, host_interface));
    }
  }
  return ports;
}

// An adapter whose driver did not load has no port to be down.
std::vector<std::string> driverless_nics(const std::string& sysfs) {
  std::vector<std::string> found;
  for (const std::string& name : list_folder(sysfs + "/bus/pci/devices")) {
    const std::string device = strf("{}/bus/pci/devices/{}", sysfs, name);
    const bool infiniband = read_kernel_value(device + "/class").starts_with("0x0207");
    const bool efa = read_kernel_value(device + "/vendor") == "0x1d0f" &&
                     read_kernel_value(device + "/device").starts_with("0xefa");
    if ((infiniband || efa) && !path_exists(device + "/infiniband") &&
        !path_exists(device + "/physfn") && found.size() < kMostPorts) {
      found.push_back(name);
    }
  }
  return found;
}

}  // namespace

RdmaWatch::RdmaWatch(std::string sysfs)
    : sysfs_(std::move(sysfs)), at_first_(read_ports(sysfs_, "")) {}

Rdma RdmaWatch::read(const std::string& host_interface) const {
  Rdma rdma{read_ports(sysfs_, host_interface), seconds_since(began_), driverless_nics(sysfs_)};
  const auto earlier_total = [&](const RdmaPort& port, const PortCounter& counter) {
    for (const RdmaPort& earlier : at_first_) {
      for (const PortCounter& then : earlier.errors) {
        if (earlier.name == port.name && then.name == counter.name) return then.total;
      }
    }
    return std::uint64_t{0};
  };
  for (RdmaPort& port : rdma.ports) {
    for (PortCounter& counter : port.errors) {
      counter.growth = counter.total - std::min(counter.total, earlier_total(port, counter));
    }
  }
  return rdma;
}

}  // namespace assay
