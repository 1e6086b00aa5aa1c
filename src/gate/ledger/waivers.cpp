#include "gate/ledger/waivers.hpp"

#include "base/error.hpp"
#include "base/text.hpp"
#include "gate/ledger/records.hpp"
#include "gate/ledger/rejudge.hpp"
#include "platform/host.hpp"
#include "rules/judge.hpp"

namespace assay::gate {
namespace {

void check_waiver(const WaiverRequest& request, Timestamp now) {
  if (!has(rules::check_names(), request.check))
    throw InputError(unknown_word("check", request.check, rules::check_names()));
  if (rules::has_tag(request.check, rules::Tag::wrong_result))
    throw InputError("check: a wrong result cannot be waived");
  if (request.until <= now) throw InputError("until: that time has passed");
  rules::NodePattern{request.nodes}.matches("");
}

void audit_waiver(const Waiver& waiver, const std::string& what, const Actor& actor, Batch& batch) {
  put(batch, {keys::kAudit, keys::by_time(actor.now)},
      Event{Action::waive, actor.now, waiver.id, actor.name,
            strf("{} on {}, {}", waiver.check, waiver.nodes, what)});
}

// Where a sweep ran out of time.
struct WaiverPlace {
  bool ended = false;
  std::string after;  // a node
  ASSAY_FIELDS(ended, after)
};

struct OutOfTime {};

// The waiver is stored first, so that a report which arrives meanwhile is judged with it. One that
// is over leaves the list that every report reads.
Waiver apply_waiver(const Ledger& ledger, Waiver waiver, const Actor& actor,
                    const std::function<bool()>& must_stop = {}) {
  Store& store = *ledger.store;
  const rules::NodePattern pattern{waiver.nodes};
  const Key place_key{keys::kWaiverPlaces, waiver.id};
  const WaiverPlace place = Loaded<WaiverPlace>{store, place_key}.value;
  const auto visit = [&](const Item& node) {
    try {
      if (pattern.matches(node.key.name)) rejudge_node(ledger, node.key.name, actor);
    } catch (const NotFound&) {
      return;  // it has left the roster meanwhile
    }
    if (!must_stop || !must_stop()) return;
    transact(store, [&](Batch& batch) {
      batch.writes[place_key] = {encode(WaiverPlace{waiver.ended, node.key.name})};
    });
    throw OutOfTime{};
  };
  for_each_item(store, keys::kNodes, visit, place.ended == waiver.ended ? place.after : "");
  waiver.applied = true;
  transact(store, [&](Batch& batch) {
    const Loaded<Waiver> stored{store, {keys::kWaivers, waiver.id}};
    if (!stored.exists() || stored.value.ended != waiver.ended) return;
    batch.writes[place_key] = {};
    if (waiver.ended) {
      batch.writes[stored.key] = {};
    } else {
      put(batch, stored.key, waiver, stored.version);
    }
  });
  return waiver;
}

Waiver mark_as_ended(Store& store, const std::string& id, const std::string& reason,
                     const Actor& actor) {
  const std::string why = operators_entry(Action::waive, id, reason, actor).reason;
  Waiver waiver;
  transact(store, [&](Batch& batch) {
    const Loaded<Waiver> stored{store, {keys::kWaivers, id}};
    if (!stored.exists()) throw NotFound("no such waiver");
    waiver = stored.value;
    if (std::exchange(waiver.ended, true)) return;
    waiver.applied = false;
    put(batch, stored.key, waiver, stored.version);
    audit_waiver(waiver, "has ended: " + why, actor, batch);
  });
  return waiver;
}

}  // namespace

Waiver grant_waiver(const Ledger& ledger, const WaiverRequest& request, const Actor& actor) {
  constexpr std::size_t kIdDigits = 8;
  check_waiver(request, actor.now);
  const Waiver waiver{random_uuid().substr(0, kIdDigits),
                      request.check,
                      request.nodes,
                      operators_entry(Action::waive, "", request.reason, actor).reason,
                      request.until,
                      actor.name,
                      actor.now};
  transact(*ledger.store, [&](Batch& batch) {
    put(batch, {keys::kWaivers, waiver.id}, waiver);
    audit_waiver(waiver, strf("until {}: {}", format_timestamp(waiver.until), waiver.reason), actor,
                 batch);
  });
  return apply_waiver(ledger, waiver, actor);
}

Waiver end_waiver(const Ledger& ledger, const std::string& id, const std::string& reason,
                  const Actor& actor) {
  return apply_waiver(ledger, mark_as_ended(*ledger.store, id, reason, actor), actor);
}

void settle_waivers(const Ledger& ledger, Timestamp now, const std::function<bool()>& must_stop) {
  const Actor gate{"gate", now};
  const auto settle_one = [&](const Item& item) {
    auto waiver = decode<Waiver>(item);
    try {
      if (waiver.until <= now)
        waiver = mark_as_ended(*ledger.store, waiver.id, "its date has come", gate);
    } catch (const NotFound&) {
      return;  // another gate was quicker
    }
    if (!waiver.applied) apply_waiver(ledger, waiver, gate, must_stop);
  };
  try {
    for_each_item(*ledger.store, keys::kWaivers, settle_one);
  } catch (const OutOfTime&) {
    return;
  }
}

std::vector<Waiver> waivers_for(Store& store, const std::string& node_id, Timestamp now) {
  std::vector<Waiver> waivers;
  for_each_item(store, keys::kWaivers, [&](const Item& item) {
    auto waiver = decode<Waiver>(item);
    if (!waiver.ended && waiver.until > now && rules::NodePattern{waiver.nodes}.matches(node_id))
      waivers.push_back(std::move(waiver));
  });
  return waivers;
}

std::optional<rules::Policy> with_waivers(Store& store, const rules::Policy& policy,
                                          const std::string& node_id, Timestamp now) {
  const std::vector<Waiver> waivers = waivers_for(store, node_id, now);
  if (waivers.empty()) return std::nullopt;
  rules::Policy lenient = policy;
  for (const Waiver& waiver : waivers) lenient.waive(waiver.check);
  return lenient;
}

}  // namespace assay::gate
