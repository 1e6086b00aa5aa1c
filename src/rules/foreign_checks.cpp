#include "rules/foreign_checks.hpp"

#include <algorithm>

#include "base/format.hpp"
#include "rules/judge.hpp"
#include "rules/rule.hpp"

namespace assay::rules {
namespace {

// Readings carry their own time, which the gate judges.
std::optional<Finding> stale_part(const Report& part, const Report& whole, const Policy& policy) {
  if (!part.readings.empty() || !part.timestamp || !whole.timestamp) return std::nullopt;
  const double hours =
      std::chrono::duration<double, std::ratio<3600>>{*whole.timestamp - *part.timestamp}.count();
  const double limit = policy.max_report_age_hours;
  if (limit == 0 || hours <= limit) return std::nullopt;
  return about_report(
      "report_age",
      warn("too_old", strf("{:.1f} hours", hours),
           strf("a part with no readings is that much older than the rest; the limit is {:g} hours",
                limit),
           "run those checks again"));
}

}  // namespace

std::vector<Finding> foreign_checks(const Report& report) {
  std::vector<Finding> foreign;
  std::copy_if(report.checks.begin(), report.checks.end(), std::back_inserter(foreign),
               [&](const Finding& check) { return !can_judge(check.name, report.readings); });
  return foreign;
}

std::optional<Finding> unexplained_verdict(const Report& report) {
  const Status verdict = report.verdict.value_or(Status::pass);
  Status worst = report.checks.empty() ? Status::warn : Status::pass;
  for (const Finding& check : report.checks) worst = std::max(worst, check.status);
  if (!report.readings.empty() || verdict <= worst) return std::nullopt;
  return about_report("verdict", suspect("unexplained", std::string{name_of(verdict)},
                                         "the node's verdict is worse than any of its checks",
                                         "find out why on the node, and rerun"));
}

std::optional<Finding> unexplained_check(const Report& report, const Policy& policy) {
  if (report.readings.suite <= kCurrentSuite) return std::nullopt;
  // A node judges by the built-in policy, and warns of much that a site's own allows.
  static const Policy built_in = parse_policy("");
  const std::vector<Finding> ours = judge(report.readings, built_in);
  for (const Finding& check : report.checks) {
    const auto severity = policy.severity.find(check.name);
    const bool waived = severity != policy.severity.end() && severity->second == Severity::ignore;
    const auto explains = [&](const Finding& own) {
      return own.name == check.name && own.subject == check.subject && own.status >= check.status;
    };
    if (check.status < Status::warn || waived || !can_judge(check.name, report.readings) ||
        std::ranges::any_of(ours, explains)) {
      continue;
    }
    return about_report(
        "suite",
        unmeasured("unexplained_check",
                   "the node is newer, and found what this version cannot see: " + describe(check),
                   "upgrade the gate"));
  }
  return std::nullopt;
}

std::vector<Finding> lost_by_joining(const Report& part, const Report& whole,
                                     const Policy& policy) {
  std::vector<Finding> lost;
  for (Finding& check : foreign_checks(part)) {
    if (check.status < Status::warn || !can_judge(check.name, whole.readings)) continue;
    check.name = "site_" + check.name;
    lost.push_back(check);
  }
  for (const auto& finding : {unexplained_verdict(part), unexplained_check(part, policy),
                              stale_part(part, whole, policy)}) {
    if (finding) lost.push_back(*finding);
  }
  return lost;
}

}  // namespace assay::rules
