// The state of a GPU's links, as the driver gives it without load.

#include "rules/checks.hpp"
#include "rules/gpu_models.hpp"

namespace assay::rules {

// Healthy nodes total hundreds of replays, so only the burn, which sees their rate, judges them.
MaybeOutcome judge_pcie_errors(const GpuHealth& gpu, const Context& /*context*/) {
  if (card_lacks(gpu.pcie_errors, gpu.identity)) return not_applicable("this card counts none");
  const PcieErrors& errors = *gpu.pcie_errors;
  if (const std::uint64_t fatal = errors.fatal.value_or(0); fatal > 0) {
    return warn(counted(fatal, "fatal error"), "the link has failed since the driver loaded",
                kReseatGpu);
  }
  require_if_offered(errors.fatal);
  const std::uint64_t rollovers = errors.replay_rollovers.value_or(0);
  return pass(counted(errors.replays, "replay") +
              (rollovers > 0 ? ", " + counted(rollovers, "rollover") : ""));
}

MaybeOutcome judge_nvlink(const GpuHealth& gpu, const Context& context) {
  constexpr double kWorstBitErrorRate = 1e-12;  // DCGM's limit
  const auto& gpus = present(context.readings.health).gpus;
  int expected = context.policy.expect.nvlinks;
  // One GPU of a baseboard, passed through alone, has nothing to link to.
  if (expected == 0 && gpus.size() > 1) {
    if (const GpuModel* model = find_model(gpu.identity)) expected = model->nvlinks;
    for (const GpuHealth& peer : gpus) {
      if (!are_peers(gpu.identity, peer.identity)) continue;
      expected = std::max(expected, peer.nvlinks.value_or({}).up);
    }
  }
  const LinkGroup links = gpu.nvlinks.unsupported() ? LinkGroup{} : *gpu.nvlinks;
  const std::string value = strf("{} of {} up", links.up, std::max(links.count, expected));
  if (links.up < expected) {
    return warn(value, strf("expected {} links", expected),
                "reset the GPUs and rerun; if it stays so, inspect the bridge or baseboard");
  }
  if (links.up == 0) return not_applicable("no NVLink peer");
  if (const double rate = links.worst_bit_error_rate.value_or(0); rate > kWorstBitErrorRate) {
    return warn(
        value, strf("a link's bit error rate is {:g}; the limit is {:g}", rate, kWorstBitErrorRate),
        "run NVIDIA's field diagnostic");
  }
  return pass(value);
}

MaybeOutcome judge_c2c(const GpuHealth& gpu, const Context& /*context*/) {
  if (!gpu.modes.c2c.is(true)) return std::nullopt;
  if (gpu.c2c_links.unsupported()) return not_applicable("this driver does not show the links");
  const LinkGroup& links = *gpu.c2c_links;
  const std::string value = strf("{} of {} up", links.up, links.count);
  if (links.up > 0 && links.up >= links.count) return pass(value);
  return warn(value, "a link to the CPU is down",
              "reboot and rerun; if it stays so, have the module inspected");
}

MaybeOutcome judge_fabric(const GpuHealth& gpu, const Context& /*context*/) {
  if (gpu.fabric.unsupported()) return not_applicable("no NVSwitch fabric");
  const Fabric& fabric = *gpu.fabric;
  const char* action = "check nvidia-fabricmanager, or the rack's NVLink switches, and rerun";
  if (!fabric.completed) return warn("not registered", "the GPU has not joined the fabric", action);
  if (fabric.error) return warn("failed", "registration ended with " + *fabric.error, action);
  if (!fabric.faults.empty()) {
    return warn(fabric.faults.front(), "the fabric reports: " + join(fabric.faults, ", "), action);
  }
  return pass(fabric.clique ? strf("registered, clique {}", *fabric.clique) : "registered");
}

}  // namespace assay::rules
