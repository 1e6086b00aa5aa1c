#include "rules/admission.hpp"

#include "rules/foreign_checks.hpp"
#include "rules/judge.hpp"
#include "rules/rule.hpp"

namespace assay::rules {
namespace {

Finding lack(Code code, std::string detail, std::string action = "run assay onboard") {
  return about_report("evidence", unmeasured(code, std::move(detail), std::move(action)));
}

bool lacks_stand_in(const Report& report, const Policy& policy) {
  const auto is_amd = [](const GpuIdentity& gpu) { return vendor_of(gpu) == Vendor::amd; };
  // One that warns or fails speaks for itself.
  const auto stands_in = [&](const Finding& check) {
    return check.name == policy.amd_burn_check && check.status != Status::not_applicable;
  };
  return !policy.amd_burn_check.empty() && std::ranges::any_of(report.readings.gpus(), is_amd) &&
         std::ranges::none_of(foreign_checks(report), stands_in);
}

void add_missing_readings(std::vector<Finding>& findings, const Report& report,
                          const Policy& policy) {
  const auto is_required = [&](Section section) {
    return suite_numbered(report.readings.suite).has(section) &&
           (std::ranges::count(policy.require, section) > 0 ||
            (section == Section::runtime && policy.expect.container_runtime));
  };
  for (const Section section : kSections) {
    if (is_required(section) && !report.readings.has(section))
      findings.push_back(
          lack("missing_section", strf("there are no {} readings", name_of(section))));
  }
  if (policy.purchase.covers_host() && !report.readings.host && !is_required(Section::host)) {
    findings.push_back(lack("missing_section",
                            "there are no host readings to hold against the purchase specification",
                            "run assay onboard, of suite 4 or later"));
  }
  if (lacks_stand_in(report, policy)) {
    findings.push_back(lack("missing_stand_in",
                            strf("the report lacks the check '{}', which stands in for the burn",
                                 policy.amd_burn_check),
                            "run it, and join its result to the report with assay combine"));
  }
}

void add_suite_faults(std::vector<Finding>& findings, const Report& report, const Policy& policy) {
  if (const int suite = report.readings.suite; suite < policy.min_suite) {
    findings.push_back(
        about_report("suite", warn("too_old", std::to_string(suite),
                                   strf("the policy asks for suite {} or later", policy.min_suite),
                                   "upgrade assay on the node, and rerun")));
  }
  if (const auto finding = unexplained_check(report, policy)) findings.push_back(*finding);
  // The node's checks that this gate lacks count in any case, and may speak for these.
  if (policy.trust_node_checks && !foreign_checks(report).empty()) return;
  for (const auto& [name, json] : report.readings.unknown_sections) {
    findings.push_back(about_report(
        "suite", unmeasured("unknown_section", strf("this gate cannot judge the {} readings", name),
                            "upgrade the gate, or set trust_node_checks in the policy")));
  }
}

}  // namespace

std::vector<Finding> missing_evidence(const Report& report, const Policy& policy) {
  std::vector<Finding> findings;
  if (report.checks.empty()) findings.push_back(lack("no_checks", "the report has no checks"));
  if (is_spot_burn(report.readings)) {
    findings.push_back(
        lack("spot_burn", "a spot burn can find a fault, but cannot provision a node"));
  } else if (!report.readings.empty()) {
    add_missing_readings(findings, report, policy);
  } else if (!policy.trust_node_checks) {
    findings.push_back(lack("no_readings", "the report has no readings to judge",
                            "run assay onboard, or set trust_node_checks in the policy"));
  }
  if (const auto verdict = unexplained_verdict(report)) findings.push_back(*verdict);
  add_suite_faults(findings, report, policy);
  return findings;
}

std::optional<Finding> not_live(const Report& report) {
  if (report.origin == Origin::live) return std::nullopt;
  return about_report("origin", warn("not_live", std::string{name_of(report.origin)},
                                     "only a live run with no injected fault can be provisioned",
                                     "run assay onboard on the node"));
}

}  // namespace assay::rules
