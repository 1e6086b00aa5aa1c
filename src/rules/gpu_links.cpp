// Copies between the GPUs of a node.

#include <algorithm>
#include <map>
#include <set>

#include "rules/burn_view.hpp"
#include "rules/checks.hpp"

namespace assay::rules {
namespace {

using Pairs = std::vector<const PeerCopy*>;

// Names the GPU that all of several pairs have in common, or else the first pairs.
Outcome blame(Outcome outcome, const Pairs& pairs) {
  std::set<int> common{pairs.front()->from, pairs.front()->to};
  std::vector<std::string> names;
  for (const PeerCopy* pair : pairs) {
    std::erase_if(common, [&](int gpu) { return gpu != pair->from && gpu != pair->to; });
    if (names.size() < kMaxListedFaults) {
      names.push_back(strf("GPU {} to GPU {}", pair->from, pair->to));
    }
  }
  if (common.size() == 1) outcome.finding.subject = strf("GPU {}", *common.begin());
  outcome.finding.detail += ": " + join(names, ", ") + (pairs.size() > names.size() ? ", ..." : "");
  return outcome;
}

MaybeOutcome judge_wrong_copies(const std::vector<PeerCopy>& copies) {
  Pairs wrong;
  std::set<std::string> routes_that_work;
  for (const PeerCopy& copy : copies) {
    if (copy.wrong_words > 0) wrong.push_back(&copy);
    if (copy.wrong_words == 0) routes_that_work.insert(copy.route);
  }
  if (wrong.empty()) return std::nullopt;
  const std::string value = counted(wrong.size(), "pair") + " wrong";
  // An IOMMU or ACS setting silently breaks every direct copy over PCIe, on healthy hardware.
  if (std::all_of(wrong.begin(), wrong.end(), [&](const PeerCopy* pair) {
        return pair->route.starts_with("PCIe") && !routes_that_work.contains(pair->route);
      })) {
    return blame(suspect(value, "every direct copy over PCIe arrived wrong",
                         "check the IOMMU and ACS settings, and rerun"),
                 wrong);
  }
  return blame(fail(value, "data arrived wrong", "inspect the bridge or baseboard, then the GPU"),
               wrong);
}

MaybeOutcome judge_slow_copies(const std::vector<PeerCopy>& copies, double limit) {
  // One slow GPU is in most of a small node's pairs, so the median would be slow too: take the
  // upper quartile.
  std::map<std::string, std::vector<double>> by_route;
  for (const PeerCopy& copy : copies) by_route[copy.route].push_back(copy.gbps);
  for (auto& [route, rates] : by_route) std::sort(rates.begin(), rates.end());
  Pairs slow;
  for (const PeerCopy& copy : copies) {
    const auto& rates = by_route[copy.route];
    if (percent_of(copy.gbps, rates[rates.size() * 3 / 4]) < limit) slow.push_back(&copy);
  }
  if (slow.empty()) return std::nullopt;
  return blame(
      warn(strf("{} slow, such as {:.0f} GB/s", counted(slow.size(), "pair"), slow[0]->gbps),
           strf("under {:g}% of the other pairs on that kind of route", limit),
           "check the links with nvidia-smi nvlink -s and topo -m, then rerun"),
      slow);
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

}  // namespace

MaybeOutcome judge_peer_copies(const Context& context) {
  const BurnReadings& burn = present(context.readings.burn);
  if (!burn.links && burn.gpus.size() < 2) return not_applicable("fewer than two GPUs");
  const GpuLinks& links = present(burn.links);
  const auto& copies = links.peer_copies;
  if (auto wrong = judge_wrong_copies(copies)) return wrong;
  if (!covers_every_pair(burn, copies)) {
    if (links.stopped) return stopped_early(*links.stopped);
    return unmeasured("some pairs of GPUs were not tested", "rerun with every GPU free");
  }
  if (auto slow = judge_slow_copies(copies, context.policy.limits.min_peer_link_percent))
    return slow;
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
    return suspect(counted(wrong, "wrong word"), "NCCL's sum was wrong",
                   "see peer_copies; if that passes, try another NCCL release");
  }
  if (links.stopped) return stopped_early(*links.stopped);
  if (links.all_reduce.unsupported()) return not_applicable(describe(links.all_reduce.why()));
  const AllReduce& run = *links.all_reduce;
  if (run.rounds == 0 || run.ranks < std::ssize(burn.gpus)) {
    return unmeasured("the all-reduce did not span every GPU", "rerun with every GPU free");
  }
  return pass(
      strf("{}, all right, {:.0f} GB/s on the bus", counted(run.ranks, "rank"), run.bus_gbps));
}

}  // namespace assay::rules
