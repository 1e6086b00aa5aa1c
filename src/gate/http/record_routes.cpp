#include <algorithm>

#include "base/format.hpp"
#include "gate/http/routes.hpp"
#include "gate/ledger/loaded_state.hpp"
#include "gate/ledger/waivers.hpp"
#include "gate/transitions/holds.hpp"
#include "schema/json_codec.hpp"

namespace assay::gate {
namespace {

template <class T>
T existing(const Call& call, const Key& key, const char* kind) {
  Loaded<T> loaded{call.store(), key};
  if (!loaded.exists()) throw NotFound(strf("no such {}", kind));
  return std::move(loaded.value);
}

Response reply(const JsonObjectWriter& object) { return {200, object.text() + '\n'}; }

Response part_of_run(const Call& call, const char* part) {
  auto item = call.store().get(keys::fabric_run(call.id, part));
  if (!item) throw NotFound("no such fabric run");
  return {200, std::move(item->value)};
}

struct FleetCounts {
  Counts nodes;
  Counts causes;
  std::int64_t marks = 0;
};

FleetCounts counts_for(const Call& call) {
  Store& store = call.store();
  if (!call.limit) {
    return {store.counts(keys::kNodes), store.counts(keys::kCauses),
            store.counts(keys::kMarks)["gpus"]};
  }
  FleetCounts counts;
  for_each_item(store, keys::kNodes, [&](const Item& item) {
    if (!call.sees(item.key.name)) return;
    const auto node = decode<NodeState>(item);
    ++counts.nodes[std::string{name_of(node.decision)}];
    for (const std::string& cause : causes_of(node)) ++counts.causes[cause];
  });
  for_each_item(store, keys::kMarks, [&](const Item& item) {
    if (call.sees(decode<RmaMark>(item).node_id)) ++counts.marks;
  });
  return counts;
}

struct CauseCount {
  std::string name;
  std::int64_t nodes = 0;
  ASSAY_FIELDS(name, nodes)
};

struct CardWork {
  std::string uuid;
  VerifiedWork work;
  ASSAY_FIELDS(uuid, work)
};

using rules::Cohort;
using rules::Distribution;
using rules::GpuRates;

Cohort describe_cohort(const std::string& name, const Histograms& histograms) {
  Cohort cohort{name};
  for (std::size_t i = 0; i < histograms.size(); ++i) {
    const rules::Spread spread = rules::spread_of(histograms.at(i));
    const rules::Measure& measure = rules::kMeasures.at(i);
    Distribution distribution{std::string{measure.name}, std::string{measure.unit}, spread.gpus,
                              spread.median, spread.deviation};
    for (const auto& [bucket, gpus] : histograms.at(i)) {
      distribution.buckets.push_back({rules::rate_of(bucket), static_cast<std::uint64_t>(gpus)});
    }
    cohort.distributions.push_back(distribution);
  }
  return cohort;
}

}  // namespace

Response get_summary(const Call& call) {
  constexpr std::size_t kCausesShown = 20;
  auto [nodes, by_cause, marks] = counts_for(call);
  JsonObjectWriter decisions;
  for (const std::string_view decision : enum_names(Decision{})) {
    write_member(decisions, decision, nodes[std::string{decision}]);
  }
  std::vector<CauseCount> causes;
  for (const auto& [name, count] : by_cause) causes.push_back({name, count});
  std::stable_sort(causes.begin(), causes.end(),
                   [](const auto& a, const auto& b) { return a.nodes > b.nodes; });
  causes.resize(std::min(causes.size(), kCausesShown));

  JsonObjectWriter summary;
  summary.put("nodes", decisions);
  write_member(summary, "causes", causes);
  write_member(summary, "marked_gpus", marks);
  write_member(summary, "policy_sha256", call.ledger.policy_sha256);
  write_member(summary, "role", call.role);
  if (call.limit) write_member(summary, "limited", true);
  return reply(summary);
}

Response get_node(const Call& call) {
  const auto node = existing<NodeState>(call, keys::node(call.id), "node");
  const Answer answer = latest_answer(call.store(), node.report_id);
  std::vector<RmaMark> marks;
  for (const std::string& uuid : node.gpu_uuids) {
    if (const Loaded<RmaMark> mark{call.store(), {keys::kMarks, uuid}}; mark.exists())
      marks.push_back(mark.value);
  }
  JsonObjectWriter object = members_of(node);
  write_member(object, "marks", marks);
  if (node.watched) {
    write_member(object, "heard_at",
                 Loaded<Pulse>{call.store(), keys::pulse(call.id)}.value.heard_at);
  }
  // A waiver's pattern tells of other nodes.
  std::vector<Waiver> waivers = waivers_for(call.store(), call.id, call.actor.now);
  for (Waiver& waiver : waivers) waiver.nodes = call.limit ? call.id : waiver.nodes;
  write_member(object, "waivers", waivers);
  write_member(object, "policy_sha256", answer.policy_sha256);
  write_member(object, "reasons", answer.reasons);
  write_member(object, "findings", answer.findings);
  return reply(object);
}

Response get_wear(const Call& call) {
  const LoadedState loaded{call.store(), {.nodes = {call.id}}};
  const auto node = loaded.state().nodes.find(call.id);
  if (node == loaded.state().nodes.end()) throw NotFound("no such node");
  std::vector<CardWork> cards;
  std::vector<ErrorCounter> counters =
      node->second.memory.service.value_or(ServiceMemory{}).counters;
  for (const std::string& uuid : node->second.state.gpu_uuids) {
    const auto gpu = loaded.state().gpus.find(uuid);
    if (gpu == loaded.state().gpus.end()) continue;
    cards.push_back({uuid, gpu->second.work.value_or(VerifiedWork{})});
    std::ranges::copy(items_of(gpu->second.counters), std::back_inserter(counters));
  }
  std::erase_if(counters, [](const ErrorCounter& counter) { return counter.total == 0; });
  JsonObjectWriter wear;
  write_member(wear, "gpus", cards);
  write_member(wear, "counters", counters);
  return reply(wear);
}

Response get_report(const Call& call) {
  auto report = stored_report(call.store(), call.id);
  if (!report) throw NotFound("no such report");
  return {200, std::move(*report) + '\n'};
}

Response get_baselines(const Call& call) {
  const auto body = call.store().get(keys::body(call.id));
  if (!body) throw NotFound("no such report");
  const Readings readings = parse_report(body->value).readings;
  const BurnReadings burn = readings.burn.value_or(BurnReadings{});
  std::vector<GpuRates> gpus;
  std::vector<Cohort> cohorts;
  for (const GpuBurn& gpu : burn.gpus) {
    const auto rates = rules::rates_of(gpu, readings);
    if (!rates) continue;
    gpus.push_back({gpu.identity.index, *gpu.identity.uuid, *rates});
    if (!call.limit && std::none_of(cohorts.begin(), cohorts.end(), [&](const Cohort& each) {
          return each.name == rates->cohort;
        })) {
      cohorts.push_back(describe_cohort(rates->cohort, load_cohort(call.store(), rates->cohort)));
    }
  }
  JsonObjectWriter baselines;
  write_member(baselines, "gpus", gpus);
  write_member(baselines, "cohorts", cohorts);
  return reply(baselines);
}

Response get_fabric_run(const Call& call) { return part_of_run(call, "result"); }

Response get_fabric_readings(const Call& call) { return part_of_run(call, "readings"); }

Response get_gpu(const Call& call) {
  return reply(members_of(existing<GpuRecord>(call, keys::gpu(call.id), "GPU")));
}

Response get_policy(const Call& call) {
  return reply(members_of(existing<StoredPolicy>(call, {keys::kPolicies, call.id}, "policy")));
}

}  // namespace assay::gate
