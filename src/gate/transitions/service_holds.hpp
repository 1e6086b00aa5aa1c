#pragma once

// The holds that heartbeats raise: how each begins, and how those of states end.

#include "gate/transitions/state.hpp"
#include "rules/policy.hpp"

namespace assay::gate {

// What one heartbeat has changed.
struct News {
  std::vector<Finding> lasting;  // new faults that will not clear by themselves
  bool has_new_state = false;
  std::vector<std::string> notes;  // for the node's history
};

// `findings` are all the faults in these readings, which must be the node's newest. Starts or stops
// each state's quiet time.
void note_gone_states(NodeRecord& node, const std::vector<Finding>& findings,
                      const Readings& readings, Timestamp now);
void end_quiet_states(NodeRecord& node, const rules::Policy& policy, Timestamp now, News& news);

void take_states(NodeRecord& node, const std::vector<Finding>& findings, const Report& report,
                 Timestamp now, News& news);
void take_events(NodeRecord& node, const std::vector<Finding>& findings, const Report& report,
                 Timestamp now, News& news);

// What an operator accepts of a hold: its fault, and no more of it than there was.
std::string accepted_key(const Hold& hold);
bool was_accepted(const NodeRecord& node, const Finding& finding);

}  // namespace assay::gate
