#pragma once

// Waivers: each turns one check's warnings into N/A on some nodes, until a date.

#include "gate/ledger/ledger.hpp"
#include "schema/waiver.hpp"

namespace assay::gate {

// Each judges the current reports of the waiver's nodes again. Throws InputError or NotFound.
Waiver grant_waiver(const Ledger& ledger, const WaiverRequest& request, const Actor& actor);
Waiver end_waiver(const Ledger& ledger, const std::string& id, const std::string& reason,
                  const Actor& actor);
// Ends those whose date has come, and finishes any change that was cut short. The next call goes
// on from where this one had to stop.
void settle_waivers(const Ledger& ledger, Timestamp now, const std::function<bool()>& must_stop);

// Those that are in force for the node.
std::vector<Waiver> waivers_for(Store& store, const std::string& node_id, Timestamp now);
// Nothing if the node has none.
std::optional<rules::Policy> with_waivers(Store& store, const rules::Policy& policy,
                                          const std::string& node_id, Timestamp now);

}  // namespace assay::gate
