#pragma once

// Judges a run of `assay fabric` from its readings. The leader and the gate both call this.

#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "rules/fabric/fabric_limits.hpp"
#include "schema/fabric_run.hpp"

namespace assay::rules {

// What a later run must show to lift a finding. Fast traffic does not show that a cable is in its
// place, nor does a run within one leaf show its uplinks.
enum class FabricProof : std::uint8_t {
  traffic,    // the port passed
  uplinks,    // it passed, and so did its leaf's traffic to other leaves
  cabling,    // it is on the leaf that its rail-mates show it should be on
  plan,       // it is where an installer's plan puts it
  node,       // the node finished, nothing stood against it, and all of its ports passed
  nccl,       // the node was in an all-reduce that passed
  nccl_rate,  // and that all-reduce had a floor to meet
};
constexpr auto enum_names(FabricProof /*tag*/) {
  return std::to_array<std::string_view>(
      {"traffic", "uplinks", "cabling", "plan", "node", "nccl", "nccl_rate"});
}

// A node's port, or with no `port` the node itself.
struct FabricPart {
  std::string node_id;
  std::string port;
  auto operator<=>(const FabricPart&) const = default;
  ASSAY_FIELDS(node_id, port)
};

struct FabricFinding {
  Finding finding;
  // Empty for a PASS, and for a problem that no node can be blamed for, such as one seen
  // everywhere.
  std::vector<FabricPart> against;
  FabricProof lifted_by = FabricProof::traffic;
};

enum class PortVerdict : std::uint8_t { untested, passed, blamed };
constexpr auto enum_names(PortVerdict /*tag*/) {
  return std::to_array<std::string_view>({"untested", "passed", "blamed"});
}

struct PortResult {
  std::string node_id;
  std::string name;
  std::string rail;
  std::string leaf;  // empty if unknown
  std::string switch_port;
  // Of its link's rate: the best that it reached, in its worse direction. Nothing if it carried
  // no traffic, or has no rate.
  std::optional<double> share;
  std::optional<double> gbps;
  std::optional<double> latency_us;
  PortVerdict verdict = PortVerdict::untested;
  ASSAY_FIELDS(node_id, name, rail, leaf, switch_port, share, gbps, latency_us, verdict)
};

// A line of a technician's list. For a link between two switches, `node_id` is a switch.
struct CableToCheck {
  std::string node_id;
  std::string port;
  std::string found_at;    // "leaf-3 port 17"; empty if unknown
  std::string belongs_at;  // empty unless it must be moved
  std::string why;
  ASSAY_FIELDS(node_id, port, found_at, belongs_at, why)
};

struct FabricJudgement {
  Status verdict = Status::warn;
  std::vector<FabricFinding> findings;
  std::vector<PortResult> ports;  // in the order of FabricRun::ports
  std::vector<CableToCheck> cables;
  std::map<FabricPart, std::set<FabricProof>> proofs;

  // Whether this run lifts an earlier finding that stood against `part`.
  bool proves(const FabricPart& part, FabricProof proof) const;
  std::vector<Finding> plain_findings() const;
};

// `run` must be as parse_fabric_run() allows.
FabricJudgement judge_fabric(const FabricRun& run, const FabricLimits& limits);

}  // namespace assay::rules
