#pragma once

// What a heartbeat shows, judged with what the gate remembers of the node and its cards.

#include "gate/transitions/events.hpp"

namespace assay::gate {

// The heartbeat in the form that rules, marks and the store take. One that has only events gets the
// GPUs of the node's last readings.
Report as_report(const HeartbeatEvent& event, const NodeRecord& node);
void remember_gpus(ServiceMemory& service, const Readings& readings);

// Its adapters and disk controllers; nothing if that is not known. Of a guest only the fabric's
// adapters count, since a cloud attaches and detaches its volumes and Ethernet adapters.
std::optional<int> count_devices(const Readings& readings);
std::optional<Finding> missing_devices(const NodeRecord& node, const Readings& readings);

// The faults in its readings. This also notes each card's uncorrectable errors.
std::vector<Finding> states_in(State& state, const NodeRecord& node, const Report& report,
                               const rules::Policy& policy, bool is_newest, Timestamp now);

// The faults among its events, each counted with the earlier ones of its boot and day.
std::vector<Finding> events_in(const Heartbeat& heartbeat, const Report& report,
                               const rules::Policy& policy, ServiceMemory& service, Timestamp now);

}  // namespace assay::gate
