// A new report. It is judged once, and then counts for as much as its date and origin allow.

#include "base/text.hpp"
#include "gate/decide.hpp"
#include "gate/transitions/assets.hpp"
#include "gate/transitions/burns.hpp"
#include "gate/transitions/dating.hpp"
#include "gate/transitions/events.hpp"
#include "gate/transitions/failures.hpp"
#include "gate/transitions/holds.hpp"
#include "gate/transitions/memory_errors.hpp"
#include "gate/transitions/ownership.hpp"
#include "gate/transitions/pulse.hpp"
#include "gate/transitions/service_findings.hpp"
#include "gate/transitions/service_holds.hpp"
#include "gate/transitions/trends.hpp"
#include "gate/transitions/verified_work.hpp"
#include "rules/judge.hpp"

namespace assay::gate {
namespace {

// A failing card can be gone from the bus after a restart, which is no repair.
std::vector<RmaMark> marks_of_vanished_gpus(State& state, const Headcount& headcount) {
  std::vector<RmaMark> marks;
  if (!headcount.has_gap()) return marks;
  for (const std::string& uuid : headcount.missing) {
    if (const auto& mark = state.gpu(uuid).mark) marks.push_back(*mark);
  }
  return marks;
}

std::vector<Finding> remembered_holds(State& state, const NodeRecord& node, const Report& report,
                                      const Headcount& headcount, bool may_share) {
  std::vector<Finding> holds;
  // An operator's PROVISION speaks for one report. A HOLD or RMA is not the node's to undo.
  if (node.state.override && !node.is_accepted()) holds.push_back(hold_for(*node.state.override));
  const std::vector<Hold>& standing = items_of(node.state.holds);
  const auto lasting = std::ranges::find(standing, Until::operator_, &Hold::until);
  if (lasting != standing.end()) holds.push_back(hold_for(*lasting));
  for (const GpuIdentity& gpu : headcount.gpus) {
    if (!gpu.uuid.known()) continue;
    const GpuRecord& record = state.gpu(*gpu.uuid);
    if (record.mark) holds.push_back(hold_for(*record.mark, gpu));
    const auto rival = rival_for(report.node_id, record);
    if (rival && !may_share && report.origin == Origin::live)
      holds.push_back(hold_for_conflict(gpu, *rival));
  }
  const std::vector<RmaMark> vanished = marks_of_vanished_gpus(state, headcount);
  for (const RmaMark& mark : vanished) holds.push_back(hold_for_missing(mark));
  const auto& health = report.readings.health;
  if (vanished.empty() && health && health->gpu_count.known() && headcount.seen < headcount.earlier)
    holds.push_back(hold_for_fewer(headcount.seen, headcount.earlier));
  // A spot burn may take only some GPUs, but it counts them all.
  if (const auto& burn = report.readings.burn; burn && burn->is_spot() && !health) {
    const int gpus = burn->gpu_count.value_or(0);
    if (gpus < headcount.earlier) holds.push_back(hold_for_fewer(gpus, headcount.earlier));
  }
  return holds;
}

// How much a report counts for.
struct Weight {
  bool replaces = false;     // it becomes the node's current report
  bool warns = false;        // the fault that it shows stands against the node
  bool fails_cards = false;  // its FAILs last
  bool is_latest = false;    // live, and proved newer than all else: it alone can bring good news
  bool is_present = false;   // and within the policy's age, so it shows the node as it now is
};

Weight weigh(const NodeRecord* node, const Report& report, const Dating& dating,
             const Summary& summary, bool too_old) {
  const bool live = report.origin == Origin::live;
  const bool imported = report.origin == Origin::imported;
  const bool spot = rules::is_spot_burn(report.readings);
  // A node's own clock may be why its report looks old. A dump was not taken just now.
  const bool outdated = imported && (dating.is_older || too_old);
  const bool is_latest = live && !spot && dating.is_newest;
  Weight weight{.replaces = node == nullptr || is_latest,
                .warns = summary.fault && !outdated,
                .fails_cards = live || (imported && !outdated),
                .is_latest = is_latest,
                .is_present = is_latest && !too_old};
  if (weight.replaces || spot || outdated || dating.is_older) return weight;
  const Decision standing = node->is_accepted() ? Decision::provision : node->state.report_decision;
  const bool updates = imported || (live && weight.warns && dating.in_order);
  weight.replaces =
      (weight.warns && summary.decision > standing) || (updates && summary.decision >= standing);
  return weight;
}

Memory recall(State& state, const NodeRecord& node, const Report& report, const Dating& dating,
              const Headcount& headcount, bool may_share) {
  const Timestamp past_ends = dating.is_older ? dating.as_of : Timestamp::max();
  Memory memory{baselines_for(state, report, dating.as_of, past_ends),
                remembered_holds(state, node, report, headcount, may_share)};
  const auto missing = missing_devices(node, report.readings);
  if (missing && dating.is_newest && !was_accepted(node, *missing))
    memory.holds.push_back(*missing);
  // Readings that may be from before the repair must not send a card back.
  if (report.origin != Origin::live || !dating.is_newest || !report.readings.health) return memory;
  for (const GpuHealth& gpu : report.readings.health->gpus) {
    const std::string uuid = gpu.identity.uuid.value_or("");
    if (!uuid.empty() && follows_repair(state.gpu(uuid), gpu, report))
      memory.baselines[uuid].error_was_repaired = true;
  }
  return memory;
}

void note_order(NodeMemory& node, const Report& report, const Dating& dating, const Weight& weight,
                bool passed, Timestamp now) {
  if (!weight.is_latest && !weight.warns) return;
  note_dates(node, report, now);
  if (weight.warns) outdate_other_sections(node, report, now);
  if (passed) {
    node.setback.reset();
  } else {
    note_setback(node, report, dating.is_newest, now);
  }
}

// Whatever the report found must not rest on the current report alone, if that is another one, or
// if it could not be placed and another policy were to pass it.
void keep_fault(NodeRecord& node, const Report& report, const Summary& summary,
                const Weight& weight, const std::vector<RmaMark>& new_marks, Timestamp as_of) {
  const bool spot = rules::is_spot_burn(report.readings);
  bool is_held = false;
  for (const RmaMark& mark : new_marks) {
    if (weight.replaces || spot || !has(node.cards(), mark.uuid)) continue;
    hold_for_mark(node, mark);
    is_held = true;
  }
  const bool speaks_for_itself = report.origin == Origin::live ? weight.is_latest : weight.replaces;
  if (!weight.warns || !summary.fault || speaks_for_itself || is_held) return;
  add_hold(node, {summary.fault->cause, summary.fault->reason, Until::next_report, as_of,
                  report.report_id, spot ? summary.decision : Decision::hold});
}

// For the newest live report. If it does not pass, it holds the node in the place of what it lifts.
void lift_by_report(NodeRecord& node, const Report& report, const Answer& answer,
                    const Weight& weight, Timestamp now) {
  const bool is_whole = std::ranges::none_of(answer.findings, is_inadmissible);
  lift_holds(node, [&](const Hold& hold) {
    if (hold.until == Until::remedy)
      return is_whole && is_id(report.boot_id) && hold.boot_id != report.boot_id;
    return hold.until == Until::next_report ||
           (hold.until == Until::heartbeat && weight.is_present);
  });
  ask_for_readings(node);
  if (!weight.is_present) return;
  if (const auto devices = count_devices(report.readings);
      devices && std::ranges::count(answer.findings, kMissingDevices, &Finding::name) == 0)
    node.memory.most_devices = devices;
  if (!node.pulse || !node.state.watched) return;
  note_heard(*node.pulse, now);
  node.pulse->asked_at.reset();
  remember_gpus(made_in(node.memory.service), report.readings);
  std::vector<Finding> faults = answer.findings;
  std::erase_if(faults, [](const Finding& finding) { return finding.status < Status::warn; });
  note_gone_states(node, faults, report.readings, now);
}

// A FAIL has marked its card. What only warns would otherwise be forgotten at the next pass.
void keep_wrong_results(NodeRecord& node, const Report& report, const Answer& answer,
                        Timestamp as_of) {
  const auto wrong = std::ranges::find_if(answer.findings, [](const Finding& finding) {
    return finding.status == Status::warn && !finding.unmeasured &&
           rules::has_tag(finding.name, rules::Tag::wrong_result);
  });
  if (wrong == answer.findings.end()) return;
  add_hold(node, {wrong->name, short_reason(describe(*wrong)), Until::operator_, as_of,
                  report.report_id});
}

// For a report that has not become the node's current one.
void answer_for_node(Answer& answer, const NodeState& node, const Report& report,
                     const Dating& dating) {
  const bool spot = rules::is_spot_burn(report.readings);
  if (spot && node.decision == Decision::provision) accept_as_spot_check(answer);
  if (!spot && node.decision != Decision::provision && !dating.is_newest)
    add_hold_to(answer, hold_for_newer(node));
  if (!spot || node.decision != answer.decision) answer.superseded_by = node.decision;
}

void replace_report(NodeRecord& node, const Report& report, const Answer& answer,
                    const Headcount& headcount, Timestamp as_of) {
  constexpr std::size_t kLongestModel = 48;
  NodeState& state = node.state;
  if (node.is_accepted()) state.override.reset();
  state.report_id = report.report_id;
  state.report_ts = answer.report_ts;
  state.as_of = std::max(state.as_of, as_of);
  state.boot_id = is_id(report.boot_id) ? std::optional{report.boot_id} : std::nullopt;
  state.gpu_count = static_cast<int>(headcount.gpus.size());
  state.model.clear();
  for (const GpuIdentity& gpu : headcount.gpus) {
    if (state.model.empty())
      state.model = printable(gpu.name.value_or("").substr(0, kLongestModel));
  }
}

void learn_from(State& state, const Report& report, const Answer& answer,
                const rules::Policy& policy, Timestamp as_of) {
  note_slow_cards(state, report, answer);
  record_burns(state, report, answer, policy, as_of);
  if (!report.readings.health) return;
  for (const GpuHealth& gpu : report.readings.health->gpus) {
    if (!gpu.identity.uuid.known()) continue;
    GpuRecord& record = state.gpu(*gpu.identity.uuid);
    if (owns(report.node_id, record)) note_memory_errors(record, gpu, report, as_of);
  }
}

void update_cards(State& state, NodeRecord& node, const Headcount& headcount, bool passed,
                  bool may_share) {
  const std::vector<RmaMark> vanished = marks_of_vanished_gpus(state, headcount);
  take_cards(state, node, headcount, headcount.has_gap() && !passed, may_share);
  for (const RmaMark& mark : vanished) node.state.gpu_uuids.push_back(mark.uuid);
}

}  // namespace

Transition on_event(State state, const ReportEvent& event, const Circumstances& given) {
  const Report& report = *event.report;
  const Timestamp now = given.actor.now;
  const rules::Policy& policy = rules::policy_for(report, given.policy);
  const bool is_new = !state.nodes.contains(report.node_id);
  NodeRecord& node = state.nodes[report.node_id];
  node.state.node_id = report.node_id;
  const bool is_first = !node.has_report();
  const bool was_provisioned = node.state.decision == Decision::provision;
  const Dating dating = is_new ? Dating{date_of(report, now)} : place_among(node, report, now);
  const Headcount headcount{report, node.state};

  Answer answer = decide(report, given.policy, now,
                         recall(state, node, report, dating, headcount, policy.trust_card_moves));
  answer.policy_sha256 = given.policy_sha256;
  const Summary summary = summary_of(report, answer);
  const bool too_old = std::ranges::any_of(answer.findings, is_too_old);
  const Weight weight = weigh(is_first ? nullptr : &node, report, dating, summary, too_old);
  const bool passed = weight.is_latest && summary.decision == Decision::provision;

  note_order(node.memory, report, dating, weight, passed, now);
  if (weight.is_latest) lift_by_report(node, report, answer, weight, now);
  if (auto& watched = node.state.watched;
      watched && report.origin == Origin::live && !rules::is_spot_burn(report.readings)) {
    watched->refused_in =
        weight.is_latest || !is_id(report.boot_id) ? std::nullopt : std::optional{report.boot_id};
  }
  std::vector<RmaMark> new_marks;
  if (weight.fails_cards) {
    new_marks = record_failures(state, node, answer.findings,
                                {report, headcount, dating.as_of, policy.trust_card_moves});
  }
  keep_fault(node, report, summary, weight, new_marks, dating.as_of);
  if (report.origin == Origin::live) keep_wrong_results(node, report, answer, dating.as_of);

  if (weight.replaces) {
    const bool settled = passed && report.readings.health;
    const int seen = dating.is_newest && !too_old ? headcount.seen : 0;
    node.state.most_gpus = settled ? seen : std::max(seen, headcount.earlier);
    replace_report(node, report, answer, headcount, dating.as_of);
    take_summary(node, summary);
    note_profile(node, policy);
    take_inventory(node, report);
  }
  std::vector<std::string> swaps;
  if (weight.is_present) {
    update_cards(state, node, headcount, passed && report.readings.health, policy.trust_card_moves);
    learn_from(state, report, answer, policy, dating.as_of);
    swaps = follow_swaps(state, node, dating.as_of);
  } else if (is_first) {
    for (const GpuIdentity& gpu : headcount.gpus) {
      if (gpu.uuid.known()) node.state.gpu_uuids.push_back(*gpu.uuid);
    }
  }
  if (report.origin == Origin::live) add_verified_work(state, report, dating.as_of);
  settle(node);

  if (was_provisioned && weight.warns && node.state.decision != Decision::provision)
    count_fault(node, policy, now);

  if (!weight.replaces) answer_for_node(answer, node.state, report, dating);
  if (weight.replaces && answer.decision == Decision::provision) {
    for (const Hold& hold : items_of(node.state.holds)) add_node_hold(answer, hold);
  }
  const Event entry{.at = dating.as_of,
                    .subject = report.node_id,
                    .by = given.actor.name,
                    .reason = answer.reasons.empty() ? "" : short_reason(answer.reasons.front()),
                    .decision = answer.decision,
                    .report_id = report.report_id,
                    .policy_sha256 = given.policy_sha256};
  Transition made{std::move(state), entry, report.node_id, false, std::move(answer)};
  for (const std::string& swap : swaps)
    made.later_entries.push_back(
        {Action::swap, entry.at, entry.subject, entry.by, short_reason(swap)});
  return made;
}

}  // namespace assay::gate
