#include "rules/rule.hpp"

#include "schema/burn_phases.hpp"

namespace assay::rules {
namespace {

const char* next_step(Cause cause) {
  switch (cause) {
    case Cause::no_permission: return "rerun with access to the device, or as root";
    case Cause::timed_out:
    case Cause::gpu_lost:
    case Cause::hardware_fault:
    case Cause::crashed: return "read the kernel log, reboot the node and rerun";
    case Cause::interrupted: return "rerun, and let it finish";
    case Cause::in_use: return "free the whole GPU and rerun";
    case Cause::not_collected: return "rerun with this part included";
    case Cause::unsupported: return "update the driver and rerun, or waive this check";
    case Cause::not_in_dump: return "run assay on the node itself";
    case Cause::error: break;
  }
  return "look for this error in the system's logs, correct it and rerun";
}

Outcome without_reading(const Absent& why, const Context& context) {
  const auto& health = context.readings.health;
  if (why.absent == Cause::not_in_dump && health && health->dump) {
    return not_applicable("the dump does not hold this");
  }
  return unmeasured(why);
}

bool cut_short(const GpuHealth& gpu, const Context& /*context*/) { return gpu.stopped.has_value(); }
bool cut_short(const GpuBurn& gpu, const Context& context) {
  return gpu.stopped || gpu.telemetry_stopped || gpu.phases.size() < context.suite().phases.size();
}

// Quiet counters prove nothing about a GPU that was never put under load.
bool can_pass(const GpuHealth& /*gpu*/) { return true; }
bool can_pass(const GpuBurn& gpu) { return !gpu.phases.empty(); }

template <class Gpu>
std::vector<Outcome> judge_each(const std::vector<Gpu>& gpus, GpuJudge<Gpu> judge,
                                std::optional<Vendor> vendor, const Context& context) {
  std::vector<Outcome> outcomes;
  for (const Gpu& gpu : gpus) {
    const Vendor own = vendor_of(gpu.identity);
    if (own == Vendor::other) continue;  // judge() holds the node for it
    if (own != vendor.value_or(own)) continue;
    MaybeOutcome result;
    try {
      result = judge(gpu, context);
    } catch (const Unavailable& reason) {
      // One check names why a GPU's run ended; a dozen more for what it never reached would bury
      // it.
      const bool never_reached =
          cut_short(gpu, context) && reason.absent().absent == Cause::not_collected;
      if (!never_reached) result = without_reading(reason.absent(), context);
    }
    if (!result || (result->finding.status < Status::warn && !can_pass(gpu))) continue;
    outcomes.push_back(about(gpu.identity, *std::move(result)));
  }
  return outcomes;
}

std::vector<Outcome> outcomes_of(NodeJudge judge, const Rule& /*rule*/, const Context& context) {
  MaybeOutcome result = judge(context);
  return result ? std::vector{*std::move(result)} : std::vector<Outcome>{};
}

std::vector<Outcome> outcomes_of(SubjectsJudge judge, const Rule& /*rule*/,
                                 const Context& context) {
  return judge(context);
}

std::vector<Outcome> outcomes_of(GpuJudge<GpuHealth> judge, const Rule& rule,
                                 const Context& context) {
  return judge_each(present(context.readings.health).gpus, judge, rule.vendor, context);
}

std::vector<Outcome> outcomes_of(GpuJudge<GpuBurn> judge, const Rule& rule,
                                 const Context& context) {
  return judge_each(present(context.readings.burn).gpus, judge, rule.vendor, context);
}

}  // namespace

Outcome unmeasured(const Absent& why) {
  return unmeasured(Code::of(why.absent), describe(why), next_step(why.absent));
}

Outcome about(const GpuIdentity& gpu, Outcome outcome) {
  outcome.finding.subject = Subject::gpu(gpu.index);
  if (outcome.finding.status >= Status::warn) outcome.finding.subject.uuid = gpu.uuid.value_or("");
  return outcome;
}

Finding about_report(const char* name, Outcome outcome) {
  outcome.finding.name = name;
  outcome.finding.subject = Subject::report();
  return std::move(outcome.finding);
}

Outcome stopped_early(const Absent& why) {
  if (why.absent == Cause::gpu_lost) {
    return fail("gpu_lost", "lost", describe(why),
                "reboot; if the GPU drops again, reseat or return it");
  }
  if (why.absent == Cause::hardware_fault)
    return fail("hardware_fault", "faulted", describe(why), kReturnGpu);
  return unmeasured(why);
}

std::vector<Outcome> run(const Rule& rule, const Context& context) {
  try {
    return std::visit([&](auto judge) { return outcomes_of(judge, rule, context); }, rule.judge);
  } catch (const Unavailable& reason) {
    return {without_reading(reason.absent(), context)};
  }
}

}  // namespace assay::rules
