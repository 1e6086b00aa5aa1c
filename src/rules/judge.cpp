#include "rules/judge.hpp"

#include <algorithm>
#include <set>

#include "rules/amd/amd_burn.hpp"
#include "rules/rule_lists.hpp"

namespace assay::rules {
namespace {

bool applies(const Rule& rule, const Readings& readings) {
  // Where there was nothing that could be burned, one check says so for all.
  if (rule.section == Section::burn && rule.vendor != Vendor::amd && has_only_amd_gpus(readings))
    return false;
  const bool is_spot = readings.burn && readings.burn->is_spot();
  return readings.has(rule.section) &&
         !(is_spot && std::ranges::count(rule.tags, Tag::whole_burn) > 0);
}

void waive_finding(Finding& finding, std::string_view by) {
  finding.status = Status::not_applicable;
  finding.unmeasured = false;
  finding.detail = strf("waived by {}: {}", by, finding.detail);
  finding.action.clear();
}

void apply_severity(Outcome& outcome, Severity severity) {
  Finding& finding = outcome.finding;
  if (finding.status < Status::warn) return;
  if (severity == Severity::ignore) {
    waive_finding(finding, "the policy");
  } else {
    const bool fails = severity == Severity::fail && !outcome.inconclusive;
    finding.status = fails ? Status::fail : Status::warn;
  }
}

// A waiver never covers a FAIL, and a reading that went wrong may hide one.
bool may_hide_failure(const Finding& finding, const Policy& policy) {
  if (!finding.unmeasured || finding.code == name_of(Cause::unsupported)) return false;
  const auto severity = policy.severity.find(finding.name);
  if (severity != policy.severity.end()) return severity->second == Severity::fail;
  return std::ranges::any_of(all_rules(), [&](const Rule& rule) {
    return rule.name == finding.name && !rule.fails.empty();
  });
}

// The rules skip such a GPU, so no policy can waive this.
void add_unknown_vendors(const Readings& readings, std::vector<Finding>& findings) {
  std::set<int> named;
  const auto look_in = [&](const auto& section) {
    if (!section) return;
    for (const auto& gpu : section->gpus) {
      if (vendor_of(gpu.identity) != Vendor::other || !named.insert(gpu.identity.index).second)
        continue;
      const Outcome outcome = unmeasured(
          "unknown_vendor", "this version has no rules for its vendor", "upgrade the gate");
      findings.emplace_back(about(gpu.identity, outcome).finding).name = "suite";
    }
  };
  look_in(readings.health);
  look_in(readings.burn);
}

}  // namespace

std::vector<Finding> judge(const Readings& readings, const Policy& policy,
                           const Baselines& baselines) {
  std::vector<Finding> findings;
  for (const Rule& rule : all_rules()) {
    if (!applies(rule, readings)) continue;
    const auto severity = policy.severity.find(rule.name);
    for (Outcome& outcome : run(rule, {readings, policy, baselines})) {
      outcome.finding.name = rule.name;
      if (severity != policy.severity.end()) apply_severity(outcome, severity->second);
      if (outcome.finding.status == Status::warn && has(policy.waived, rule.name) &&
          !may_hide_failure(outcome.finding, policy))
        waive_finding(outcome.finding, "an operator");
      findings.push_back(std::move(outcome.finding));
    }
  }
  add_unknown_vendors(readings, findings);
  return findings;
}

bool can_judge(std::string_view check, const Readings& readings) {
  return std::any_of(all_rules().begin(), all_rules().end(), [&](const Rule& rule) {
    return rule.name == check && applies(rule, readings);
  });
}

bool has_tag(std::string_view check, Tag tag) {
  return std::ranges::any_of(all_rules(), [&](const Rule& rule) {
    return rule.name == check && std::ranges::count(rule.tags, tag) > 0;
  });
}

std::vector<std::string> check_names() {
  std::vector<std::string> names;
  for (const Rule& rule : all_rules()) {
    if (std::find(names.begin(), names.end(), rule.name) == names.end()) {
      names.emplace_back(rule.name);
    }
  }
  return names;
}

}  // namespace assay::rules
