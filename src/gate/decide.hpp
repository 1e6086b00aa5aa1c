#pragma once

// The gate's decision on one report: PROVISION, HOLD or RMA. It does no I/O.

#include "rules/burn/baselines.hpp"
#include "rules/policy.hpp"
#include "schema/fleet.hpp"

namespace assay::gate {

// How far a node's clock may be from the gate's.
inline constexpr std::chrono::hours kClockSkew{1};

// The names of the findings that come from the gate's memory.
inline constexpr const char* kRmaHistory = "rma_history";
inline constexpr const char* kCardConflict = "card_conflict";
inline constexpr const char* kMissingGpus = "missing_gpus";
inline constexpr const char* kOperatorHold = "operator_hold";
inline constexpr const char* kSuperseded = "superseded";
inline constexpr const char* kNodeHold = "node_hold";
inline constexpr const char* kUntestedCard = "untested_card";
inline constexpr const char* kMissingDevices = "missing_devices";
// The causes of holds that no finding is behind.
inline constexpr const char* kNotOnboarded = "not_onboarded";
inline constexpr const char* kAbsentNode = "absent";
inline constexpr const char* kNotAsOrdered = "not_as_ordered";
inline constexpr const char* kOldOnboarding = "old_onboarding";
inline constexpr const char* kSilence = "silence";

// What the gate knows beyond the report.
struct Memory {
  rules::Baselines baselines;
  std::vector<Finding> holds;
};

// The same arguments always give the same answer.
Answer decide(const Report& report, const rules::Policy& policy, Timestamp now,
              const Memory& memory = {});

// For findings that were made without decide(), as a heartbeat's are.
Answer answer_with(const Report& report, std::vector<Finding> findings);

// The findings for Memory::holds. No policy can waive them.
Finding hold_for(const RmaMark& mark, const GpuIdentity& gpu);
Finding hold_for(const Override& by_operator);
Finding hold_for(const Hold& failure);
Finding hold_for_conflict(const GpuIdentity& gpu, const std::string& other_node);
Finding hold_for_missing(const RmaMark& mark);
// Left out where health readings are judged by the number that the policy expects.
Finding hold_for_fewer(int gpus, int earlier);
Finding hold_for_fewer_devices(int devices, int earlier);
Finding hold_for_newer(const NodeState& node);
bool is_remembered_hold(const Finding& finding);
// For one that depends on the decision, and so comes after it.
void add_hold_to(Answer& answer, const Finding& hold);

// A report may pass while a heartbeat or a fabric run still holds its node. Its answer says so, but
// those holds end by themselves and are no part of what the report itself counts for.
void add_node_hold(Answer& answer, const Hold& hold);
void drop_node_holds(Answer& answer);

// For a spot burn of a node that is provisioned: it need not be a whole report to leave it so.
void accept_as_spot_check(Answer& answer);

// The report is not whole, current and live.
bool is_inadmissible(const Finding& finding);
bool is_too_old(const Finding& finding);
// The finding is about the report or an operator, and shows no fault in the node.
bool says_nothing_of_the_node(const Finding& finding);

}  // namespace assay::gate
