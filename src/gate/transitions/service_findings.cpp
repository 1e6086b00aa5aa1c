#include "gate/transitions/service_findings.hpp"

#include "base/format.hpp"
#include "base/text.hpp"
#include "gate/decide.hpp"
#include "gate/transitions/dating.hpp"
#include "gate/transitions/headcount.hpp"
#include "gate/transitions/memory_errors.hpp"
#include "gate/transitions/ownership.hpp"
#include "gate/transitions/trends.hpp"
#include "rules/rule.hpp"
#include "rules/watch/in_service.hpp"

namespace assay::gate {
namespace {

// The node's PROVISION is for the cards that it was onboarded with.
void add_changed_cards(std::vector<Finding>& findings, const NodeRecord& node, const Report& report,
                       const HealthReadings& health) {
  const Headcount headcount{report, node.state};
  if (health.gpu_count.known() && headcount.seen < headcount.earlier)
    findings.push_back(hold_for_fewer(headcount.seen, headcount.earlier));
  // A report of another validator names no cards.
  if (node.cards().empty()) return;
  for (const GpuIdentity& gpu : headcount.gpus) {
    if (!gpu.uuid.known() || has(node.cards(), *gpu.uuid)) continue;
    const auto outcome =
        rules::warn("new_card", *gpu.uuid, "this card was not in the node when it was onboarded",
                    "run assay onboard");
    findings.emplace_back(rules::about(gpu, outcome).finding).name = kUntestedCard;
  }
}

// Only under a job, as some cards narrow their link at rest.
void add_narrowed_links(std::vector<Finding>& findings, State& state, const std::string& node_id,
                        const HealthReadings& health) {
  for (const GpuHealth& gpu : health.gpus) {
    if (!gpu.identity.uuid.known() || gpu.compute_processes.value_or(0) == 0) continue;
    const auto& link = state.gpu(*gpu.identity.uuid).link;
    const int width = gpu.sensors.pcie_width.value_or(0);
    if (!link || link->node_id != node_id || !gpu.identity.bus_id.is(link->bus_id) || width <= 0 ||
        width >= link->width)
      continue;
    const auto outcome = rules::warn("narrowed_in_service", strf("x{}", width),
                                     strf("it was burned at x{}", link->width), rules::kReseatGpu);
    findings.emplace_back(rules::about(gpu.identity, outcome).finding).name = "pcie_link";
  }
}

rules::Baselines follow_memory_errors(State& state, const Report& report,
                                      const HealthReadings& health, Timestamp as_of) {
  rules::Baselines baselines;
  for (const GpuHealth& gpu : health.gpus) {
    if (!gpu.identity.uuid.known()) continue;
    GpuRecord& record = state.gpu(*gpu.identity.uuid);
    if (!owns(report.node_id, record)) continue;
    baselines[record.uuid].error_was_repaired = follows_repair(record, gpu, report);
    // Only the first heartbeat to show the error is kept as its evidence.
    const std::optional<PastError> before = record.uncorrectable;
    note_memory_errors(record, gpu, report, as_of);
    if (before && record.uncorrectable && before->boot_id == record.uncorrectable->boot_id) {
      record.uncorrectable->report_id = before->report_id;
      record.uncorrectable->at = before->at;
    }
  }
  return baselines;
}

// The sum so far. A full list forgets its oldest message.
std::uint64_t tally(ServiceMemory& service, const std::string& long_key, std::uint64_t count) {
  constexpr std::size_t kMostTallies = 64;
  constexpr std::size_t kLongestKey = 96;
  constexpr std::uint64_t kMostCounted = 1'000'000'000;
  const std::string key = printable(long_key.substr(0, kLongestKey));
  auto& tallies = service.tallies;
  auto found = std::ranges::find(tallies, key, &LogTally::key);
  if (found == tallies.end()) {
    if (tallies.size() >= kMostTallies) tallies.erase(tallies.begin());
    found = tallies.insert(tallies.end(), {key});
  }
  return found->count = std::min(found->count + std::min(count, kMostCounted), kMostCounted);
}

}  // namespace

void remember_gpus(ServiceMemory& service, const Readings& readings) {
  std::vector<GpuIdentity> gpus;
  for (const GpuIdentity& gpu : readings.gpus()) {
    if (!gpu.uuid.known() || !is_id(gpu.bus_id.value_or(""))) continue;
    gpus.push_back(
        {.index = gpu.index, .uuid = gpu.uuid, .bus_id = gpu.bus_id, .vendor = gpu.vendor});
  }
  if (!gpus.empty()) service.gpus = std::move(gpus);
}

std::optional<int> count_devices(const Readings& readings) {
  const auto& host = readings.host;
  if (!host || !host->devices.known() || !host->system.known()) return std::nullopt;
  const std::vector<HostDevice>& devices = *host->devices;
  if (!host->system->is_virtual) return static_cast<int>(devices.size());
  int adapters = 0;
  for (const HostDevice& device : devices) {
    if (!device.is_fabric) return std::nullopt;  // an older node does not say
    if (*device.is_fabric) ++adapters;
  }
  return adapters;
}

std::optional<Finding> missing_devices(const NodeRecord& node, const Readings& readings) {
  const int earlier = node.memory.most_devices.value_or(0);
  const int devices = count_devices(readings).value_or(earlier);
  if (devices >= earlier) return std::nullopt;
  return hold_for_fewer_devices(devices, earlier);
}

Report as_report(const HeartbeatEvent& event, const NodeRecord& node) {
  const Heartbeat& heartbeat = *event.heartbeat;
  Report report{.report_id = event.evidence_id,
                .node_id = heartbeat.node_id,
                .boot_id = heartbeat.boot_id,
                .timestamp = heartbeat.timestamp,
                .source = "heartbeat",
                .readings = heartbeat.readings.value_or(Readings{.suite = heartbeat.suite})};
  auto& health = report.readings.health;
  if (!health) {
    health = HealthReadings{.measured_at = heartbeat.timestamp};
    // An event from before the last onboarding may be of a card that has since been replaced.
    const bool may_be_of_others =
        heartbeat.timestamp < node.state.as_of && node.state.boot_id != heartbeat.boot_id;
    if (node.memory.service && !may_be_of_others) {
      for (const GpuIdentity& gpu : node.memory.service->gpus)
        health->gpus.push_back({.identity = gpu});
    }
  }
  if (heartbeat.events) health->kernel_log = *heartbeat.events;
  return report;
}

std::vector<Finding> states_in(State& state, const NodeRecord& node, const Report& report,
                               const rules::Policy& policy, bool is_newest, Timestamp now) {
  const HealthReadings& health = rules::present(report.readings.health);
  // One that waited on the node's disk may be from before the latest onboarding, and its repairs.
  const Timestamp as_of = date_of(report, now);
  const bool is_current = is_newest && as_of >= node.state.as_of;
  std::vector<Finding> findings = rules::judge_in_service(
      report.readings, policy,
      is_current ? follow_memory_errors(state, report, health, as_of) : rules::Baselines{});
  if (!node.has_report() || !is_newest) return findings;
  add_changed_cards(findings, node, report, health);
  add_narrowed_links(findings, state, report.node_id, health);
  if (const auto missing = missing_devices(node, report.readings)) findings.push_back(*missing);
  return findings;
}

std::vector<Finding> events_in(const Heartbeat& heartbeat, const Report& report,
                               const rules::Policy& policy, ServiceMemory& service, Timestamp now) {
  if (!heartbeat.events) return {};
  // The rules' counts are for a log of hours, and a few corrected errors in months are no fault.
  const std::string span = strf("{} {}", heartbeat.boot_id, day_of(now));
  if (std::exchange(service.tallied_span, span) != span) service.tallies.clear();
  KernelLog log = *heartbeat.events;
  for (KernelEvent& event : log.events) {
    const std::uint64_t earlier = event.count;
    event.count = tally(service,
                        strf("{} {} {} {} {}", name_of(event.kind), event.code, event.bus_id,
                             event.fatal.value_or(false), event.fault.value_or("")),
                        event.count);
    event.lines += event.count - std::min(earlier, event.count);
  }
  for (HostEvent& event : list_in(log.host_events))
    event.count = tally(service, strf("{} {}", event.fault, event.part), event.count);
  return rules::judge_events(log, report.readings.gpus(), policy);
}

}  // namespace assay::gate
