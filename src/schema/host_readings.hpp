#pragma once

// The host section of a report: the server around the GPUs. Its parts, their health, and a test of
// its cores and memory. Text that the firmware does not give is empty.

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "base/timestamp.hpp"
#include "schema/kernel_log.hpp"
#include "schema/pci_readings.hpp"
#include "schema/reading.hpp"

namespace assay {

struct HostSystem {
  std::string vendor;
  std::string product;
  std::string serial;
  std::string board_serial;
  std::string bios;
  std::string kernel;
  bool is_virtual = false;
  double uptime_s = 0;
  ASSAY_FIELDS(vendor, product, serial, board_serial, bios, kernel, is_virtual, uptime_s)
};

// Those that are online.
struct HostCpus {
  std::string model;
  std::string microcode;
  int sockets = 0;
  int cores = 0;
  int threads = 0;
  std::vector<std::string> serials;
  ASSAY_FIELDS(model, microcode, sockets, cores, threads, serials)
};

// As the firmware lists it.
struct Dimm {
  std::string name;  // its slot
  int size_mib = 0;
  int speed_mts = 0;
  std::string maker;
  std::string part;
  std::string serial;
  ASSAY_FIELDS(name, size_mib, speed_mts, maker, part, serial)
};

struct DimmErrors {
  std::string name;  // EDAC's label, or the controller's name for errors that it could not place
  std::uint64_t corrected = 0;
  std::uint64_t uncorrected = 0;
  ASSAY_FIELDS(name, corrected, uncorrected)
};

// Since the boot.
struct MemoryErrors {
  int controllers = 0;
  std::vector<DimmErrors> dimms;  // those that have any
  ASSAY_FIELDS(controllers, dimms)
};

struct HostMemory {
  int total_mib = 0;               // what the kernel has, which is less than the DIMMs hold
  std::uint64_t poisoned_kib = 0;  // pages that it has given up since the boot
  Reading<std::vector<Dimm>> dimms;
  Reading<MemoryErrors> errors;
  ASSAY_FIELDS(total_mib, poisoned_kib, dimms, errors)
};

// Since the boot, of a device and the port above it.
struct AerCounts {
  std::uint64_t corrected = 0;
  std::uint64_t uncorrected = 0;
  ASSAY_FIELDS(corrected, uncorrected)
};

// A network adapter or a disk controller.
struct HostDevice {
  std::string bus_id;
  std::string name;  // the kernel's, such as mlx5_0 or nvme1
  bool is_adapter = false;
  std::string pci_id;  // "15b3:1021"
  std::string driver;
  std::string firmware;
  std::string serial;
  Reading<PcieLink> link;
  Reading<PcieLink> best_link;  // of the device and its port together
  Reading<AerCounts> errors;
  std::optional<bool> is_fabric;  // set for InfiniBand and EFA
  ASSAY_FIELDS(bus_id, name, is_adapter, pci_id, driver, firmware, serial, link, best_link, errors,
               is_fabric)
};

// What a GPU shares with an adapter, from the farthest to the nearest.
enum class Nearness : std::uint8_t { host, numa_node, pcie_switch };
constexpr auto enum_names(Nearness /*tag*/) {
  return std::to_array<std::string_view>({"host", "numa_node", "pcie_switch"});
}
constexpr Nearness for_unknown_word(Nearness /*tag*/) { return Nearness::host; }

struct GpuPlace {
  std::string bus_id;
  std::optional<int> numa_node;
  std::optional<std::string> adapter;  // the nearest; one with RDMA if the host has any
  Nearness shares = Nearness::host;
  ASSAY_FIELDS(bus_id, numa_node, adapter, shares)
};

// From NVMe's SMART log. The counts span the disk's life.
struct SmartLog {
  int critical_warning = 0;
  int temperature_c = 0;
  int spare_percent = 0;
  int used_percent = 0;
  std::uint64_t power_on_hours = 0;
  std::uint64_t media_errors = 0;
  ASSAY_FIELDS(critical_warning, temperature_c, spare_percent, used_percent, power_on_hours,
               media_errors)
};

struct NvmeDisk {
  std::string name;
  std::string bus_id;
  std::string model;
  std::string serial;
  std::string firmware;
  std::string state;  // the driver's: "live" if it works
  int size_gb = 0;
  Reading<SmartLog> smart;
  ASSAY_FIELDS(name, bus_id, model, serial, firmware, state, size_gb, smart)
};

struct FileSystem {
  std::string path;
  std::string device;
  bool went_read_only = false;  // although it is mounted for writing
  int full_percent = 0;         // of its blocks or its inodes, whichever is more
  std::uint64_t errors = 0;     // that ext4 has recorded since its last repair
  ASSAY_FIELDS(path, device, went_read_only, full_percent, errors)
};

// The numbers are IPMI's. A sensor's states, and the offsets of its events, are bits 0 to 14 of the
// table that its two types select.
struct BmcSensor {
  std::string name;
  int sensor_type = 0;
  int event_type = 0;
  std::vector<int> states;
  ASSAY_FIELDS(name, sensor_type, event_type, states)
};

// The latest assertion of one state by one sensor.
struct BmcEvent {
  std::string name;
  int sensor_type = 0;
  int event_type = 0;
  int offset = 0;
  std::optional<double> age_s;  // none if the BMC's clock was not set then
  bool ended = false;           // a later entry deasserts it
  ASSAY_FIELDS(name, sensor_type, event_type, offset, age_s, ended)
};

struct BmcLog {
  int entries = 0;
  bool overflowed = false;
  std::vector<BmcEvent> events;
  ASSAY_FIELDS(entries, overflowed, events)
};

struct Bmc {
  std::string firmware;
  Reading<std::vector<BmcSensor>> sensors;  // of the power supplies and fans
  Reading<BmcLog> log;
  ASSAY_FIELDS(firmware, sensors, log)
};

struct HostLoad {
  double seconds = 0;
  int threads = 0;
  std::uint64_t products = 0;  // of matrices, each verified
  std::uint64_t wrong_products = 0;
  std::uint64_t tested_bytes = 0;
  std::uint64_t wrong_words = 0;
  std::vector<int> faulty_cpus;  // on which a product or a word was wrong
  ASSAY_FIELDS(seconds, threads, products, wrong_products, tested_bytes, wrong_words, faulty_cpus)
};

struct HostLog {
  std::string source;
  std::uint64_t lines = 0;
  std::vector<HostEvent> events;
  ASSAY_FIELDS(source, lines, events)
};

struct HostReadings {
  Timestamp measured_at;
  Reading<HostSystem> system;
  Reading<HostCpus> cpus;
  Reading<HostMemory> memory;
  Reading<std::vector<HostDevice>> devices;
  Reading<std::vector<GpuPlace>> gpu_places;
  Reading<std::vector<NvmeDisk>> disks;
  Reading<std::vector<FileSystem>> file_systems;
  Reading<Bmc> bmc;
  Reading<HostLoad> load;
  Reading<HostLog> kernel_log;
  ASSAY_FIELDS(measured_at, system, cpus, memory, devices, gpu_places, disks, file_systems, bmc,
               load, kernel_log)
};

}  // namespace assay
