#include "fabric/planner.hpp"

#include <algorithm>
#include <map>
#include <numeric>
#include <random>
#include <set>

#include "rules/fabric/link_faults.hpp"
#include "rules/fabric/port_evidence.hpp"
#include "rules/fabric/uplink_evidence.hpp"

namespace assay::fabric {
namespace {

using rules::PortState;
using Places = std::vector<int>;

constexpr int kSurveys = 2;
constexpr int kMostRetests = 2;
constexpr int kMostRoundsAcross = 4;
// How far down a list to look for a better partner. It keeps planning linear.
constexpr std::size_t kMostCandidates = 128;

int rounds_of(const FabricRun& run, RoundKind kind) {
  return static_cast<int>(std::ranges::count(run.rounds, kind, &FabricRound::kind));
}

// The ports that can be tested, in an order that is random but the same for each `salt`. Neighbours
// in a rack share faults, so they should not always be each other's partners.
Places usable_ports(const FabricRun& run, int salt) {
  Places order(run.ports.size());
  std::iota(order.begin(), order.end(), 0);
  const std::string seed = run.run_id + std::to_string(salt);
  std::seed_seq sequence(seed.begin(), seed.end());
  std::shuffle(order.begin(), order.end(), std::mt19937_64{sequence});
  const std::vector<rules::LinkFaults> links = rules::find_link_faults(run);
  std::erase_if(order, [&](int port) {
    return !links[port].fit_for_traffic ||
           run.hosts[run.ports[port].host].fate != HostFate::finished;
  });
  return order;
}

// Two turns give each port both of its neighbours in a ring.
void pair_neighbours(const Places& ring, std::size_t turn, std::vector<PortPair>& pairs) {
  for (std::size_t i = 0; i + 1 < ring.size(); i += 2)
    pairs.emplace_back(ring[(i + turn) % ring.size()], ring[(i + turn + 1) % ring.size()]);
}

using RailAndLeaf = std::pair<std::string_view, std::string_view>;

RailAndLeaf group_of(const FabricPort& port) { return {port.rail, port.leaf}; }

std::vector<PortPair> plan_survey(const FabricRun& run, int turn) {
  std::map<RailAndLeaf, Places> groups;
  for (const int port : usable_ports(run, 0)) groups[group_of(run.ports[port])].push_back(port);
  std::vector<PortPair> pairs;
  std::map<std::string_view, Places> alone;  // on their leaves, by rail
  for (const auto& [group, ports] : groups) {
    if (ports.size() == 1) alone[group.first].push_back(ports.front());
    pair_neighbours(ports, turn, pairs);
  }
  for (const auto& [rail, ports] : alone) pair_neighbours(ports, turn, pairs);
  return pairs;
}

class Retest {
 public:
  explicit Retest(const FabricRun& run) : met_(run.ports.size()) {
    for (const FabricRound& round : run.rounds) {
      for (const Transfer& transfer : round.transfers) met_[transfer.from].push_back(transfer.to);
    }
  }

  // Takes a partner out of `free`: if possible, one that the port has not met.
  bool pair_with_one_of(int port, Places& free) {
    if (free.empty()) return false;
    const auto near =
        free.end() - static_cast<std::ptrdiff_t>(std::min(free.size(), kMostCandidates));
    const auto partner = std::ranges::min_element(
        near, free.end(), {}, [&](int other) { return std::ranges::count(met_[port], other); });
    pairs.emplace_back(port, *partner);
    free.erase(partner);
    return true;
  }

  // Those that have been in the fewest transfers choose first, as they are likeliest to be good.
  void pair_among(Places suspects) {
    std::ranges::stable_sort(suspects, std::greater{}, [&](int port) { return met_[port].size(); });
    while (!suspects.empty()) {
      const int port = suspects.back();
      suspects.pop_back();
      pair_with_one_of(port, suspects);
    }
  }

  std::vector<PortPair> pairs;

