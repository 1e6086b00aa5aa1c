#include "rules/burn_view.hpp"
#include "rules/checks.hpp"

namespace assay::rules {
namespace {

struct Heat {
  const Reading<int>& core_c;
  const Reading<int>& margin_c;
  const Reading<int>& memory_c;
};

Outcome judge_heat(const Heat& heat, const GpuLimits& card, const Policy::Limits& site) {
  const auto too_hot = [](int degrees, int limit, std::string_view whose) {
    return fail(strf("{} C", degrees), strf("over {} of {} C", whose, limit), kCheckCooling);
  };
  if (heat.memory_c.known() && card.memory_temperature_c.known() &&
      *heat.memory_c > *card.memory_temperature_c) {
    return too_hot(*heat.memory_c, *card.memory_temperature_c, "the memory's limit");
  }
  const int core = *heat.core_c;
  if (core > site.max_temperature_c) {
    return too_hot(core, site.max_temperature_c, "the policy's limit");
  }
  if (heat.margin_c.value_or(0) < 0)
    return too_hot(core, core + *heat.margin_c, "the card's limit");

  int limit = site.fallback_temperature_c;
  if (card.temperature_c.known()) {
    limit = *card.temperature_c;
  } else if (heat.margin_c.known()) {
    limit = core + *heat.margin_c;
  }
  if (core > limit) {
    return too_hot(core, limit,
                   card.temperature_c.known() ? "the card's limit" : "the default limit");
  }
  const std::string memory = heat.memory_c.known() ? strf(", memory {} C", *heat.memory_c) : "";
  return pass(strf("{} C (limit {}){}", core, limit, memory));
}

// The power cap is how a healthy card runs under load, and idle is how it rests.
MaybeOutcome judge_hardware_slowdown(std::uint64_t reasons) {
  if ((reasons & throttle::kPowerBrake) != 0) {
    return warn("power brake", "the system told the GPU to cut its clocks",
                "check the power supplies and their feeds, then rerun");
  }
  if ((reasons & throttle::kHardwareThermal) != 0) {
    return warn("hardware thermal slowdown", "the GPU cut its clocks to protect itself",
                kCheckCooling);
  }
  if ((reasons & throttle::kHardwareSlowdown) != 0) {
    return warn("hardware slowdown", "the GPU cut its clocks for heat or power",
                "check cooling and power cabling, then rerun");
  }
  return std::nullopt;
}

Outcome pass_throttle(std::uint64_t reasons) {
  return pass((reasons & throttle::kPowerCap) != 0 ? "power cap only" : "none");
}

}  // namespace

MaybeOutcome judge_temperature(const GpuHealth& gpu, const Context& context) {
  const GpuSensors& now = gpu.sensors;
  return judge_heat({now.temperature_c, now.temperature_margin_c, now.memory_temperature_c},
                    gpu.limits, context.policy.limits);
}

MaybeOutcome judge_burn_temperature(const GpuBurn& gpu, const Context& context) {
  const Telemetry& seen = gpu.telemetry;
  return judge_heat(
      {seen.max_temperature_c, seen.min_temperature_margin_c, seen.max_memory_temperature_c},
      gpu.limits, context.policy.limits);
}

MaybeOutcome judge_throttle(const GpuHealth& gpu, const Context& /*context*/) {
  if (gpu.sensors.throttle_reasons.unsupported())
    return not_applicable("this card gives no reasons");
  const std::uint64_t reasons = *gpu.sensors.throttle_reasons;
  if (auto slowdown = judge_hardware_slowdown(reasons)) return slowdown;
  if ((reasons & throttle::kSoftwareThermal) != 0) {
    return warn("thermal slowdown", "the driver is lowering clocks for heat", kCheckCooling);
  }
  return pass_throttle(reasons);
}

MaybeOutcome judge_burn_throttle(const GpuBurn& gpu, const Context& context) {
  const Telemetry& seen = gpu.telemetry;
  if (seen.throttle_reasons.unsupported()) return not_applicable("this card gives no reasons");
  std::uint64_t reasons = *seen.throttle_reasons;
  // The time counters catch what falls between two samples.
  const auto rose = [&](Reading<std::uint64_t> Counters::* counter) {
    return (gpu.counters_before.*counter).known() && (gpu.counters_after.*counter).known() &&
           growth(gpu, counter) > 0;
  };
  if (rose(&Counters::power_brake_ms)) reasons |= throttle::kPowerBrake;
  if (rose(&Counters::thermal_slowdown_ms)) reasons |= throttle::kHardwareThermal;
  if (auto slowdown = judge_hardware_slowdown(reasons)) return slowdown;

  const double share = 100 * ratio(seen.thermal_samples, seen.samples);
  const double limit = context.policy.limits.max_thermal_throttle_percent;
  if (share > limit) {
    return warn(strf("thermal slowdown {:.0f}% of the time", share),
                strf("the driver lowered clocks for heat; the limit is {:g}%", limit),
                kCheckCooling);
  }
  return pass_throttle(reasons);
}

}  // namespace assay::rules
