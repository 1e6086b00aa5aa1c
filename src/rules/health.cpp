#include "rules/checks.hpp"
#include "rules/gpu_models.hpp"

namespace assay::rules {

MaybeOutcome judge_driver(const Context& context) {
  const auto& version = present(context.readings.health).driver_version;
  if (!version.known() && version.why().absent == Cause::error) {
    return unmeasured(describe(version.why()), "install or repair the NVIDIA driver, and rerun");
  }
  return pass(*version);
}

MaybeOutcome judge_gpu_count(const Context& context) {
  const HealthReadings& health = present(context.readings.health);
  if (!health.gpu_count.known() && is_hardware_evidence(health.gpu_count.why())) {
    return stopped_early(health.gpu_count.why());
  }
  if (!health.gpu_count.known() && health.driver_version.known()) {
    return unmeasured(health.gpu_count.why());
  }
  const int count = health.gpu_count.value_or(0);
  if (count <= 0) {
    return unmeasured("no GPU was found", "check the driver, and that lspci lists the GPUs");
  }
  if (count != std::ssize(health.gpus)) {
    return unmeasured(strf("the driver counts {}, but the report has readings of {}",
                           counted(count, "GPU"), health.gpus.size()),
                      "rerun");
  }
  for (const int expected : {context.policy.expect.gpus, health.expected_gpus.value_or(0)}) {
    if (expected > 0 && count != expected) {
      return warn(counted(count, "GPU"), strf("expected {}", expected),
                  "reboot; if a GPU stays away, reseat it");
    }
  }
  return pass(counted(count, "GPU"));
}

MaybeOutcome judge_gpu_access(const GpuHealth& gpu, const Context& /*context*/) {
  if (gpu.stopped) return stopped_early(*gpu.stopped);
  const GpuIdentity& id = gpu.identity;
  const std::string serial = id.serial.known() ? ", serial " + *id.serial : "";
  return pass(strf("{}{}, {}", *id.name, serial, *id.uuid));
}

MaybeOutcome judge_gpu_mode(const GpuHealth& gpu, const Context& /*context*/) {
  if (!gpu.modes.vgpu.unsupported() && *gpu.modes.vgpu) {
    return suspect("vGPU", "a virtual GPU hides the card's link, power and errors",
                   "qualify the card from its host");
  }
  if (!gpu.modes.mig.unsupported() && *gpu.modes.mig) {
    return suspect("MIG", "MIG mode splits the GPU and hides some of its readings",
                   "turn MIG off and rerun");
  }
  return pass("whole GPU");
}

MaybeOutcome judge_power(const GpuHealth& gpu, const Context& /*context*/) {
  const GpuLimits& limits = gpu.limits;
  if (card_lacks(limits.power_w, gpu.identity))
    return not_applicable("this card states no power limit");
  const std::string value = gpu.sensors.power_w.unsupported()
                                ? strf("limit {:.0f} W", *limits.power_w)
                                : strf("{:.0f} of {:.0f} W", *gpu.sensors.power_w, *limits.power_w);
  if (!limits.default_power_w.unsupported() && *limits.power_w < *limits.default_power_w) {
    return warn(value,
                strf("the limit is below the card's default of {:.0f} W", *limits.default_power_w),
                "restore the power limit, or waive this check if the cap is intended");
  }
  return pass(value);
}

MaybeOutcome judge_memory(const GpuHealth& gpu, const Context& /*context*/) {
  if (card_lacks(gpu.memory_total_mib, gpu.identity))
    return not_applicable("the GPU uses the host's memory");
  if (*gpu.memory_total_mib <= 0)
    return unmeasured("the driver reports no memory", "reboot and rerun");
  return pass(strf("{} of {} MiB used", *gpu.memory_used_mib, *gpu.memory_total_mib));
}

MaybeOutcome judge_fan(const GpuHealth& gpu, const Context& /*context*/) {
  constexpr int kFanMustRunC = 75;  // many cards stop their fans when cool
  if (gpu.fan_percent.unsupported()) return not_applicable("this card has no fan of its own");
  const std::string value = strf("{}%", *gpu.fan_percent);
  if (*gpu.fan_percent <= 0 && *gpu.sensors.temperature_c >= kFanMustRunC) {
    return warn(value, strf("the fan stands still at {} C", *gpu.sensors.temperature_c),
                kCheckCooling);
  }
  return pass(value);
}

// Healthy clocks span a factor of five between idle and load, so the burn judges speed instead.
MaybeOutcome judge_clocks(const GpuHealth& gpu, const Context& /*context*/) {
  const GpuSensors& sensors = gpu.sensors;
  if (card_lacks(sensors.sm_clock_mhz, gpu.identity))
    return not_applicable("this card states no clocks");
  std::string value = strf("SM {} MHz", *sensors.sm_clock_mhz);
  if (!sensors.memory_clock_mhz.unsupported()) {
    value += strf(", memory {} MHz", *sensors.memory_clock_mhz);
  }
  return pass(value);
}

MaybeOutcome judge_ecc(const GpuHealth& gpu, const Context& /*context*/) {
  const EccCounts& ecc = gpu.ecc;
  if (const auto errors = ecc.volatile_uncorrectable.value_or(0); errors > 0) {
    return fail(strf("{} uncorrectable", errors),
                "uncorrectable memory errors since the driver loaded; the limit is 0", kReturnGpu);
  }
  const bool datacenter = find_model(gpu.identity) != nullptr;
  if (gpu.modes.ecc.unsupported() && !datacenter) return not_applicable("this card has no ECC");
  if (!*gpu.modes.ecc) {
    if (!datacenter && gpu.modes.ecc_by_default.is(false)) {
      return not_applicable("this card is sold with ECC off");
    }
    return suspect("off", "ECC is off, so memory errors go uncounted",
                   "turn it on with nvidia-smi -e 1, reboot and rerun");
  }
  std::string value = strf("{} uncorrectable, {} corrected", *ecc.volatile_uncorrectable,
                           *ecc.volatile_correctable);
  if (ecc.aggregate_uncorrectable.known() && ecc.aggregate_correctable.known()) {
    value += strf(" (lifetime {}, {})", *ecc.aggregate_uncorrectable, *ecc.aggregate_correctable);
  }
  return pass(value);
}

MaybeOutcome judge_row_remap(const GpuHealth& gpu, const Context& /*context*/) {
  if (card_lacks(gpu.row_remap, gpu.identity))
    return not_applicable("this card does not remap rows");
  const RowRemap& remap = *gpu.row_remap;
  if (remap.failed) return fail("failed", "a bad memory row could not be replaced", kReturnGpu);
  if (remap.pending) {
    return warn("pending", "a bad memory row awaits replacement", "reset the GPU and rerun");
  }
  return pass(counted(remap.rows, "row") + " remapped");
}

}  // namespace assay::rules
