// The real planner and judge, on 16,384 simulated ports.

#include <gmock/gmock.h>

#include <iostream>

#include "base/text.hpp"
#include "platform/host.hpp"
#include "rules/fabric/port_evidence.hpp"
#include "simulated_fabric.hpp"

namespace assay::test {
namespace {

constexpr int kSimulatedHosts = 2048;
constexpr int kSimulatedRails = 8;
constexpr int kHostsOnLeaf = 32;

PortFault random_port_fault(SimulatedFabric& fabric) {
  const double share = fabric.uniform(0.3, 0.85);
  switch (fabric.random() % 8) {
    case 0: return {.loses = true};
    case 1: return {.corrupts = true};
    case 2: return {.dead = true};
    case 3: return {.latency_us = 20};
    case 4: return {.sending = share};
    case 5: return {.receiving = share};
    default: return {.sending = share, .receiving = share};
  }
}

void spoil_fabric(SimulatedFabric& fabric, double bad_share) {
  fabric.spuriously_slow = 0.02;
  for (int port = 0; port < std::ssize(fabric.run.ports); ++port) {
    if (fabric.uniform(0, 1) < bad_share) fabric.faults[port] = random_port_fault(fabric);
  }
  const auto any_leaf = [&] {
    return fabric.run.ports[fabric.random() % fabric.run.ports.size()].leaf;
  };
  while (fabric.slow_leaves.size() < 4) fabric.slow_leaves[any_leaf()] = fabric.uniform(0.3, 0.8);
  while (fabric.uplink_flows.size() < 8) {
    if (const std::string leaf = any_leaf(); !fabric.slow_leaves.contains(leaf))
      fabric.uplink_flows[leaf] = kHostsOnLeaf * fabric.uniform(0.25, 0.625);
  }
}

void simulate_cluster(double bad_share, unsigned seed) {
  SCOPED_TRACE(strf("{} of the ports bad, seed {}", bad_share, seed));
  SimulatedFabric fabric{kSimulatedHosts, kSimulatedRails, kHostsOnLeaf, seed};
  spoil_fabric(fabric, bad_share);
  const rules::FabricJudgement judgement = fabric.play();

  std::set<std::string> bad_leaves;
  std::set<std::string> bad_uplinks;
  for (const Finding& finding : judgement.plain_findings()) {
    if (finding.code == "bad_leaf") bad_leaves.insert(finding.subject.name);
    if (finding.code == "bad_uplinks") bad_uplinks.insert(finding.subject.name);
  }
  int missed = 0;
  int good = 0;
  int wronged = 0;
  int untested = 0;
  for (int port = 0; port < std::ssize(judgement.ports); ++port) {
    const rules::PortResult& result = judgement.ports[port];
    const bool blamed = result.verdict == rules::PortVerdict::blamed;
    if (fabric.faults.contains(port) || fabric.slow_leaves.contains(result.leaf) ||
        fabric.uplink_flows.contains(result.leaf)) {
      missed += blamed ? 0 : 1;
    } else {
      ++good;
      wronged += blamed ? 1 : 0;
      untested += result.verdict == rules::PortVerdict::untested ? 1 : 0;
    }
  }
  const std::size_t bytes = write_fabric_run(fabric.run).size();
  std::cout << strf("seed {}: {} bad ports, {} rounds, {} missed, {} of {} good blamed, {} bytes\n",
                    seed, fabric.faults.size(), fabric.run.rounds.size(), missed, wronged, good,
                    bytes);
  EXPECT_LE(fabric.run.rounds.size(), 8);
  EXPECT_EQ(missed, 0);
  EXPECT_LT(wronged + untested, good / 1000.0);
  EXPECT_LT(bytes, std::size_t{8} << 20);
  for (const auto& [leaf, share] : fabric.slow_leaves)
    EXPECT_TRUE(bad_leaves.contains(leaf)) << leaf;
  for (const auto& [leaf, flows] : fabric.uplink_flows)
    EXPECT_TRUE(bad_uplinks.contains(leaf)) << leaf;
}

TEST(FabricSimulation, FindsEveryBadPortLeafAndUplinkInEightRounds) {
  const unsigned seeds = parse_number<unsigned>(environment("ASSAY_FABRIC_SEEDS")).value_or(1);
  for (unsigned seed = 1; seed <= seeds; ++seed) {
    simulate_cluster(0.01, seed);
    simulate_cluster(0.10, seed);
  }
}

TEST(FabricSimulation, APortThatWasSlowOnceBesideACorruptOneGetsTheOnlyGoodPartner) {
  for (unsigned seed = 1; seed <= 8; ++seed) {
    SimulatedFabric fabric{4, 1, 4, seed};
    fabric.faults[1].corrupts = true;
    ASSERT_TRUE(fabric.play_round() && fabric.play_round());
    std::vector<Transfer>& first = fabric.run.rounds[0].transfers;
    const int met = std::ranges::find(fabric.run.rounds[1].transfers, 1, &Transfer::to)->from;
    std::ranges::find(first, met, &Transfer::from)->seconds *= 2;
    fabric.play();
    const auto ports = rules::weigh_ports(fabric.run, rules::Grader{fabric.run, fabric.limits});
    EXPECT_EQ(ports[met].state, rules::PortState::proven) << "seed " << seed;
    EXPECT_EQ(ports[1].state, rules::PortState::at_fault) << "seed " << seed;
  }
}

TEST(FabricSimulation, AHealthyClusterTakesThreeRoundsWhateverItsSize) {
  for (const int hosts : {64, kSimulatedHosts}) {
    SimulatedFabric fabric{hosts, kSimulatedRails, kHostsOnLeaf};
    EXPECT_EQ(fabric.play().verdict, Status::pass);
    EXPECT_EQ(fabric.run.rounds.size(), 3);
  }
}

}  // namespace
}  // namespace assay::test