 private:
  std::vector<Places> met_;
};

// A partner comes from the port's own leaf, or else from its rail, or else is another suspect.
std::vector<PortPair> plan_retest(const FabricRun& run,
                                  const std::vector<rules::PortEvidence>& evidence) {
  const Places usable = usable_ports(run, static_cast<int>(run.rounds.size()));
  Places suspects;
  std::map<RailAndLeaf, Places> of_leaf;
  for (const int port : usable) {
    const bool good = evidence[port].state == PortState::proven && !evidence[port].met_corruption();
    (good ? of_leaf[group_of(run.ports[port])] : suspects).push_back(port);
  }
  // The least suspect go first: each one that is proven is a partner for the next round.
  // One that has only met another's corruption is proven already, and will be no partner.
  std::ranges::stable_sort(suspects, {}, [&](int port) {
    const PortState state = evidence[port].state;
    const bool is_proven = state == PortState::proven;
    return std::pair{is_proven ? PortState::suspect : state, is_proven};
  });
  Retest retest{run};
  Places waiting;
  for (const int port : suspects) {
    if (!retest.pair_with_one_of(port, of_leaf[group_of(run.ports[port])])) waiting.push_back(port);
  }
  std::set<int> left;
  for (const auto& [group, ports] : of_leaf) left.insert(ports.begin(), ports.end());
  std::map<std::string_view, Places> of_rail;
  for (const int port : usable) {
    if (left.contains(port)) of_rail[run.ports[port].rail].push_back(port);
  }
  std::map<std::string_view, Places> unpaired;
  for (const int port : waiting) {
    const std::string& rail = run.ports[port].rail;
    if (!retest.pair_with_one_of(port, of_rail[rail])) unpaired[rail].push_back(port);
  }
  for (auto& [rail, ports] : unpaired) retest.pair_among(std::move(ports));
  return retest.pairs;
}

struct PlannedLeaf {
  std::string_view name;
  std::map<std::string_view, Places> rails;  // its proven ports
  int size = 0;
  rules::UplinkEvidence evidence;
  std::map<std::string_view, int> met;
  bool taken = false;

