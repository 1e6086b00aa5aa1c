#include "gate/transitions/cases.hpp"

#include "base/error.hpp"
#include "base/format.hpp"
#include "base/text.hpp"
#include "gate/transitions/events.hpp"
#include "gate/transitions/holds.hpp"
#include "gate/transitions/ownership.hpp"

namespace assay::gate {
namespace {

void close_case(RmaCase& rma, Timestamp now) {
  rma.status = CaseStatus::closed;
  if (!rma.closed_at) rma.closed_at = now;
}

RmaCase case_for(const State& state, const RmaMark& mark) {
  RmaCase rma{.uuid = mark.uuid,
              .node_id = mark.node_id,
              .reason = mark.reason,
              .report_id = mark.report_id,
              .opened_at = mark.at};
  const auto found = state.nodes.find(mark.node_id);
  if (found == state.nodes.end()) return rma;
  const NodeRecord& node = found->second;
  std::vector<Slot> slots = items_of(node.memory.slots);
  for (const CardFigures& card : node.inventory.value_or(Inventory{}).gpus)
    slots.push_back({card.slot, card.uuid, card.serial, card.model});
  rma.model = node.state.model;
  rma.lot = node.state.label("lot");
  if (const auto slot = std::ranges::find(slots, mark.uuid, &Slot::uuid); slot != slots.end()) {
    rma.serial = slot->serial;
    rma.model = slot->model;
    rma.slot = slot->slot;
  }
  return rma;
}

void follow_mark(const State& state, GpuRecord& gpu, Timestamp now) {
  constexpr std::size_t kMostCases = 8;
  if (!gpu.mark && !gpu.cases) return;
  std::vector<RmaCase>& cases = list_in(gpu.cases);
  if (!gpu.mark) {
    if (cases.empty() || cases.back().status != CaseStatus::open) return;
    cases.back().cleared = true;
    close_case(cases.back(), now);
  } else if (cases.empty() || cases.back().opened_at != gpu.mark->at) {
    if (!cases.empty()) close_case(cases.back(), now);
    if (cases.size() >= kMostCases) cases.erase(cases.begin());
    cases.push_back(case_for(state, *gpu.mark));
  } else if (RmaCase& last = cases.back(); last.cleared) {  // an override has been withdrawn
    last.cleared = false;
    last.status = CaseStatus::open;
    last.closed_at.reset();
  }
}

void mark_by_operator(State& state, GpuRecord& gpu, const Event& entry) {
  if (entry.reason.empty()) throw InputError("reason: this card is not marked, so say why");
  if (items_of(gpu.owners).empty()) throw Conflict("no node has this card");
  const NodeState& node = state.nodes.at(items_of(gpu.owners).back()).state;
  mark_card(state, {gpu.uuid, node.node_id, node.report_id, entry.at, entry.reason}, "");
  gpu.mark_confirmed = true;
}

}  // namespace

void follow_marks(State& state, Timestamp now) {
  for (auto& [uuid, gpu] : state.gpus) follow_mark(state, gpu, now);
}

Transition on_event(State state, const CaseEvent& event, const Circumstances& given) {
  const CaseChange& change = event.change;
  const Timestamp now = given.actor.now;
  if (change.status == CaseStatus::replaced)
    throw InputError("status: a replacement is noticed when its node is onboarded");
  if (change.ticket) check_id("ticket", *change.ticket);
  if (!state.gpus.contains(event.uuid)) throw NotFound("no such GPU");
  GpuRecord& gpu = state.gpu(event.uuid);
  Event entry{Action::rma, now, event.uuid, given.actor.name,
              short_reason(std::string{trim(change.reason.value_or(""))})};
  if (change.status == CaseStatus::open && !gpu.mark) mark_by_operator(state, gpu, entry);
  follow_mark(state, gpu, now);
  if (items_of(gpu.cases).empty()) throw Conflict("this card has no case");

  RmaCase& rma = list_in(gpu.cases).back();
  if (rma.status == CaseStatus::closed) throw Conflict("this card's case is closed");
  if (change.ticket) rma.ticket = *change.ticket;
  if (change.status == CaseStatus::shipped && !rma.shipped_at) rma.shipped_at = now;
  if (change.status == CaseStatus::closed) close_case(rma, now);
  rma.status = std::max(rma.status, change.status);
  entry.reason = strf("the case of {} is {}{}{}", rma.serial.empty() ? rma.uuid : rma.serial,
                      name_of(change.status), rma.ticket.empty() ? "" : ", as " + rma.ticket,
                      entry.reason.empty() ? "" : ": " + entry.reason);
  const std::string node_id = rma.node_id;
  return {std::move(state), entry, node_id, true};
}

}  // namespace assay::gate
