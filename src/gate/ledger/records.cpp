#include "gate/ledger/records.hpp"

#include <algorithm>
#include <atomic>
#include <functional>

#include "base/format.hpp"
#include "base/text.hpp"
#include "gate/decide.hpp"
#include "platform/clock.hpp"
#include "platform/host.hpp"

namespace assay::gate {

std::string keys::by_time(Timestamp time) {
  static std::atomic<std::uint32_t> sequence;  // orders what one gate does within a millisecond
  return strf("{}-{:08x}-{:08x}", format_timestamp(time), sequence++, random_bits() >> 32);
}

void transact(Store& store, const std::function<void(Batch&)>& prepare) {
  constexpr Seconds kPatience{15};
  const Instant deadline = now() + kPatience;
  for (int attempt = 0; now() < deadline; ++attempt) {
    Batch batch;
    prepare(batch);
    if ((batch.writes.empty() && batch.additions.empty()) || store.commit(batch)) return;
    const double random_share = static_cast<double>(random_bits() % 1000) / 1000;
    pause_for(Seconds{0.002 * (1 << std::min(attempt, 7)) * random_share});
  }
  throw StoreError("too many writers are changing the same node at once");
}

void transact_on_current_report(Store& store, const std::string& node_id,
                                const std::function<void(const NodeState&, Batch&)>& prepare) {
  transact(store, [&](Batch& batch) {
    const Loaded<NodeState> node{store, keys::node(node_id)};
    if (!node.exists()) throw NotFound("no such node");
    try {
      prepare(node.value, batch);
    } catch (const Conflict&) {
      if (Loaded<NodeState>{store, node.key}.version == node.version) throw;
    }
    // This refuses the commit if the node has changed since it was read above.
    batch.writes.try_emplace(node.key, Write{encode(node.value)}).first->second.expected =
        node.version;
  });
}

FleetAuditEntry::FleetAuditEntry(Store& store, Action action, const Actor& actor,
                                 std::optional<std::string> policy_sha256)
    : store_(&store),
      key_{keys::kAudit, keys::by_time(actor.now)},
      entry_{.action = action,
             .at = actor.now,
             .subject = "fleet",
             .by = actor.name,
             .policy_sha256 = std::move(policy_sha256)} {
  finish("started, and has not finished");
}

void FleetAuditEntry::finish(const std::string& result) const {
  Event entry = entry_;
  entry.reason = result;
  transact(*store_, [&](Batch& batch) { put(batch, key_, entry); });
}

void for_each_item(Store& store, const std::string& group,
                   const std::function<void(const Item&)>& visit, const std::string& after) {
  for (Range range{.group = group, .after = after, .limit = 500};;) {
    const std::vector<Item> items = store.list(range);
    for (const Item& item : items) visit(item);
    if (std::ssize(items) < range.limit) return;
    range.after = items.back().key.name;
  }
}

void for_each_report(Store& store, const std::string& node_id,
                     const std::function<void(const std::string&)>& visit) {
  for_each_item(store, keys::history(node_id), [&](const Item& item) {
    const auto event = decode<Event>(item);
    if (event.action == Action::report && event.report_id) visit(*event.report_id);
  });
}

std::optional<std::string> stored_report(Store& store, const std::string& report_id) {
  const Loaded<Receipt> receipt{store, keys::receipt(report_id)};
  const auto answer = store.get(keys::answer(report_id));
  const auto body = store.get(keys::body(report_id));
  if (!receipt.exists() || !answer || !body) return std::nullopt;
  JsonObjectWriter object = members_of(receipt.value);
  object.put("answer", RawJson{std::string{trim(answer->value)}});
  if (const auto again = store.get(keys::rejudged(report_id)))
    object.put("rejudged", RawJson{again->value});
  return object.put("report", RawJson{json_minified(body->value)}).text();
}

void put_report(Batch& batch, const Receipt& receipt, std::string body, std::string answer) {
  put(batch, keys::receipt(receipt.report_id), receipt, kAbsent);
  batch.writes[keys::body(receipt.report_id)] = {std::move(body)};
  batch.writes[keys::answer(receipt.report_id)] = {std::move(answer)};
}

Answer latest_answer(Store& store, const std::string& report_id) {
  if (report_id.empty()) return {};
  const auto again = store.get(keys::rejudged(report_id));
  Answer answer = again ? decode<Answer>(*again) : first_answer(store, report_id);
  drop_node_holds(answer);
  return answer;
}

Answer first_answer(Store& store, const std::string& report_id) {
  auto answer = from_json<Answer>(required_text(store, keys::answer(report_id)));
  // Release 0.1.0 gave the UUID of a marked card that has left its node only as the value.
  for (Finding& finding : answer.findings) {
    if (finding.name == "rma_history" && finding.subject == Subject::node() &&
        finding.subject.uuid.empty()) {
      finding.subject.uuid = finding.value;
    }
  }
  return answer;
}

std::string required_text(Store& store, const Key& key) {
  auto item = store.get(key);
  if (!item) throw StoreError(strf("the item {} {} is missing", key.group, key.name));
  return std::move(item->value);
}

}  // namespace assay::gate
