// A node is put on the roster, or taken off it.

#include "base/format.hpp"
#include "gate/decide.hpp"
#include "gate/transitions/assets.hpp"
#include "gate/transitions/events.hpp"
#include "gate/transitions/holds.hpp"
#include "schema/json_codec.hpp"

namespace assay::gate {

Transition on_event(State state, const RosterEvent& event, const Circumstances& given) {
  const std::string& node_id = event.entry->node_id;
  Event entry{Action::roster, given.actor.now, node_id, given.actor.name, "it is on the roster"};
  if (state.nodes.contains(node_id)) entry.previous = state.nodes.at(node_id).state.decision;
  NodeRecord& node = known_node(state, node_id);
  if (node.state.order && to_json(*node.state.order) == to_json(*event.entry))
    return {std::move(state)};
  if (node.state.order) entry.reason = "its row of the roster has changed";
  if (!node.has_report() && !node.pulse) {
    take_summary(node, {.reason = "it is on the roster, and has not reported. Next: check that it "
                                  "boots, and run assay onboard",
                        .causes = {kAbsentNode}});
  }
  node.state.order = *event.entry;
  node.memory.accepted_serials.reset();
  check_order(node);
  for (auto& [uuid, gpu] : state.gpus) {
    if (!gpu.cases) continue;
    for (RmaCase& rma : *gpu.cases) {
      if (rma.node_id == node_id) rma.lot = node.state.label("lot");
    }
  }
  settle(node);
  entry.decision = node.state.decision;
  return {std::move(state), entry, node_id};
}

Transition on_event(State state, const UnlistEvent& event, const Circumstances& given) {
  Event entry = operators_entry(Action::roster, event.node_id, event.reason, given.actor);
  const auto found = state.nodes.find(event.node_id);
  if (found == state.nodes.end()) throw NotFound("no such node");
  NodeRecord& node = found->second;
  if (!node.state.order) throw Conflict("the node is not on the roster");
  entry.reason = "taken off the roster: " + entry.reason;
  if (!node.has_report() && !node.pulse && !node.state.holds) {
    state.nodes.erase(found);
    return {std::move(state), entry, "", true};
  }
  entry.previous = node.state.decision;
  node.state.order.reset();
  check_order(node);
  settle(node);
  entry.decision = node.state.decision;
  return {std::move(state), entry, event.node_id, true};
}

}  // namespace assay::gate
