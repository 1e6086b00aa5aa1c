#pragma once

#include <vector>

#include "core/reading.hpp"
#include "core/timestamp.hpp"

namespace assay {

struct GpuIdentity {
  int index = 0;  // NVML's, which can change at a reboot; the UUID is the key
  Reading<std::string> uuid;
  Reading<std::string> name;
  Reading<std::string> serial;
  Reading<std::string> pci_id;  // the device id, as four hex digits
  Reading<std::string> bus_id;
  ASSAY_FIELDS(index, uuid, name, serial, pci_id, bus_id)
};

struct GpuModes {
  Reading<bool> ecc;
  Reading<bool> ecc_by_default;
  Reading<bool> mig;
  Reading<bool> vgpu;
  Reading<bool> c2c;  // the host link is NVLink-C2C, and PCIe carries only control traffic
  ASSAY_FIELDS(ecc, ecc_by_default, mig, vgpu, c2c)
};

// What the card states about itself.
struct GpuLimits {
  Reading<int> temperature_c;
  Reading<int> memory_temperature_c;
  Reading<double> power_w;
  Reading<double> default_power_w;
  Reading<int> sm_clock_mhz;
  Reading<int> memory_clock_mhz;
  Reading<int> pcie_gen;  // capped by the slot, like pcie_width
  Reading<int> pcie_width;
  Reading<int> device_pcie_gen;
  ASSAY_FIELDS(temperature_c, memory_temperature_c, power_w, default_power_w, sm_clock_mhz,
               memory_clock_mhz, pcie_gen, pcie_width, device_pcie_gen)
};

// Bits of `throttle_reasons`, as nvml.h defines them.
namespace throttle {
inline constexpr std::uint64_t kPowerCap = 0x4;
inline constexpr std::uint64_t kHardwareSlowdown = 0x8;
inline constexpr std::uint64_t kSoftwareThermal = 0x20;
inline constexpr std::uint64_t kHardwareThermal = 0x40;
inline constexpr std::uint64_t kPowerBrake = 0x80;
}  // namespace throttle

struct GpuSensors {
  Reading<int> temperature_c;
  Reading<int> temperature_margin_c;  // degrees below the card's limit; Ada and later
  Reading<int> memory_temperature_c;
  Reading<double> power_w;
  Reading<int> sm_clock_mhz;
  Reading<int> memory_clock_mhz;
  Reading<std::uint64_t> throttle_reasons;
  Reading<int> pcie_gen;
  Reading<int> pcie_width;
  ASSAY_FIELDS(temperature_c, temperature_margin_c, memory_temperature_c, power_w, sm_clock_mhz,
               memory_clock_mhz, throttle_reasons, pcie_gen, pcie_width)
};

// Volatile counts start at the last driver load; aggregate ones span the card's life.
struct EccCounts {
  Reading<std::uint64_t> volatile_correctable;
  Reading<std::uint64_t> volatile_uncorrectable;
  Reading<std::uint64_t> aggregate_correctable;
  Reading<std::uint64_t> aggregate_uncorrectable;
  ASSAY_FIELDS(volatile_correctable, volatile_uncorrectable, aggregate_correctable,
               aggregate_uncorrectable)
};

struct RowRemap {
  std::uint64_t rows = 0;
  bool pending = false;
  bool failed = false;
  ASSAY_FIELDS(rows, pending, failed)
};

struct GpuHealth {
  GpuIdentity identity;
  GpuModes modes;
  GpuLimits limits;
  GpuSensors sensors;
  EccCounts ecc;
  Reading<RowRemap> row_remap;
  Reading<int> memory_total_mib;
  Reading<int> memory_used_mib;
  Reading<int> fan_percent;
  Reading<int> compute_processes;
  std::optional<Absent> stopped;  // why reading this GPU ended early
  ASSAY_FIELDS(identity, modes, limits, sensors, ecc, row_remap, memory_total_mib, memory_used_mib,
               fan_percent, compute_processes, stopped)
};

struct HealthReadings {
  Timestamp measured_at;
  Reading<std::string> driver_version;
  Reading<int> gpu_count;
  std::optional<int> expected_gpus;
  std::vector<GpuHealth> gpus;
  ASSAY_FIELDS(measured_at, driver_version, gpu_count, expected_gpus, gpus)
};

}  // namespace assay
