#pragma once

// What a gate keeps about a fleet. It stores and serves these in the same form.

#include "base/format.hpp"
#include "schema/answer.hpp"
#include "schema/roster.hpp"

namespace assay {

// It stays with the card, in whatever node, until an operator clears it.
struct RmaMark {
  std::string uuid;
  std::string node_id;
  std::string report_id;
  Timestamp at;
  std::string reason;
  ASSAY_FIELDS(uuid, node_id, report_id, at, reason)
};

// What has to happen for a hold to end.
enum class Until : std::uint8_t {
  next_report,
  operator_,
  quiet,
  remedy,
  heartbeat,
  fabric_run,
  order
};
constexpr auto enum_names(Until /*tag*/) {
  return std::to_array<std::string_view>(
      {"next_report", "operator", "quiet", "remedy", "heartbeat", "fabric_run", "order"});
}
// What follows "held until".
constexpr std::string_view describe(Until until) {
  return std::to_array<std::string_view>(
             {"its next report", "an operator lifts it", "this has been gone for a while",
              "it has restarted and been onboarded", "it is heard from", "a fabric run passes it",
              "its serials are those that were ordered"})
      .at(static_cast<std::size_t>(until));
}
constexpr Until for_unknown_word(Until /*tag*/) { return Until::operator_; }

// Something that keeps a node from PROVISION, whatever its current report says.
struct Hold {
  std::string cause;  // what the node is counted under, as with a check's name
  std::string reason;
  Until until = Until::operator_;
  Timestamp at;
  std::string report_id;  // its evidence; empty where none is kept
  Decision decision = Decision::hold;
  // The rest is for what a heartbeat or a fabric run found.
  std::optional<std::string> code;
  std::optional<std::string> part;      // such as "GPU 3" or "mlx5_0/1"; none for the whole node
  std::optional<std::string> extent;    // the count or the card, where another would be worse
  std::optional<std::string> boot_id;   // in which an event was logged
  std::optional<Timestamp> gone_since;  // when the node's readings stopped showing a state
  std::optional<std::string> run_id;    // of the fabric run
  std::optional<std::string> proof;     // what a later run must show, such as "cabling"
  ASSAY_FIELDS(cause, reason, until, at, report_id, decision, code, part, extent, boot_id,
               gone_since, run_id, proof)
};

struct Override {
  Decision decision = Decision::hold;
  std::string reason;
  std::string by;
  Timestamp at;
  std::optional<std::vector<RmaMark>> cleared;  // withdrawing the override puts these back
  std::optional<std::vector<Hold>> lifted;      // and these
  std::optional<std::string> report_id;         // the report that it was set against
  ASSAY_FIELDS(decision, reason, by, at, cleared, lifted, report_id)
};

// A counter that has lately risen much faster than it used to.
struct GrowingErrors {
  std::string part;  // a card's UUID, or the name of a port, DIMM or device
  std::string counter;
  double per_day = 0;
  double earlier_per_day = 0;
  ASSAY_FIELDS(part, counter, per_day, earlier_per_day)
};

inline std::string describe(const GrowingErrors& errors) {
  return strf("{} of {} is growing: {:.0f} a day, from {:.1f}", errors.counter, errors.part,
              errors.per_day, errors.earlier_per_day);
}

// Of a node that sends heartbeats.
struct Watched {
  std::string boot_id;      // of its latest readings
  bool wants_burn = false;  // its scheduler should set it aside, and keep it so
  int recent_faults = 0;    // the times that it has lost its PROVISION in service
  bool repeat_offender = false;
  std::vector<GrowingErrors> growing;
  std::optional<std::string> refused_in;  // the boot of an onboarding that was not proved newest
  ASSAY_FIELDS(boot_id, wants_burn, recent_faults, repeat_offender, growing, refused_in)

  bool is_on_watchlist() const { return repeat_offender || !growing.empty(); }
};

// The medians of a node's cards in its current burn, by which racks and lots are compared.
struct Typical {
  std::string cohort;
  int tensor_tflops = 0;
  std::optional<int> temperature_c;
  ASSAY_FIELDS(cohort, tensor_tflops, temperature_c)
};

struct NodeState {
  std::string node_id;
  Decision decision = Decision::hold;  // the worst of the report's and the holds, or the override's
  std::string report_id;               // empty if it has sent none
  Timestamp report_ts;
  Decision report_decision = Decision::hold;
  std::optional<Override> override;
  Timestamp as_of;  // an older report cannot make the decision better
  std::string model;
  int gpu_count = 0;
  std::vector<std::string> gpu_uuids;
  std::string reason;               // the report's first
  std::vector<std::string> causes;  // the names of its checks that did not pass
  std::uint64_t sequence = 0;       // rises with each change
  std::optional<std::string> boot_id;
  std::optional<int> most_gpus;  // that a report has shown since the node was last provisioned
  std::optional<std::vector<Hold>> holds;
  std::optional<Watched> watched;
  std::optional<std::string> serial;  // this and the next are from its current report
  std::optional<std::vector<std::string>> gpu_serials;
  std::optional<Typical> typical;
  std::optional<RosterEntry> order;
  std::optional<Labels> labels;  // the roster's, and then its own
  // Empty if it has none.
  std::string label(std::string_view name) const { return labels ? labels->get(name) : ""; }
  ASSAY_FIELDS(node_id, decision, report_id, report_ts, report_decision, override, as_of, model,
               gpu_count, gpu_uuids, reason, causes, sequence, boot_id, most_gpus, holds, watched,
               serial, gpu_serials, typical, order, labels)
};

enum class Action : std::uint8_t {
  report,
  override,
  withdraw,
  clear,
  token_made,
  token_revoked,
  rejudge,
  prune,
  drop_baselines,
  heartbeat,
  overdue,
  fabric_run,
  roster,
  swap,
  rma,
  waive,
  certify,
  other
};
constexpr auto enum_names(Action /*tag*/) {
  return std::to_array<std::string_view>({"report", "override", "withdraw", "clear", "token_made",
                                          "token_revoked", "rejudge", "prune", "drop_baselines",
                                          "heartbeat", "overdue", "fabric_run", "roster", "swap",
                                          "rma", "waive", "certify", "other"});
}
constexpr Action for_unknown_word(Action /*tag*/) { return Action::other; }

// An entry in a node's history or in the audit trail.
struct Event {
  Action action = Action::report;
  Timestamp at;
  std::string subject;  // a node, a GPU, a token, or the fleet
  std::string by;
  std::string reason;
  std::optional<Decision> decision;
  std::optional<Decision> previous;
  std::optional<std::string> report_id;
  std::optional<std::string> policy_sha256;
  std::optional<std::vector<std::string>> cleared_gpus;
  std::optional<std::string> run_id;
  ASSAY_FIELDS(action, at, subject, by, reason, decision, previous, report_id, policy_sha256,
               cleared_gpus, run_id)
};

// What a certificate rests on, which the gate then never prunes.
struct Citation {
  std::string title;
  std::vector<std::string> report_ids;
  std::vector<std::string> run_ids;
  ASSAY_FIELDS(title, report_ids, run_ids)
};

}  // namespace assay
