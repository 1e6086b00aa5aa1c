// What an operator does: overrides, clearing a card, and dropping a node from the baselines.

#include <algorithm>

#include "base/error.hpp"
#include "base/format.hpp"
#include "base/text.hpp"
#include "gate/decide.hpp"
#include "gate/transitions/assets.hpp"
#include "gate/transitions/burns.hpp"
#include "gate/transitions/events.hpp"
#include "gate/transitions/holds.hpp"
#include "gate/transitions/ownership.hpp"
#include "gate/transitions/pulse.hpp"
#include "gate/transitions/service_holds.hpp"

namespace assay::gate {
namespace {

NodeRecord& existing_node(State& state, const std::string& node_id) {
  const auto found = state.nodes.find(node_id);
  if (found == state.nodes.end()) throw NotFound("no such node");
  return found->second;
}

// The operator accepts the card as it now is. A card that was held for something else keeps its
// figures, or each override would forgive a little more decline.
void accept_card(GpuRecord& gpu, Event& entry) {
  if (gpu.mark || gpu.slow_in || gpu.declined_in) {
    gpu.past.clear();
    gpu.first.reset();
  }
  gpu.slow_in.reset();
  gpu.declined_in.reset();
  if (!gpu.mark) return;
  clear_mark(gpu);
  gpu.cleared_at = entry.at;
  gpu.uncorrectable.reset();
  list_in(entry.cleared_gpus).push_back(gpu.uuid);
}

void take_from_others(State& state, GpuRecord& gpu, const NodeState& node, Timestamp now) {
  for (const std::string& other : items_of(gpu.owners)) {
    add_hold(
        state.nodes.at(other),
        {kCardConflict, strf("an operator has accepted its card {} in {}", gpu.uuid, node.node_id),
         Until::next_report, now, node.report_id});
  }
  gpu.owners.reset();
}

// The node's heartbeats will go on showing these. One that is silent is no longer watched.
void accept_states(NodeRecord& node, const Answer& answer) {
  constexpr std::size_t kMostAccepted = 128;
  std::vector<Hold> seen = items_of(node.state.holds);
  for (const Finding& finding : answer.findings) {
    if (finding.status >= Status::warn) seen.push_back(hold_from(finding, Until::quiet, {}));
  }
  if (!node.is_accepted()) node.memory.accepted.reset();
  std::vector<std::string>& accepted = list_in(node.memory.accepted);
  for (const Hold& hold : seen) {
    if (hold.until == Until::heartbeat) node.state.watched.reset();
    if (hold.until == Until::order) {
      node.memory.accepted_serials = items_of(node.state.gpu_serials);
      node.memory.accepted_serials->push_back(node.state.serial.value_or(""));
    }
    if (hold.code && accepted.size() < kMostAccepted && !has(accepted, accepted_key(hold)))
      accepted.push_back(accepted_key(hold));
  }
}

// A card that is gone from the node is left behind, with its mark.
void accept_node(State& state, NodeRecord& node, const Answer& answer, Override& set,
                 Event& entry) {
  const std::string& node_id = node.state.node_id;
  const auto shown = [&](const std::string& uuid, auto fits) {
    return std::ranges::any_of(answer.findings, [&](const Finding& finding) {
      return is_remembered_hold(finding) && finding.subject.uuid == uuid && fits(finding);
    });
  };
  const std::vector<std::string> had = node.cards();
  std::erase_if(node.state.gpu_uuids, [&](const std::string& uuid) {
    return shown(uuid, [](const Finding& finding) { return finding.subject == Subject::node(); });
  });
  node.memory.absent_gpus.clear();
  for (const std::string& uuid : had) {
    GpuRecord& gpu = state.gpu(uuid);
    if (!has(node.state.gpu_uuids, uuid)) {
      release(state, gpu, node_id);
      continue;
    }
    const auto saw = [&](const char* check) {
      return shown(uuid, [&](const Finding& finding) { return finding.name == check; });
    };
    if (gpu.mark && gpu.mark->node_id != node_id && !saw(kRmaHistory)) {
      throw Conflict(
          strf("{} has since got RMA in {}; rerun this node first", uuid, gpu.mark->node_id));
    }
    if (const auto rival = rival_for(node_id, gpu)) {
      if (!saw(kCardConflict))
        throw Conflict(strf("{} is now in {}; rerun this node first", uuid, *rival));
      take_from_others(state, gpu, node.state, entry.at);
    }
    if (gpu.mark) list_in(set.cleared).push_back(*gpu.mark);
    claim(gpu, node_id);
    accept_card(gpu, entry);
  }
  accept_states(node, answer);
  for (const Hold& hold : items_of(node.state.holds)) list_in(set.lifted).push_back(hold);
  node.state.holds.reset();
  // A pass from before the override must not end it. One that is a little older may be new, from a
  // clock that is behind.
  node.state.as_of = std::max<Timestamp>(node.state.as_of, entry.at - kClockSkew);
}

void withdraw_override(State& state, NodeRecord& node) {
  if (!node.state.override) throw Conflict("the node has no override to withdraw");
  const Override ended = *node.state.override;
  node.state.override.reset();
  for (const Hold& hold : items_of(ended.lifted)) {
    if (hold.until == Until::order) node.memory.accepted_serials.reset();
    add_hold(node, hold);
  }
  check_order(node);
  for (const RmaMark& mark : items_of(ended.cleared)) {
    mark_card(state, mark, node.state.node_id);
    hold_for_mark(node, mark);
  }
  for (const std::string& uuid : node.state.gpu_uuids) {
    if (const auto& mark = state.gpu(uuid).mark) hold_for_mark(node, *mark);
  }
}

void set_override(State& state, NodeRecord& node, const OverrideEvent& event, Decision decision,
                  Event& entry) {
  Override set{decision, entry.reason, entry.by, entry.at};
  set.report_id = node.state.report_id;
  if (const auto& earlier = node.state.override) {
    set.cleared = earlier->cleared;
    set.lifted = earlier->lifted;
  }
  if (decision == Decision::provision) accept_node(state, node, event.answer, set, entry);
  for (const std::string& uuid : event.request.gpus) {
    if (!has(node.state.gpu_uuids, uuid)) throw InputError(strf("gpus: the node has no {}", uuid));
    mark_card(state, {uuid, event.node_id, node.state.report_id, entry.at, printable(entry.reason)},
              event.node_id);
    state.gpu(uuid).mark_confirmed = true;
  }
  node.state.override = set;
}

}  // namespace

Event operators_entry(Action action, const std::string& subject, const std::string& reason,
                      const Actor& actor) {
  constexpr std::size_t kLongest = 1000;
  if (trim(reason).empty() || reason.size() > kLongest) {
    throw InputError(strf("reason: say why, in at most {} bytes", kLongest));
  }
  return {action, actor.now, subject, actor.name, std::string{trim(reason)}};
}

Transition on_event(State state, const OverrideEvent& event, const Circumstances& given) {
  const OverrideRequest& request = event.request;
  Event entry = operators_entry(request.decision ? Action::override : Action::withdraw,
                                event.node_id, request.reason, given.actor);
  if (!request.gpus.empty() && request.decision != Decision::rma)
    throw InputError("gpus: only RMA marks cards");
  NodeRecord& node = existing_node(state, event.node_id);
  if (request.report_id.value_or(event.answer.report_id) != node.state.report_id ||
      event.answer.report_id != node.state.report_id) {
    throw Conflict("report_id: the node has sent a newer report; look at that first");
  }
  if (request.sequence.value_or(node.state.sequence) != node.state.sequence)
    throw Conflict("sequence: the node has changed since; look at it again");
  entry.previous = node.state.decision;
  entry.report_id = node.state.report_id;
  if (request.decision) {
    set_override(state, node, event, *request.decision, entry);
  } else {
    withdraw_override(state, node);
  }
  ask_for_readings(node);
  settle(node);
  entry.decision = node.state.decision;
  return {std::move(state), entry, event.node_id, true};
}

Transition on_event(State state, const ClearEvent& event, const Circumstances& given) {
  Event entry = operators_entry(Action::clear, event.uuid, event.reason, given.actor);
  if (!state.gpus.contains(event.uuid)) throw NotFound("no such GPU");
  GpuRecord& gpu = state.gpu(event.uuid);
  if (!gpu.mark) throw Conflict("this GPU has no RMA to clear");
  const std::string node_id = gpu.mark->node_id;
  accept_card(gpu, entry);
  return {std::move(state), entry, node_id, true};
}

Transition on_event(State state, const DropBaselinesEvent& event, const Circumstances& given) {
  const Event entry =
      operators_entry(Action::drop_baselines, event.node_id, event.reason, given.actor);
  for (const std::string& uuid : existing_node(state, event.node_id).cards()) {
    GpuRecord& gpu = state.gpu(uuid);
    if (owns(event.node_id, gpu)) uncount_burns(state, gpu);
  }
  return {std::move(state), entry, event.node_id, true};
}

}  // namespace assay::gate