  bool suspect() const { return evidence.charges > 0; }
  // Clear, then in a bad crossing that either leaf may have caused, then its only likely cause.
  int suspicion() const { return int{suspect()} + int{evidence.sole_charges > 0}; }
  // Three rounds against it, in each of which the other leaf was cleared, are enough.
  bool settled() const { return evidence.sole_charges >= 3 && met.size() >= 3; }
  bool needs_round() const { return suspect() ? !settled() : !evidence.crossed(); }
};

int common_flows(const PlannedLeaf& one, const PlannedLeaf& other) {
  std::size_t flows = 0;
  for (const auto& [rail, ports] : one.rails) {
    const auto theirs = other.rails.find(rail);
    if (theirs != other.rails.end()) flows += std::min(ports.size(), theirs->second.size());
  }
  return static_cast<int>(flows);
}

std::map<std::string_view, PlannedLeaf> leaves_to_cross(
    const FabricRun& run, const std::vector<rules::PortEvidence>& evidence) {
  std::map<std::string_view, PlannedLeaf> leaves;
  for (const int place : usable_ports(run, static_cast<int>(run.rounds.size()))) {
    const FabricPort& port = run.ports[place];
    if (port.leaf.empty() || evidence[place].state != PortState::proven) continue;
    PlannedLeaf& leaf = leaves[port.leaf];
    leaf.name = port.leaf;
    leaf.rails[port.rail].push_back(place);
    ++leaf.size;
  }
  for (const FabricRound& round : run.rounds) {
    std::set<std::pair<std::string_view, std::string_view>> crossings;
    for (const Transfer& transfer : round.transfers) {
      if (round.kind == RoundKind::across)
        crossings.emplace(run.ports[transfer.from].leaf, run.ports[transfer.to].leaf);
    }
    for (const auto& [from, to] : crossings) {
      if (leaves.contains(from)) ++leaves[from].met[to];
    }
  }
  return leaves;
}

// A leaf that it has not met, that is not suspect itself, and that can load it fully.
PlannedLeaf* best_partner(const PlannedLeaf& leaf, const std::vector<PlannedLeaf*>& candidates) {
  PlannedLeaf* best = nullptr;
  std::tuple<int, int, int, bool> best_cost;
  std::size_t seen = 0;
  for (PlannedLeaf* other : candidates) {
    if (other == &leaf || other->taken || other->settled()) continue;
    if (++seen > kMostCandidates) break;
    const auto met = leaf.met.find(other->name);
    const std::tuple cost{met == leaf.met.end() ? 0 : met->second, other->suspicion(),
                          -common_flows(leaf, *other), !other->needs_round()};
    if (best == nullptr || cost < best_cost) std::tie(best, best_cost) = std::pair{other, cost};
  }
  return best;
}

// All of a leaf's ports send to one other leaf at once, which loads the uplinks of both.
std::vector<PortPair> plan_across(
    const FabricRun& run, const std::vector<rules::PortEvidence>& evidence,
    const std::map<std::string_view, rules::UplinkEvidence>& uplinks) {
  auto leaves = leaves_to_cross(run, evidence);
  std::vector<PlannedLeaf*> order;
  for (auto& [name, leaf] : leaves) {
    if (uplinks.contains(name)) leaf.evidence = uplinks.at(name);
    order.push_back(&leaf);
  }
  std::ranges::stable_sort(order, {}, [](const PlannedLeaf* leaf) { return -leaf->size; });
  std::map<std::string_view, std::vector<PlannedLeaf*>> on_rail;
  for (PlannedLeaf* leaf : order) {
    for (const auto& [rail, ports] : leaf->rails) on_rail[rail].push_back(leaf);
  }
  std::ranges::stable_sort(order, {}, [](const PlannedLeaf* leaf) {
    return std::pair{leaf->met.size(), leaf->suspicion()};
  });

  std::vector<PortPair> pairs;
  for (PlannedLeaf* leaf : order) {
    if (leaf->taken || !leaf->needs_round()) continue;
    const auto& main_rail = *std::ranges::max_element(
        leaf->rails, {}, [](const auto& rail) { return rail.second.size(); });
    PlannedLeaf* partner = best_partner(*leaf, on_rail[main_rail.first]);
    if (partner == nullptr) continue;
    leaf->taken = partner->taken = true;
    for (const auto& [rail, ports] : leaf->rails) {
      const Places& theirs = partner->rails[rail];
      for (std::size_t i = 0; i < std::min(ports.size(), theirs.size()); ++i)
        pairs.emplace_back(ports[i], theirs[i]);
    }
  }
  return pairs;
}

}  // namespace

std::optional<PlannedRound> plan_round(const FabricRun& run, const rules::FabricLimits& limits) {
  if (const int surveys = rounds_of(run, RoundKind::survey);
      surveys < kSurveys && surveys == std::ssize(run.rounds)) {
    if (auto pairs = plan_survey(run, surveys); !pairs.empty())
      return PlannedRound{RoundKind::survey, std::move(pairs)};
  }
  const rules::Grader grader{run, limits};
  const std::vector<rules::PortEvidence> evidence = rules::weigh_ports(run, grader);
  const int across = rounds_of(run, RoundKind::across);
  if (across == 0 && rounds_of(run, RoundKind::retest) < kMostRetests) {
    if (auto pairs = plan_retest(run, evidence); !pairs.empty())
      return PlannedRound{RoundKind::retest, std::move(pairs)};
  }
  if (across >= kMostRoundsAcross) return std::nullopt;
  auto pairs = plan_across(run, evidence, rules::weigh_uplinks(run, grader, limits));
  if (pairs.empty()) return std::nullopt;
  return PlannedRound{RoundKind::across, std::move(pairs)};
}

int rounds_when_healthy(const FabricRun& run) {
  std::map<std::string_view, std::string_view> a_leaf_of;
  const bool many_leaves = std::ranges::any_of(run.ports, [&](const FabricPort& port) {
    return !port.leaf.empty() &&
           a_leaf_of.try_emplace(port.rail, port.leaf).first->second != port.leaf;
  });
  return kSurveys + (many_leaves ? 1 : 0);
}

}  // namespace assay::fabric
