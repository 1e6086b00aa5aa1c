#pragma once

// Steps that several of the ledger's changes share. Each keeps indexes and counts in step.

#include "gate/ledger/ledger.hpp"
#include "gate/ledger/records.hpp"

namespace assay::gate {

// `cause` goes to the webhook if the decision changes.
void replace_node(const Ledger& ledger, Loaded<NodeState>& node, const NodeState& state,
                  const Event& cause, Batch& batch);

// A node with a marked card is at least held, whatever its own report said.
void hold_for_mark(NodeState& node, const RmaMark& mark);

// Nothing removes the mark.
void set_mark(GpuRecord& gpu, const std::optional<RmaMark>& mark, Batch& batch);

// What the dashboard counts a node under. None for one that is provisioned.
std::vector<std::string> causes_of(const NodeState& node);

}  // namespace assay::gate
