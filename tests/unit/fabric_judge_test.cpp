// One fault at a time in a small simulated fabric: 12 hosts, two rails, three leaves to a rail.
// Port 2h + r is host h's on rail r.

#include <gmock/gmock.h>

#include <functional>

#include "base/text.hpp"
#include "rules/policy.hpp"
#include "simulated_fabric.hpp"

namespace assay::test {
namespace {

using rules::FabricProof;
using BreakFabric = std::function<void(SimulatedFabric&)>;

// Each WARN and FAIL, with how many nodes and ports it stands against.
std::string fabric_complaints(const rules::FabricJudgement& judgement) {
  std::vector<std::string> lines;
  for (const auto& [finding, against, lifted_by] : judgement.findings) {
    if (finding.status < Status::warn) continue;
    lines.push_back(strf("{} {} {} [{}]", name_of(finding.status), finding.subject.text(),
                         finding.code, against.size()));
  }
  return join(lines, "; ");
}

rules::FabricJudgement judge_spoilt(const BreakFabric& spoil, unsigned seed = 1) {
  SimulatedFabric fabric{12, 2, 4, seed};
  spoil(fabric);
  return fabric.play();
}

void swap_cables(SimulatedFabric& fabric, int one, int other) {
  std::swap(fabric.run.ports[one].leaf, fabric.run.ports[other].leaf);
  std::swap(fabric.run.ports[one].switch_port, fabric.run.ports[other].switch_port);
}

void plan_as_built(SimulatedFabric& fabric) {
  fabric.run.stages.plan = true;
  for (FabricPort& port : fabric.run.ports) {
    port.planned_leaf = port.leaf;
    port.planned_port = port.switch_port;
  }
}

TEST(FabricJudge, NamesTheSmallestPartThatExplainsTheFault) {
  using F = SimulatedFabric;
  const struct {
    const char* name;
    BreakFabric spoil;
    const char* want;
  } cases[] = {
      {"nothing", [](F&) {}, ""},
      {"slow to send", [](F& f) { f.faults[4] = {.sending = 0.85}; }, "WARN n2 mlx5_0/1 slow [1]"},
      {"loss", [](F& f) { f.faults[5] = {.loses = true}; }, "WARN n2 mlx5_1/1 lossy [1]"},
      {"corruption", [](F& f) { f.faults[5] = {.corrupts = true}; },
       "FAIL n2 mlx5_1/1 corrupt [1]"},
      {"no traffic", [](F& f) { f.faults[0] = {.dead = true}; },
       "WARN n0 mlx5_0/1 unreachable [1]"},
      {"latency", [](F& f) { f.faults[0] = {.latency_us = 9}; }, "WARN n0 mlx5_0/1 late [1]"},
      {"a node", [](F& f) { f.faults[2] = f.faults[3] = {.receiving = 0.5}; },
       "WARN n1 bad_node [2]"},
      {"a leaf", [](F& f) { f.slow_leaves["leaf-1-2"] = 0.6; }, "WARN leaf-1-2 bad_leaf [4]"},
      {"a rail",
       [](F& f) { f.slow_leaves = {{"leaf-1-0", 0.6}, {"leaf-1-1", 0.6}, {"leaf-1-2", 0.6}}; },
       "WARN rail mlx5_1/1 bad_rail [12]"},
      {"uplinks", [](F& f) { f.uplink_flows["leaf-0-1"] = 3; }, "WARN leaf-0-1 bad_uplinks [4]"},
      {"every port slow", [](F& f) { f.everywhere = 0.5; }, "WARN fabric slow_everywhere [0]"},
      {"slow spines", [](F& f) { f.spines = 0.5; }, "WARN fabric slow_across_leaves [0]"},
      {"spines that are slow by design",
       [](F& f) {
         f.spines = 0.5;
         f.limits.min_across_leaves_percent = 40;
       },
       ""},
      {"every port dead",
       [](F& f) {
         for (int port = 0; port < 24; ++port) f.faults[port] = {.dead = true};
       },
       "WARN fabric bad_everywhere [0]"},
      {"a rate that the policy overrules",
       [](F& f) {
         f.everywhere = 0.25;
         f.run.link_gbps = 100;
         f.limits.link_gbps = 400;
       },
       "WARN fabric slow_everywhere [0]"},
      {"no rate to judge by",
       [](F& f) {
         for (FabricPort& port : f.run.ports) port.gbps = 0;
       },
       "WARN fabric no_link_rate [0]"},
      {"TCP beside RDMA ports", [](F& f) { f.run.transport = FabricTransport::tcp; },
       "WARN fabric tcp_only [0]"},
      {"a port that is down", [](F& f) { f.run.ports[7].down = "DOWN, Polling"; },
       "WARN n3 mlx5_1/1 down [1]"},
      {"a link at half rate", [](F& f) { f.run.ports[7].gbps = 200; },
       "WARN n3 mlx5_1/1 slow_link [1]"},
      {"a narrow link", [](F& f) { f.run.ports[7].lanes = 1; }, "WARN n3 mlx5_1/1 narrow [1]"},
      {"a missing port", [](F& f) { f.run.ports.pop_back(); }, "WARN n11 port_missing [1]"},
      {"a flap", [](F& f) { f.run.ports[1].counters = {{"link_downed", 3, 1}}; },
       "WARN n0 mlx5_1/1 flapped [1]"},
      {"bit errors", [](F& f) { f.run.ports[1].counters = {{"port_rcv_errors", 90, 50}}; },
       "WARN n0 mlx5_1/1 bit_errors [1]"},
      {"a full counter", [](F& f) { f.run.ports[1].counters = {{"symbol_error", 0xFFFF, 0}}; },
       "WARN n0 mlx5_1/1 counter_full [0]"},
      {"time-outs that a partner caused",
       [](F& f) { f.run.ports[1].counters = {{"local_ack_timeout_err", 9, 9}}; }, ""},
      {"swapped rails", [](F& f) { swap_cables(f, 2, 3); },
       "WARN n1 mlx5_0/1 swapped [1]; WARN n1 mlx5_1/1 swapped [1]"},
      {"a cable in another rail's leaf", [](F& f) { f.run.ports[2].leaf = "leaf-1-0"; },
       "WARN n1 mlx5_0/1 miscabled [1]"},
      {"a leaf for each rack",
       [](F& f) {
         for (FabricPort& port : f.run.ports) port.leaf = strf("rack-{}", port.host / 4);
       },
       ""},
      {"neighbours swapped against the plan",
       [](F& f) {
         plan_as_built(f);
         swap_cables(f, 0, 2);
       },
       "WARN n0 mlx5_0/1 swapped [1]; WARN n1 mlx5_0/1 swapped [1]"},
      {"a plan with other names",
       [](F& f) {
         plan_as_built(f);
         for (FabricPort& port : f.run.ports) port.planned_port.insert(0, "Eth1/");
       },
       "WARN fabric plan_does_not_fit [0]"},
      {"a switch that is silent to one port",
       [](F& f) {
         f.run.ports[0].leaf = "";
         f.run.ports[0].why_no_leaf = Cause::timed_out;
       },
       "WARN fabric switch_silent [0]"},
      {"a host that dies after a round",
       [](F& f) {
         f.faults[6] = f.faults[7] = {.dead = true};
         f.play_round();
         f.run.hosts[3].fate = HostFate::died;
       },
       "WARN n3 died [1]"},
      {"an adapter that stops working", [](F& f) { f.run.ports[5].problem = "ibv_open_device"; },
       "WARN n2 mlx5_1/1 could_not_run [1]"},
      {"loss in one transfer only",
       [](F& f) {
         f.play_round();
         f.run.rounds[0].transfers[0].resent = 1'000'000;
       },
       "WARN fabric path_failed [0]"},
      {"a port that dies after the surveys",
       [](F& f) {
         f.play_round();
         f.play_round();
         f.faults[5] = {.dead = true};
       },
       "WARN n2 mlx5_1/1 unreachable [1]"},
      {"a rail at half rate",
       [](F& f) {
         for (int port = 1; port < 24; port += 2) f.run.ports[port].gbps = 200;
       },
       "WARN rail mlx5_1/1 slow_rail [0]"},
      {"a run that is stopped", [](F& f) { f.run.interrupted = true; },
       "WARN fabric interrupted [0]"},
  };
  for (const auto& c : cases) {
    for (unsigned seed = 1; seed <= 10; ++seed)
      EXPECT_EQ(fabric_complaints(judge_spoilt(c.spoil, seed)), c.want) << c.name << ", " << seed;
  }
}

TEST(FabricJudge, HasTheDefaultsOfThePolicy) {
  const rules::FabricLimits built_in;
  const rules::Policy policy = rules::parse_policy("");
  EXPECT_EQ(built_in.fields(), policy.fabric.fields());
}

TEST(FabricJudge, AStorageNetworkMayGroupHostsInItsOwnWay) {
  SimulatedFabric fabric{64, 9, 32};
  for (FabricPort& port : fabric.run.ports) {
    if (port.rail == "mlx5_8/1") port.leaf = strf("storage-{}", port.host / 36);
  }
  EXPECT_EQ(fabric_complaints(fabric.play()), "");
}

TEST(FabricJudge, TwoHostsCannotTellWhichIsAtFault) {
  SimulatedFabric fabric{2, 1, 2};
  fabric.faults[0] = {.sending = 0.5};
  EXPECT_EQ(fabric_complaints(fabric.play()),
            "WARN n0 mlx5_0/1 undecided [1]; WARN n1 mlx5_0/1 undecided [1]");
}

TEST(FabricJudge, ThreeHostsAreEnoughHoweverTheyAreSpreadOverLeaves) {
  for (int hosts = 3; hosts <= 9; ++hosts) {
    for (int on_leaf = 1; on_leaf <= hosts; ++on_leaf) {
      for (int bad = 0; bad < hosts; ++bad) {
        SimulatedFabric fabric{hosts, 1, on_leaf};
        fabric.faults[bad] = bad % 2 == 0 ? PortFault{.dead = true} : PortFault{.sending = 0.85};
        const char* code = bad % 2 == 0 ? "unreachable" : "slow";
        EXPECT_EQ(fabric_complaints(fabric.play()), strf("WARN n{} mlx5_0/1 {} [1]", bad, code))
            << hosts << " hosts, " << on_leaf << " to a leaf";
      }
    }
  }
}

TEST(FabricJudge, APortIsNotBlamedForItsHostsCpus) {
  SimulatedFabric fabric{12, 2, 4};
  fabric.faults[3] = {.receiving = 0.5};
  while (fabric.play_round()) {
    for (Transfer& transfer : fabric.run.rounds.back().transfers) {
      if (transfer.to == 3) transfer.end = TransferEnd::cpu_bound;
    }
  }
  EXPECT_EQ(fabric_complaints(fabric.play()), "WARN fabric cpu_bound [0]");
}

TEST(FabricJudge, OneCorruptTransferIsNeverForgiven) {
  SimulatedFabric fabric{12, 2, 4};
  fabric.play_round();
  fabric.run.rounds[0].transfers[0].wrong_bytes = 1;
  const rules::FabricJudgement judgement = fabric.play();
  EXPECT_EQ(judgement.verdict, Status::fail);
  EXPECT_EQ(judgement.cables.size(), 2);
}

TEST(FabricJudge, ARunLiftsOnlyWhatItHasShown) {
  const rules::FabricPart port{"n1", "mlx5_0/1"};
  const rules::FabricPart node{"n1", ""};
  const auto clean = judge_spoilt([](SimulatedFabric&) {});
  for (const auto proof : {FabricProof::traffic, FabricProof::uplinks, FabricProof::cabling})
    EXPECT_TRUE(clean.proves(port, proof)) << name_of(proof);
  EXPECT_TRUE(clean.proves(node, FabricProof::node));
  EXPECT_FALSE(clean.proves(port, FabricProof::plan));
  EXPECT_FALSE(clean.proves(node, FabricProof::nccl));

  EXPECT_FALSE(SimulatedFabric(4, 2, 4).play().proves(port, FabricProof::uplinks));
  EXPECT_FALSE(SimulatedFabric(5, 2, 4).play().proves(port, FabricProof::uplinks));
  const auto no_cabling = judge_spoilt([](SimulatedFabric& f) {
    f.run.stages.cabling = false;
    for (FabricPort& each : f.run.ports) each.leaf = "";
  });
  EXPECT_FALSE(no_cabling.proves(port, FabricProof::cabling));
  for (const BreakFabric& spoil :
       std::vector<BreakFabric>{[](SimulatedFabric& f) { f.run.transport = FabricTransport::tcp; },
                                [](SimulatedFabric& f) { f.run.interrupted = true; },
                                [](SimulatedFabric& f) { f.everywhere = 0.5; },
                                [](SimulatedFabric& f) { f.run.stages.traffic = false; }}) {
    EXPECT_FALSE(judge_spoilt(spoil).proves(port, FabricProof::traffic));
    EXPECT_FALSE(judge_spoilt(spoil).proves(node, FabricProof::node));
  }
}

// Four hosts with eight GPUs and two ports each, so the floor is 70 GB/s.
FabricRun run_with_all_reduce() {
  FabricRun run = SimulatedFabric{4, 2, 4}.run;
  run.stages = {.nccl = true};
  for (FabricHost& host : run.hosts) host.gpus = 8;
  return run;
}

void run_pairs_around(FabricNccl& nccl, int bad, const NcclTrial& outcome) {
  const std::vector<std::vector<int>> pairs{{0, 1}, {2, 3}, {0, 2}, {1, 3}};
  for (const std::vector<int>& hosts : pairs) {
    const bool with_bad = std::ranges::count(hosts, bad) > 0;
    nccl.pairs.push_back(with_bad ? outcome : NcclTrial{{}, 16, 1, true, 98});
    nccl.pairs.back().hosts = hosts;
  }
}

TEST(FabricJudge, JudgesTheAllReduceAndNarrowsIt) {
  const struct {
    const char* name;
    std::function<void(FabricRun&, FabricNccl&)> spoil;
    const char* want;
  } cases[] = {
      {"nothing", [](FabricRun&, FabricNccl&) {}, ""},
      {"sockets", [](FabricRun&, FabricNccl& n) { n.paths.channel_networks = {"Socket"}; },
       "FAIL all_reduce socket_fallback [0]"},
      {"a slow node",
       [](FabricRun&, FabricNccl& n) {
         n.whole.bus_gbps = 60;
         run_pairs_around(n, 2, {{}, 16, 1, true, 75});
       },
       "WARN all_reduce below_floor [0]; WARN n2 slow_node [1]"},
      {"a node that adds wrongly",
       [](FabricRun&, FabricNccl& n) {
         n.whole.wrong_values = 5;
         run_pairs_around(n, 1, {{}, 16, 1, true, 98, 5});
       },
       "FAIL all_reduce wrong_values [0]; FAIL n1 wrong_values [1]"},
      {"a rank that dies",
       [](FabricRun&, FabricNccl& n) {
         n.whole.finished = false;
         n.whole.crashed = {3};
       },
       "WARN n3 rank_died [1]; WARN all_reduce run_failed [0]"},
      {"a host with a GPU gone", [](FabricRun& r, FabricNccl&) { r.hosts[3].gpus = 7; },
       "WARN n3 fewer_gpus [0]"},
      {"a host with no NCCL",
       [](FabricRun& r, FabricNccl& n) {
         n.whole.hosts.pop_back();
         r.hosts[3].gpus = Absent{Cause::error, "libnccl.so.2: no such file"};
       },
       "WARN n3 could_not_run [1]"},
  };
  for (const auto& c : cases) {
    FabricRun run = run_with_all_reduce();
    c.spoil(run, run.nccl.emplace(FabricNccl{
                     1 << 30, {}, {{0, 1, 2, 3}, 32, 0, true, 95}, {.channel_networks = {"IB"}}}));
    const auto judgement = rules::judge_fabric(parse_fabric_run(write_fabric_run(run)), {});
    EXPECT_EQ(fabric_complaints(judgement), c.want) << c.name;
    EXPECT_EQ(judgement.proves({"n3", ""}, FabricProof::nccl), *c.want == '\0') << c.name;
  }
}

TEST(FabricJudge, OnlyAnAllReduceWithAFloorClearsASlowNode) {
  FabricRun run = run_with_all_reduce();
  FabricNccl& nccl = run.nccl.emplace(
      FabricNccl{1 << 30, {}, {{0, 1, 2, 3}, 32, 0, true, 60}, {.channel_networks = {"IB"}}});
  run_pairs_around(nccl, 2, {{}, 16, 1, true, 75});
  const auto findings = rules::judge_fabric(run, {}).findings;
  const auto slow =
      std::ranges::find_if(findings, [](auto& each) { return each.finding.code == "slow_node"; });
  ASSERT_NE(slow, findings.end());
  nccl.pairs.clear();
  rules::FabricLimits no_floor;
  no_floor.min_nccl_link_percent = 0;
  EXPECT_TRUE(rules::judge_fabric(run, no_floor).proves({"n2", ""}, FabricProof::nccl));
  EXPECT_FALSE(rules::judge_fabric(run, no_floor).proves({"n2", ""}, slow->lifted_by));
  nccl.whole.bus_gbps = 95;
  EXPECT_TRUE(rules::judge_fabric(run, {}).proves({"n2", ""}, slow->lifted_by));
}

TEST(FabricRunFormat, RefusesReadingsThatCannotBe) {
  const struct {
    std::function<void(FabricRun&)> spoil;
    const char* want;
  } cases[] = {
      {[](FabricRun& r) { r.hosts[1].node_id = "n0"; }, "n0 is listed twice"},
      {[](FabricRun& r) { r.ports[0].host = 4; }, "ports.host: 4 is not a place"},
      {[](FabricRun& r) { r.ports[0].leaf = "a\nb"; }, "printable"},
      {[](FabricRun& r) { r.ports[1].name = r.ports[0].name; }, "twice"},
      {[](FabricRun& r) { r.rounds[0].transfers[0].to = 8; }, "8 is not a place"},
      {[](FabricRun& r) { r.rounds[0].transfers[0].to = r.rounds[0].transfers[0].from; },
       "does not leave its host"},
      {[](FabricRun& r) { r.rounds[0].transfers[1] = r.rounds[0].transfers[0]; }, "used twice"},
      {[](FabricRun& r) { r.rounds.resize(17); }, "over the limit of 16"},
      {[](FabricRun& r) { r.started_at += std::chrono::seconds{1}; }, "before started_at"},
  };
  for (const auto& c : cases) {
    SimulatedFabric fabric{4, 2, 4};
    fabric.play_round();
    c.spoil(fabric.run);
    EXPECT_THAT([&] { parse_fabric_run(write_fabric_run(fabric.run)); },
                testing::ThrowsMessage<InputError>(testing::HasSubstr(c.want)));
  }
}

}  // namespace
}  // namespace assay::test
