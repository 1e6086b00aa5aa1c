// Copies between the GPUs of a node.

#include <algorithm>
#include <map>
#include <set>

#include "base/format.hpp"
#include "base/text.hpp"
#include "rules/burn/burn_view.hpp"
#include "rules/burn/disturbance.hpp"
#include "rules/burn/nvlink_layout.hpp"
#include "rules/health/plausibility.hpp"
#include "rules/rule_lists.hpp"

namespace assay::rules {
namespace {

using Pairs = std::vector<const PeerCopy*>;

// The GPUs that are in every one of the pairs.
std::set<int> common_gpus(const Pairs& pairs) {
  std::set<int> common{pairs.front()->from, pairs.front()->to};
  for (const PeerCopy* pair : pairs) {
    std::erase_if(common, [&](int gpu) { return gpu != pair->from && gpu != pair->to; });
  }
  return common;
}

// Lists the first pairs, and makes the one GPU that they share, if any, the subject.
Outcome blame(Outcome outcome, const Pairs& pairs) {
  std::vector<std::string> names;
  for (const PeerCopy* pair : pairs) {
    if (names.size() < kMaxListedFaults)
      names.push_back(strf("GPU {} to GPU {}", pair->from, pair->to));
  }
  const std::set<int> common = common_gpus(pairs);
  if (common.size() == 1) outcome.finding.subject = Subject::gpu(*common.begin());
  outcome.finding.detail += ": " + join(names, ", ") + (pairs.size() > names.size() ? ", ..." : "");
  return outcome;
}

MaybeOutcome judge_wrong_copies(const std::vector<PeerCopy>& copies) {
  Pairs wrong;
  for (const PeerCopy& copy : copies) {
    if (copy.wrong_words > 0) wrong.push_back(&copy);
  }
  if (wrong.empty()) return std::nullopt;
  const std::string value = counted(wrong.size(), "pair") + " wrong";
  // An IOMMU or ACS setting silently breaks direct copies over PCIe on healthy hardware. A GPU
  // that is itself at fault also shows it in pcie_data.
  if (std::all_of(wrong.begin(), wrong.end(),
                  [](const PeerCopy* pair) { return route_kind(*pair) == RouteKind::pcie; })) {
    return blame(suspect("wrong_words_over_pcie", value, "direct copies over PCIe arrived wrong",
                         "check the IOMMU and ACS settings, and rerun"),
                 wrong);
  }
  return blame(fail("wrong_words", value, "data arrived wrong",
                    "inspect the bridge or baseboard, then the GPU"),
               wrong);
}

Outcome too_slow(Code code, const Pairs& slow, const std::string& detail) {
  return blame(
      warn(code, strf("{} slow, such as {:.0f} GB/s", counted(slow.size(), "pair"), slow[0]->gbps),
           detail, "check the links with nvidia-smi nvlink -s and topo -m, then rerun"),
      slow);
}

MaybeOutcome judge_routes(const std::vector<PeerCopy>& copies, const NvlinkLayout& layout) {
  Pairs detours;
  for (const PeerCopy& copy : copies) {
    if (layout.baseboard && !over_nvlink(copy)) detours.push_back(&copy);
  }
  if (detours.empty()) return std::nullopt;
  return blame(warn("not_over_nvlink", counted(detours.size(), "pair") + " without NVLink",
                    "a baseboard has NVLink between all its GPUs, and these have another route",
                    "check the fabric manager and nvidia-smi topo -m, then rerun"),
               detours);
}

MaybeOutcome judge_against_floors(const std::vector<PeerCopy>& copies, const NvlinkLayout& layout,
                                  const Policy::Limits& limits) {
  // What is left of a link's rate after its headers. Azure's floors are 74% and 79%.
  constexpr double kPayloadShare = 0.8;
  // Copies that cross sockets or pass through the host are slow, but not under this.
  constexpr double kLeastOtherGbps = 1;
  const double least = layout.pair_gbps * kPayloadShare * limits.min_model_speed_percent / 100;
  Pairs linked;
  Pairs others;
  for (const PeerCopy& copy : copies) {
    if (!(copy.gbps <= layout.most_gbps)) {
      return blame(impossible(strf("a copy at {:.0f} GB/s is faster than any link", copy.gbps)),
                   {&copy});
    }
    if (over_nvlink(copy) && copy.gbps < least) linked.push_back(&copy);
    if (copy.gbps < kLeastOtherGbps) others.push_back(&copy);
  }
  if (!linked.empty()) {
    return too_slow(
        "under_link", linked,
        strf("under {:.0f} GB/s, on NVLinks that carry {:.0f}", least, layout.pair_gbps));
  }
  if (others.empty()) return std::nullopt;
  return too_slow("under_minimum", others, strf("under {:g} GB/s", kLeastOtherGbps));
}

// On two sockets, every GPU still has a fast pair each way with its own socket's GPUs.
Pairs of_gpus_with_no_fast_pair(const Pairs& slow, const std::vector<PeerCopy>& copies) {
  std::set<int> sends_fast;
  std::set<int> receives_fast;
  const std::set<const PeerCopy*> is_slow{slow.begin(), slow.end()};
  for (const PeerCopy& copy : copies) {
    if (is_slow.contains(&copy)) continue;
    sends_fast.insert(copy.from);
    receives_fast.insert(copy.to);
  }
  Pairs found;
  std::copy_if(slow.begin(), slow.end(), std::back_inserter(found), [&](const PeerCopy* pair) {
    return !sends_fast.contains(pair->from) || !receives_fast.contains(pair->to);
  });
  return found;
}

MaybeOutcome judge_against_other_pairs(const std::vector<PeerCopy>& copies,
                                       const Policy::Limits& limits) {
  std::map<std::string, std::vector<double>> by_route;
  for (const PeerCopy& copy : copies) by_route[copy.route].push_back(copy.gbps);
  for (auto& [route, rates] : by_route) std::sort(rates.begin(), rates.end());
  Pairs slow;
  for (const PeerCopy& copy : copies) {
    // One slow GPU is in most of a small node's pairs, and would drag the median down with it.
    const auto& rates = by_route[copy.route];
    const double upper_quartile = rates[rates.size() * 3 / 4];
    const double limit =
        over_nvlink(copy) ? limits.min_nvlink_pair_percent : limits.min_peer_link_percent;
    if (percent_of(copy.gbps, upper_quartile) < limit) slow.push_back(&copy);
  }
  // Over PCIe, all the pairs that cross from one socket to the other are slower by design.
  const bool by_design =
      slow.empty() || (common_gpus(slow).empty() &&
                       std::none_of(slow.begin(), slow.end(),
                                    [](const PeerCopy* pair) { return over_nvlink(*pair); }));
  if (by_design) slow = of_gpus_with_no_fast_pair(slow, copies);
  if (slow.empty()) return std::nullopt;
  return too_slow("under_peers", slow, "well under the other pairs on that kind of route");
}

// A GPU whose bridge is dead falls back on another route, where it has no pair to be compared with.
MaybeOutcome judge_missing_nvlink(const BurnReadings& burn, const std::vector<PeerCopy>& copies) {
  std::set<int> linked;
  for (const PeerCopy& copy : copies) {
    if (over_nvlink(copy)) linked.insert({copy.from, copy.to});
  }
  for (const GpuBurn& gpu : burn.gpus) {
    if (linked.empty() || linked.contains(gpu.identity.index)) continue;
    Outcome result =
        warn("no_nvlink", "no NVLink", "other GPUs of this node have NVLink, and this one has none",
             "reseat the bridge, or waive this check if it has none by design");
    result.finding.subject = Subject::gpu(gpu.identity.index);
    return result;
  }
  return std::nullopt;
}

MaybeOutcome judge_unused_nvlinks(const std::vector<PeerCopy>& copies, const NvlinkLayout& layout) {
  if (!layout.bridged || std::ranges::any_of(copies, over_nvlink)) return std::nullopt;
  return unmeasured("nvlink_unused", "the cards' NVLinks are up, but no copy went over them",
                    "see nvidia-smi topo -m, and rerun with every GPU");
}

bool covers_every_pair(const BurnReadings& burn, const std::vector<PeerCopy>& copies) {
  std::set<std::pair<int, int>> tested;
  for (const PeerCopy& copy : copies) tested.emplace(copy.from, copy.to);
  for (const GpuBurn& from : burn.gpus) {
    for (const GpuBurn& to : burn.gpus) {
      if (&from != &to && !tested.contains({from.identity.index, to.identity.index})) return false;
    }
  }
  return !copies.empty();
}

MaybeOutcome judge_peer_copies(const Context& context) {
  const BurnReadings& burn = present(context.readings.burn);
  if (!burn.links && burn.gpus.size() < 2) return not_applicable("fewer than two GPUs");
  const GpuLinks& links = present(burn.links);
  const auto& copies = links.peer_copies;
  if (auto wrong = judge_wrong_copies(copies)) return wrong;
  if (!covers_every_pair(burn, copies)) {
    if (links.stopped) return stopped_early(*links.stopped);
    return unmeasured("pairs_untested", "some pairs of GPUs were not tested",
                      "rerun with every GPU free");
  }
  const NvlinkLayout layout = nvlink_layout(context.readings);
  if (auto detour = judge_routes(copies, layout)) return detour;
  if (auto missing = judge_missing_nvlink(burn, copies)) return missing;
  if (auto unused = judge_unused_nvlinks(copies, layout)) return unused;
  MaybeOutcome slow = judge_against_floors(copies, layout, context.policy.limits);
  if (!slow) slow = judge_against_other_pairs(copies, context.policy.limits);
  if (slow) return excuse_if_any_disturbed(slow, context);
  const auto slowest = std::min_element(
      copies.begin(), copies.end(), [](const auto& a, const auto& b) { return a.gbps < b.gbps; });
  return pass(
      strf("{}, all right, at {:.0f} GB/s or more", counted(copies.size(), "pair"), slowest->gbps));
}

MaybeOutcome judge_all_reduce(const Context& context) {
  const BurnReadings& burn = present(context.readings.burn);
  if (!burn.links && burn.gpus.size() < 2) return not_applicable("fewer than two GPUs");
  const GpuLinks& links = present(burn.links);
  if (const auto wrong = links.all_reduce.value_or({}).wrong_words; wrong > 0) {
    // With no faulty pair or GPU beside it, the library is as likely a cause as the hardware.
    return suspect("wrong_sum", counted(wrong, "wrong word"), "NCCL's sum was wrong",
                   "see peer_copies; if that passes, try another NCCL release");
  }
  if (links.stopped) return stopped_early(*links.stopped);
  const double floor = context.policy.expect.all_reduce_gbps;
  if (links.all_reduce.unsupported() && floor == 0) {
    return not_applicable(describe(links.all_reduce.why()));
  }
  const AllReduce& run = *links.all_reduce;
  if (run.rounds == 0 || run.ranks != std::ssize(burn.gpus)) {
    return unmeasured("gpu_left_out", "the all-reduce did not span every GPU",
                      "rerun with every GPU free");
  }
  const std::string value =
      strf("{}, all right, {:.0f} GB/s on the bus", counted(run.ranks, "rank"), run.bus_gbps);
  if (run.ranks == 1) return pass(value);  // a loopback, in which nothing crosses a link
  const NvlinkLayout layout = nvlink_layout(context.readings);
  if (!(run.bus_gbps > 0 && run.bus_gbps <= layout.most_gbps)) {
    return impossible(strf("no all-reduce runs at {:.0f} GB/s", run.bus_gbps));
  }
  const char* action = "see peer_copies, acs and fabric, and rerun";
  if (floor > 0) {
    if (run.bus_gbps >= floor) return pass(value);
    return excuse_if_any_disturbed(
        warn("under_policy", value, strf("the policy's floor is {:g} GB/s", floor), action),
        context);
  }
  if (layout.ring_gbps == 0) {
    return not_judged(value, "the rate over PCIe is judged only by expect.all_reduce_gbps");
  }
  const double limit = context.policy.limits.min_all_reduce_percent;
  if (percent_of(run.bus_gbps, layout.ring_gbps) >= limit) return pass(value);
  return excuse_if_any_disturbed(
      warn("under_link", value,
           strf("{:.0f}% of what the NVLinks carry ({:.0f}); the limit is {:g}%",
                percent_of(run.bus_gbps, layout.ring_gbps), layout.ring_gbps, limit),
           action),
      context);
}

}  // namespace

std::vector<Rule> gpu_links_rules() {
  return {
      {.name = "peer_copies",
       .section = Section::burn,
       .judge = judge_peer_copies,
       .tags = {Tag::whole_burn},
       .fails = "Wrong data between two GPUs",
       .warns = "Wrong data only on direct PCIe routes †; a pair untested; a pair of a baseboard "
                "with no NVLink route; under {min_model_speed_percent}% of the usual rate of its "
                "NVLinks, or under 1 GB/s; a GPU without the NVLink that others have; under "
                "{min_nvlink_pair_percent}% (NVLink) or {min_peer_link_percent}% (PCIe) of the "
                "other pairs on that kind of route",
       .next = "Check the links between the GPUs that it names, and ACS"},
      {.name = "all_reduce",
       .section = Section::burn,
       .judge = judge_all_reduce,
       .tags = {Tag::whole_burn},
       .fails = "A GPU was lost, or CUDA reported an uncorrectable error",
       .warns = "A wrong sum †, NCCL failed, or under `expect.all_reduce_gbps`; with that open, "
                "under {min_all_reduce_percent}% of what the NVLinks carry. N/A without libnccl, "
                "or with no floor",
       .next = "Rerun with `NCCL_DEBUG=INFO`"},
  };
}

}  // namespace assay::rules
