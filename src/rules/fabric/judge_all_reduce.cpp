// The all-reduce of `assay fabric --nccl`.

#include <algorithm>

#include "base/format.hpp"
#include "base/statistics.hpp"
#include "base/text.hpp"
#include "rules/fabric/fabric_case.hpp"
#include "rules/fabric/nccl_pace.hpp"
#include "rules/fabric/nccl_transport.hpp"

namespace assay::rules {
namespace {

FindingMaker about_all_reduce(std::string check) {
  return about_part(std::move(check), "all_reduce");
}

// Returns whether any host took part.
bool judge_nccl_hosts(FabricCase& fabric) {
  std::vector<bool> took_part(fabric.run.hosts.size());
  if (fabric.run.nccl) {
    for (const int host : fabric.run.nccl->whole.hosts) took_part[host] = true;
  }
  const bool any = std::ranges::count(took_part, true) > 0;
  const auto why_not = [](const FabricHost& host) {
    const bool told = host.gpus && !host.gpus->known();
    return told ? printable(describe(host.gpus->why())) : "no GPU took part";
  };
  constexpr const char* kProvide = "check its GPUs, and install NCCL or give --nccl-library";
  if (!any) {
    fabric.add(
        about_all_reduce("nccl_run")
            .unmeasured("could_not_run", "not run", why_not(fabric.run.hosts.front()), kProvide));
    return false;
  }
  for (std::size_t host = 0; host < took_part.size(); ++host) {
    const FabricHost& own = fabric.run.hosts[host];
    if (took_part[host] || own.fate != HostFate::finished) continue;
    fabric.blame_host(about_part("nccl_run", own.node_id)
                          .unmeasured("could_not_run", "left out", why_not(own), kProvide),
                      static_cast<int>(host), FabricProof::nccl);
  }
  return true;
}

void judge_broken_all_reduce(FabricCase& fabric, const NcclTrial& whole) {
  const std::string problem = printable(whole.problem);
  // Where every host's ranks crash, the library is a likelier cause than every host.
  if (whole.crashed.size() < whole.hosts.size()) {
    for (const int host : whole.crashed) {
      fabric.blame_host(about_part("nccl_run", fabric.run.hosts[host].node_id)
                            .warn("rank_died", "a rank died", problem,
                                  "read its kernel log, and run `assay burn` on it"),
                        host, FabricProof::nccl);
    }
  }
  fabric.add(about_all_reduce("nccl_run")
                 .unmeasured("run_failed", "did not finish", problem,
                             "fix that cause, or the nodes named here, and rerun"));
}

Finding judge_all_reduce_rate(const FabricCase& fabric, const FabricNccl& nccl) {
  const FindingMaker check = about_all_reduce("nccl_bandwidth");
  const std::string seen = strf("{:.2f} GB/s at {} MiB", nccl.whole.bus_gbps, nccl.bytes >> 20);
  const auto floor = nccl_floor_gbps(fabric.run, fabric.limits);
  if (!floor) return check.note(seen + "; not judged, as no floor was set");
  if (nccl.whole.bus_gbps >= *floor) return check.pass(strf("{}; the floor is {:g}", seen, *floor));
  return check.warn("below_floor", seen,
                    strf("bus bandwidth is below the floor of {:g} GB/s", *floor),
                    "check the nodes named here; with none, GPUDirect RDMA and the switches");
}

Finding judge_all_reduce_transport(const FabricCase& fabric, const FabricNccl& nccl) {
  const FindingMaker check = about_all_reduce("nccl_transport");
  const NcclRoute route{nccl.paths, nccl.whole.hosts.size(), nccl.bytes};
  const bool has_rdma = std::ranges::any_of(
      nccl.whole.hosts, [&](int host) { return fabric.run.hosts[host].rdma_ports > 0; });
  // Within one NVLink domain the network is rightly idle.
  const bool one_domain =
      route.hosts == 1 || (nccl.paths.multi_node_nvlink && nccl.paths.nodes == 1);
  Finding finding = judge_nccl_transport(
      check, route, has_rdma && !one_domain ? NcclTransport::net : NcclTransport::any);
  if (has_rdma || finding.status < Status::warn) return finding;
  return check.note(finding.value + ", as no host has an RDMA port");
}

void judge_finished_all_reduce(FabricCase& fabric, const FabricNccl& nccl) {
  const NcclTrial& whole = nccl.whole;
  const std::string seen =
      strf("{} on {}", counted(whole.ranks, "rank"), counted(whole.hosts.size(), "host"));
  if (whole.ranks < 2) {
    fabric.add(about_all_reduce("nccl_run")
                   .unmeasured("single_rank", seen, "a single rank sends nothing",
                               "rerun with more hosts"));
    return;
  }
  std::vector<Finding> findings{about_all_reduce("nccl_run").pass(seen),
                                judge_all_reduce_rate(fabric, nccl),
                                judge_all_reduce_transport(fabric, nccl)};
  if (whole.wrong_values == 0)
    findings.push_back(about_all_reduce("nccl_values").pass("none wrong"));
  const bool passed = verdict_of(findings) == Status::pass && whole.wrong_values == 0 &&
                      whole.hosts.size() > 1 && !fabric.run.interrupted;
  for (Finding& finding : findings) fabric.add(std::move(finding));
  const auto gpus_of = [&](int host) {
    return fabric.run.hosts[host].gpus.value_or(0).value_or(0);
  };
  std::vector<int> counts;
  for (const int host : whole.hosts) counts.push_back(gpus_of(host));
  const int usual = median(counts);
  const bool has_floor = nccl_floor_gbps(fabric.run, fabric.limits).has_value();
  for (const int host : whole.hosts) {
    const FabricHost& own = fabric.run.hosts[host];
    if (gpus_of(host) < usual) {
      fabric.add(about_part("nccl_run", own.node_id)
                     .unmeasured("fewer_gpus", counted(std::max(gpus_of(host), 0), "GPU"),
                                 strf("most hosts have {}", usual), "run `assay health` on it"));
    } else if (passed && own.fate == HostFate::finished) {
      std::set<FabricProof>& proofs = fabric.judgement.proofs[{own.node_id, ""}];
      proofs.insert(FabricProof::nccl);
      if (has_floor) proofs.insert(FabricProof::nccl_rate);
    }
  }
}

void judge_nccl_pairs(FabricCase& fabric, const FabricNccl& nccl) {
  NodeGroup names;
  std::map<int, std::size_t> place_of;
  for (const NcclTrial& pair : nccl.pairs) {
    for (const int host : pair.hosts) {
      if (place_of.try_emplace(host, names.size()).second)
        names.push_back(fabric.run.hosts[host].node_id);
    }
  }
  PairEvidence evidence{names};
  const std::vector<Pace> paces = nccl_paces(fabric.run, fabric.limits);
  std::map<int, const NcclTrial*> last_of;
  std::set<int> rounds;
  for (std::size_t i = 0; i < paces.size(); ++i) {
    const NcclTrial& pair = nccl.pairs[i];
    evidence.record({place_of[pair.hosts[0]], place_of[pair.hosts[1]]}, paces[i]);
    last_of[pair.hosts[0]] = last_of[pair.hosts[1]] = &pair;
    rounds.insert(pair.round);
  }
  for (const auto& [host, place] : place_of) {
    if (!evidence.at_fault(place)) continue;
    const NcclTrial& pair = *last_of[host];
    const FindingMaker check = about_part("nccl_pairs", names[place]);
    constexpr const char* kLook = "run `assay burn` on it, and check its PCIe links and GPUDirect";
    Finding finding = check.warn("slow_node", strf("{:.2f} GB/s", pair.bus_gbps),
                                 "it is slow with every good partner", kLook);
    if (!pair.finished) {
      finding = check.warn("failing_node", "did not finish",
                           "it fails with every good partner: " + printable(pair.problem), kLook);
    }
    if (pair.wrong_values > 0) {
      finding = check.fail("wrong_values", counted(pair.wrong_values, "wrong value"),
                           "sums are wrong with every good partner", kLook);
    }
    const bool is_only_slow = pair.finished && pair.wrong_values == 0;
    fabric.blame_host(std::move(finding), host,
                      is_only_slow ? FabricProof::nccl_rate : FabricProof::nccl);
  }
  const Narrowing found = evidence.conclude(static_cast<int>(rounds.size()));
  // Its summary would send the reader to the switches, though the run was not slow but broke off.
  const bool did_not_recur = !nccl.whole.finished && !found.reproduced && found.undecided.empty();
  fabric.add(
      about_all_reduce("nccl_pairs")
          .note(did_not_recur ? "every pair that was run afterwards passed" : found.summary));
}

}  // namespace

void judge_fabric_nccl(FabricCase& fabric) {
  if (!judge_nccl_hosts(fabric) || !fabric.run.nccl) return;
  const FabricNccl& nccl = *fabric.run.nccl;
  if (nccl.whole.finished) {
    judge_finished_all_reduce(fabric, nccl);
  } else {
    judge_broken_all_reduce(fabric, nccl.whole);
  }
  std::uint64_t wrong = nccl.whole.wrong_values;
  for (const NcclTrial& pair : nccl.pairs) wrong = std::max(wrong, pair.wrong_values);
  if (wrong > 0) {
    fabric.add(about_all_reduce("nccl_values")
                   .fail("wrong_values", counted(wrong, "wrong value"),
                         "the sums differed from the right answer",
                         "keep these nodes out of service, and run `assay burn` on each"));
  }
  if (!nccl.pairs.empty()) judge_nccl_pairs(fabric, nccl);
}

}  // namespace assay::rules
