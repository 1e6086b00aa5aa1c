#pragma once

// The nodes that a card has been in. Cards move, and one machine can report under two names, such
// as its host name and its Kubernetes name.

#include "gate/ledger/changes.hpp"

namespace assay::gate {

// Returns whether that changed the record.
bool note_whereabouts(GpuRecord& gpu, const std::string& node_id);
bool has_left(const GpuRecord& gpu, const std::string& node_id);

// Holds each provisioned node, but the subject of `cause`, whose last report had a marked card.
void hold_other_nodes(const Ledger& ledger, const std::vector<GpuRecord>& marked,
                      const Event& cause, Batch& batch);

}  // namespace assay::gate
