#pragma once

// How the gate's record is laid out in a store. Changing any of it needs a migration in format.cpp.

#include <functional>

#include "base/format.hpp"
#include "gate/store/store.hpp"
#include "gate/transitions/events.hpp"
#include "schema/json_codec.hpp"

namespace assay::gate {

namespace keys {

inline const std::string kNodes = "nodes";        // NodeState by node id; also counts by decision
inline const std::string kCauses = "causes";      // counts of unprovisioned nodes by check
inline const std::string kMarks = "marks";        // RmaMark by UUID; also their count
inline const std::string kAudit = "audit";        // Event by time
inline const std::string kOutbox = "outbox";      // webhook deliveries by time
inline const std::string kTokens = "tokens";      // Token by the hash of its secret
inline const std::string kPolicies = "policies";  // StoredPolicy by its hash
inline const std::string kPulses = "pulses";      // Pulse by node id
inline const std::string kFabricRuns = "fabric_runs";       // FabricRunSummary by time
inline const std::string kInventory = "inventory";          // Inventory by node id
inline const std::string kWaivers = "waivers";              // Waiver by id, until it has ended
inline const std::string kWaiverPlaces = "waivers/places";  // how far one is applied, by its id
inline const std::string kOpenCases = "cases/open";         // RmaCase by age, as is the next
inline const std::string kClosedCases = "cases/closed";
// Copies of the NodeState of those nodes.
inline const std::string kWantingBurn = "nodes/wants_burn";
inline const std::string kWatchlist = "nodes/watchlist";
inline const Key kListening{"gate", "listening"};
inline const Key kFormat{"gate", "format"};
inline const Key kServing{"gate", "serving"};
inline const Key kProbe{"gate", "probe"};  // written to see that the store takes writes

inline std::string nodes_with(Decision decision) { return strf("nodes/{}", name_of(decision)); }
// The label is rack or lot. The first has copies of the NodeState, and the second only names.
inline std::string nodes_in(std::string_view label, std::string_view name) {
  return strf("{}/{}", label, name);
}
inline std::string groups(std::string_view label) { return strf("groups/{}", label); }
inline std::string history(std::string_view node_id) { return strf("history/{}", node_id); }
// Counters named "MEASURE BUCKET".
inline std::string cohort(std::string_view name) { return strf("cohort/{}", name); }
inline Key node(std::string_view id) { return {kNodes, std::string{id}}; }
inline Key pulse(std::string_view node_id) { return {kPulses, std::string{node_id}}; }
inline Key inventory(std::string_view node_id) { return {kInventory, std::string{node_id}}; }
inline Key memory(std::string_view node_id) { return {strf("node/{}", node_id), "memory"}; }
inline Key gpu(std::string_view uuid) { return {strf("gpu/{}", uuid), "record"}; }
inline Key receipt(std::string_view id) { return {strf("report/{}", id), "receipt"}; }
inline Key body(std::string_view id) { return {strf("report/{}", id), "body"}; }
inline Key answer(std::string_view id) { return {strf("report/{}", id), "answer"}; }
inline Key evidence(std::string_view id) { return {strf("report/{}", id), "evidence"}; }
// The kind is report or run.
inline Key cited(std::string_view kind, const std::string& id) {
  return {strf("cited/{}", kind), id};
}
// Its answer under the policy that it was last judged by, if it has been judged again.
inline Key rejudged(std::string_view id) { return {strf("report/{}", id), "rejudged"}; }
// The parts are summary, readings, result and answer.
inline Key fabric_run(std::string_view id, const char* part) {
  return {strf("fabric_run/{}", id), part};
}

// Unique, and in order of time.
std::string by_time(Timestamp time);

}  // namespace keys

struct Receipt {
  std::string report_id;
  std::string node_id;
  Decision decision = Decision::hold;
  Timestamp received_at;
  std::string policy_sha256;
  std::string submitted_by;
  ASSAY_FIELDS(report_id, node_id, decision, received_at, policy_sha256, submitted_by)
};

// How the last gate to start or reload runs.
struct Serving {
  std::string policy_sha256;
  bool announces = false;
  ASSAY_FIELDS(policy_sha256, announces)
};

struct StoredPolicy {
  std::string gate_version;
  std::string built_in;
  std::string overlay;
  ASSAY_FIELDS(gate_version, built_in, overlay)
};

template <class T>
std::string encode(const T& value) {
  return json_minified(to_json(value));
}

template <class T>
T decode(const Item& item) {
  try {
    return from_json<T>(item.value);
  } catch (const InputError& error) {
    throw StoreError(
        strf("the item {} {} is damaged: {}", item.key.group, item.key.name, error.what()));
  }
}

// A record as it was read, or a blank one.
template <class T>
struct Loaded {
  Loaded(Store& store, Key item_key) : key(std::move(item_key)) {
    if (const auto item = store.get(key)) {
      value = decode<T>(*item);
      version = item->version;
    }
  }
  bool exists() const { return version != kAbsent; }

  Key key;
  T value{};
  std::int64_t version = kAbsent;
};

template <class T>
void put(Batch& batch, const Key& key, const T& value, std::int64_t expected = kAnyVersion) {
  batch.writes[key] = {encode(value), expected};
}

// Commits the batch that `prepare` makes from fresh reads, until no other writer is in the way.
void transact(Store& store, const std::function<void(Batch&)>& prepare);

// The same, for a change that reads a node's current report beside the node's state. It starts
// again if `prepare` meets a newer report. Throws NotFound.
void transact_on_current_report(Store& store, const std::string& node_id,
                                const std::function<void(const NodeState&, Batch&)>& prepare);

// The audit trail's entry for a job of many commits. It is made first, so a job that is cut short
// has one too.
class FleetAuditEntry {
 public:
  FleetAuditEntry(Store& store, Action action, const Actor& actor,
                  std::optional<std::string> policy_sha256 = {});
  void finish(const std::string& result) const;

 private:
  Store* store_;
  Key key_;
  Event entry_;
};

// Calls `visit` for each item of a group, in order, or for those after a name.
void for_each_item(Store& store, const std::string& group,
                   const std::function<void(const Item&)>& visit, const std::string& after = "");

// Calls `visit` with the id of each of a node's reports, oldest first.
void for_each_report(Store& store, const std::string& node_id,
                     const std::function<void(const std::string&)>& visit);

// JSON: the receipt, the answers, and the report as it was received. Nothing if it has been pruned.
std::optional<std::string> stored_report(Store& store, const std::string& report_id);

// Adds a report that is new, with the answer that it was given, to the batch.
void put_report(Batch& batch, const Receipt& receipt, std::string body, std::string answer);

// The one that the node was given, and the one after any rejudging. That is the report's own: it
// lacks the holds of heartbeats and fabric runs, and is blank for a node that has no report.
Answer first_answer(Store& store, const std::string& report_id);
Answer latest_answer(Store& store, const std::string& report_id);

// The text of an item that another refers to.
std::string required_text(Store& store, const Key& key);

}  // namespace assay::gate
