#include "gate/ledger/changes.hpp"

namespace assay::gate {
namespace {

std::string checked_reason(const std::string& reason) {
  constexpr std::size_t kLongest = 1000;
  if (trim(reason).empty() || reason.size() > kLongest) {
    throw InputError(strf("reason: say why, in at most {} bytes", kLongest));
  }
  return std::string{trim(reason)};
}

// The operator accepts the card as it now is, so its old speed is forgotten too.
void accept(Loaded<GpuRecord>& gpu, Event& event, Batch& batch) {
  if (gpu.value.mark) {
    set_mark(gpu.value, std::nullopt, batch);
    gpu.value.cleared_at = event.at;
    if (!event.cleared_gpus) event.cleared_gpus.emplace();
    event.cleared_gpus->push_back(gpu.value.uuid);
  }
  gpu.value.past.clear();
  gpu.save(batch);
}

void log_event(const Event& event, const std::string& node_id, Batch& batch) {
  const std::string when = keys::by_time(event.at);
  put(batch, {keys::kAudit, when}, event);
  put(batch, {keys::history(node_id), when}, event);
}

}  // namespace

Event override_node(const Ledger& ledger, const std::string& node_id,
                    const OverrideRequest& request, const Actor& actor) {
  const std::string reason = checked_reason(request.reason);
  Event event;
  transact(*ledger.store, [&](Batch& batch) {
    Loaded<NodeState> node{*ledger.store, {keys::kNodes, node_id}};
    if (!node.exists()) throw NotFound("no such node");
    NodeState state = node.value;
    if (request.report_id.value_or(state.report_id) != state.report_id) {
      throw Conflict("report_id: the node has sent a newer report; look at that first");
    }
    if (!request.decision && !state.override)
      throw Conflict("the node has no override to withdraw");

    state.decision = request.decision.value_or(state.report_decision);
    state.override.reset();
    if (request.decision) state.override = {state.decision, reason, actor.name, actor.now};
    // Any later report carries a HOLD or RMA forward, so only a PROVISION needs guarding.
    if (request.decision == Decision::provision) state.as_of = std::max(state.as_of, actor.now);
    event = {.action = request.decision ? Action::override : Action::withdraw,
             .at = actor.now,
             .subject = node_id,
             .by = actor.name,
             .reason = reason,
             .decision = state.decision,
             .previous = node.value.decision,
             .report_id = state.report_id};
    for (const std::string& uuid : state.gpu_uuids) {
      Loaded<GpuRecord> gpu{*ledger.store, keys::gpu(uuid)};
      if (gpu.exists() && request.decision == Decision::provision) accept(gpu, event, batch);
    }
    replace_node(ledger, node, state, event, batch);
    log_event(event, node_id, batch);
  });
  return event;
}

Event clear_gpu(const Ledger& ledger, const std::string& uuid, const std::string& reason,
                const Actor& actor) {
  const Event request{Action::clear, actor.now, uuid, actor.name, checked_reason(reason)};
  Event event;
  transact(*ledger.store, [&](Batch& batch) {
    Loaded<GpuRecord> gpu{*ledger.store, keys::gpu(uuid)};
    if (!gpu.exists()) throw NotFound("no such GPU");
    if (!gpu.value.mark) throw Conflict("this GPU has no RMA to clear");
    const std::string node_id = gpu.value.mark->node_id;
    event = request;
    accept(gpu, event, batch);
    log_event(event, node_id, batch);
  });
  return event;
}

}  // namespace assay::gate
