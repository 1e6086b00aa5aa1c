#include <algorithm>
#include <cmath>

#include "rules/burn_view.hpp"
#include "rules/checks.hpp"
#include "rules/gpu_models.hpp"

namespace assay::rules {
namespace {

constexpr const char* kNotPcie = "the GPU reaches the host over a link other than PCIe";

struct Link {
  int gen = 0;
  int width = 0;
  bool meets(const Link& other) const { return gen >= other.gen && width >= other.width; }
  std::string text() const { return strf("Gen{} x{}", gen, width); }
  double gigatransfers() const {
    return gen < 3 ? 2.5 * std::max(gen, 1) : std::ldexp(1.0, std::min(gen, 10));
  }
  // Each way, after line coding.
  double gbps() const { return gigatransfers() * width / 8 * (gen < 3 ? 0.8 : 128.0 / 130); }
};

bool bypasses_pcie(const GpuBurn& gpu) {
  return gpu.modes.c2c.is(true) || (gpu.device.known() && gpu.device->unified_memory);
}

// A policy that expects less than its own minimum means it.
Link floor_of(const Policy& policy) {
  const auto lowest = [](int minimum, int expected) {
    return expected > 0 ? std::min(minimum, expected) : minimum;
  };
  return {lowest(policy.limits.min_pcie_gen, policy.expect.pcie_gen),
          lowest(policy.limits.min_pcie_width, policy.expect.pcie_width)};
}

// What a policy asks beyond this is the wrong card, the wrong slot or a slip, and no fault of the
// link.
Link best_possible(const GpuBurn& gpu) {
  constexpr Link kBestOfAnyCard{6, 16};
  return {gpu.limits.pcie_gen.value_or(kBestOfAnyCard.gen), kBestOfAnyCard.width};
}

Link expected_link(const GpuBurn& gpu, const Policy& policy) {
  const Link best = best_possible(gpu);
  Link link{policy.expect.pcie_gen > best.gen ? 0 : policy.expect.pcie_gen,
            policy.expect.pcie_width > best.width ? 0 : policy.expect.pcie_width};
  if (link.gen == 0) link.gen = *gpu.limits.pcie_gen;
  if (link.width == 0) {
    link.width = *gpu.limits.pcie_width;
    // In a virtual machine the driver cannot see that the slot has only eight lanes.
    const GpuModel* model = find_model(gpu.identity);
    if (model != nullptr && model->min_pcie_width > 0) {
      link.width = std::min(link.width, model->min_pcie_width);
    }
  }
  return link;
}

bool has_loaded_link(const GpuBurn& gpu) {
  const auto& states = gpu.telemetry.link_under_load;
  return states.known() && std::any_of(states->begin(), states->end(),
                                       [](const LinkState& state) { return state.samples > 0; });
}

std::vector<LinkState> loaded_states(const GpuBurn& gpu) {
  if (!gpu.telemetry.link_under_load.known() &&
      gpu.telemetry.link_under_load.why().absent != Cause::not_collected) {
    throw Unavailable(gpu.telemetry.link_under_load.why());
  }
  if (!has_loaded_link(gpu)) {
    throw Unavailable(Cause::not_collected, "the link was never sampled under load");
  }
  return *gpu.telemetry.link_under_load;
}

Link usual_link(const GpuBurn& gpu) {
  const auto states = loaded_states(gpu);
  const auto usual =
      std::max_element(states.begin(), states.end(),
                       [](const auto& a, const auto& b) { return a.samples < b.samples; });
  return {usual->gen, usual->width};
}

Outcome judge_loaded_link(const GpuBurn& gpu, const Context& context) {
  const Policy& policy = context.policy;
  const auto states = loaded_states(gpu);
  const Link expected = expected_link(gpu, policy);
  Link worst = usual_link(gpu);
  double good_samples = 0;
  double bad_samples = 0;
  for (const LinkState& state : states) {
    const Link link{state.gen, state.width};
    (link.meets(expected) ? good_samples : bad_samples) += static_cast<double>(state.samples);
    if (!link.meets(expected) && state.samples > 0) worst = link;
  }
  const std::string value = worst.text() + " under load";
  if (good_samples == 0) {
    return fail(value, "the link never reached " + expected.text(), kReseatGpu);
  }
  if (bad_samples > 0) {
    const std::string detail = strf("the link fell below {} in {:.0f} of {:.0f} samples",
                                    expected.text(), bad_samples, good_samples + bad_samples);
    // One sample may have caught a routine retraining.
    return bad_samples > 1 ? fail(value, detail, kReseatGpu) : suspect(value, detail, "rerun");
  }
  if (const Link best = best_possible(gpu);
      !best.meets({policy.expect.pcie_gen, policy.expect.pcie_width})) {
    return suspect(value,
                   strf("the policy expects more than the {} of this card and slot", best.text()),
                   "check the slot and the firmware's PCIe settings, or correct the policy");
  }
  const double peers =
      peer_median(gpu, context, [](const GpuBurn& peer) { return usual_link(peer).gbps(); });
  if (worst.gbps() < peers && policy.expect.pcie_width == 0) {
    return warn(
        value, "slower than the links of this node's other GPUs",
        "reseat the GPU; if the slots differ by design, set expect.pcie_width in the policy");
  }
  if (!worst.meets(floor_of(policy))) {
    return warn(value, strf("all that the slot offers, but under {}", floor_of(policy).text()),
                "move the GPU to a faster slot, or check the firmware's PCIe settings");
  }
  return pass(value);
}

double slower_direction_gbps(const GpuBurn& gpu) {
  const CopyRun& run = finished(gpu, kPciePhase, &PhaseRun::copies);
  return std::min(run.to_device_gbps, run.to_host_gbps);
}

}  // namespace

// Load overrules idle: many cards park their link at Gen1 until there is traffic.
MaybeOutcome judge_pcie_link(const GpuHealth& gpu, const Context& context) {
  const auto& burn = context.readings.burn;
  const GpuBurn* burned = burn ? find_gpu(burn->gpus, gpu.identity) : nullptr;
  if (gpu.modes.c2c.is(true) || (burned != nullptr && bypasses_pcie(*burned))) {
    return not_applicable(kNotPcie);
  }
  if (burned != nullptr && has_loaded_link(*burned)) {
    return judge_loaded_link(*burned, context);
  }

  const Link idle{*gpu.sensors.pcie_gen, *gpu.sensors.pcie_width};
  const Link floor = floor_of(context.policy);
  if (!idle.meets(floor)) {
    return suspect(idle.text(), strf("under {} at idle, which may be power saving", floor.text()),
                   "run the burn, which settles it");
  }
  // Cards park at a lower generation, so only a width can be compared at idle.
  int widest = context.policy.expect.pcie_width;
  for (const GpuHealth& peer : present(context.readings.health).gpus) {
    if (context.policy.expect.pcie_width == 0 && are_peers(gpu.identity, peer.identity)) {
      widest = std::max(widest, peer.sensors.pcie_width.value_or(0));
    }
  }
  const int least_gen = context.policy.expect.pcie_gen;
  if (!idle.meets({least_gen, widest})) {
    const char* whose = context.policy.expect.pcie_width == 0 ? "its peers have" : "expected";
    return suspect(idle.text(),
                   idle.width < widest ? strf("narrow at idle; {} x{}", whose, widest)
                                       : strf("under the expected Gen{} at idle", least_gen),
                   "run the burn, which settles it");
  }
  // A burn that ran its course must have shown the link under load.
  if (burned != nullptr && !burned->stopped && !burned->telemetry_stopped) {
    return judge_loaded_link(*burned, context);
  }
  const Link best{gpu.limits.device_pcie_gen.value_or(idle.gen),
                  gpu.limits.pcie_width.value_or(idle.width)};
  return pass(idle.text() + " at idle" +
              (idle.meets(best) ? "" : "; the card can do " + best.text()));
}

MaybeOutcome judge_burn_only_pcie_link(const GpuBurn& gpu, const Context& context) {
  const auto& health = context.readings.health;
  if (health && find_gpu(health->gpus, gpu.identity) != nullptr) return std::nullopt;
  return bypasses_pcie(gpu) ? not_applicable(kNotPcie) : judge_loaded_link(gpu, context);
}

MaybeOutcome judge_pcie_bandwidth(const GpuBurn& gpu, const Context& context) {
  const Policy::Limits& limits = context.policy.limits;
  const CopyRun& run = finished(gpu, kPciePhase, &PhaseRun::copies);
  const std::string value =
      strf("{:.1f} GB/s in, {:.1f} GB/s out", run.to_device_gbps, run.to_host_gbps);
  const double rate = slower_direction_gbps(gpu);
  const auto slow = [&](double base, std::string_view of_what, double limit) {
    return warn(value,
                strf("{:.0f}% of {} ({:.1f} GB/s); the limit is {:g}%", percent_of(rate, base),
                     of_what, base, limit),
                "check the slot, ACS and IOMMU settings and the host's memory, then rerun");
  };
  if (!bypasses_pcie(gpu)) {
    const double link = usual_link(gpu).gbps();
    if (percent_of(rate, link) < limits.min_pcie_rate_percent) {
      return slow(link, "the link's rate", limits.min_pcie_rate_percent);
    }
  }
  if (const double floor = context.policy.expect.host_copy_gbps; rate < floor) {
    return slow(floor, "the policy's floor", 100);
  }
  const double peers = peer_median(gpu, context, slower_direction_gbps);
  if (peers > 0 && percent_of(rate, peers) < limits.min_peer_link_percent) {
    return slow(peers, "its peers' rate", limits.min_peer_link_percent);
  }
  return pass(value);
}

MaybeOutcome judge_pcie_replays(const GpuBurn& gpu, const Context& /*context*/) {
  if (card_lacks(gpu.counters_before.pcie_replays, gpu.identity) || bypasses_pcie(gpu)) {
    return not_applicable("this card does not count replays");
  }
  if (const auto errors = growth(gpu, &Counters::pcie_uncorrected); errors > 0) {
    return warn(counted(errors, "uncorrected error"), "the link lost packets under load",
                kReseatGpu);
  }
  constexpr double kMostCorrectedAMinute = 32;  // DCGM's limit
  if (const auto errors = growth(gpu, &Counters::pcie_corrected);
      static_cast<double>(errors) > kMostCorrectedAMinute * burn_minutes(gpu)) {
    return warn(counted(errors, "corrected error"),
                strf("the limit is {:g} a minute", kMostCorrectedAMinute), kReseatGpu);
  }
  const std::uint64_t replays = growth(gpu, &Counters::pcie_replays);
  const std::string value = counted(replays, "new replay");
  if (replays == 0) return pass(value);
  // What PCIe's permitted bit error rate of 1e-12 gives in a minute, and never less than that.
  const Link link = usual_link(gpu);
  const double allowed = std::ceil(link.width * link.gigatransfers() * 0.06) * burn_minutes(gpu);
  if (static_cast<double>(replays) <= allowed) return pass(value);
  return warn(value, strf("the link resent more than the {:.0f} packets allowed", allowed),
              kReseatGpu);
}

}  // namespace assay::rules
