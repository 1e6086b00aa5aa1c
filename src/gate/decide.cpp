#include "gate/decide.hpp"

#include <algorithm>

#include "base/format.hpp"
#include "base/text.hpp"
#include "rules/admission.hpp"
#include "rules/foreign_checks.hpp"
#include "rules/judge.hpp"
#include "rules/rule.hpp"

namespace assay::gate {
namespace {

using rules::Policy;
using Hours = std::chrono::duration<double, std::chrono::hours::period>;

Finding named(const char* name, Subject subject, rules::Outcome outcome) {
  outcome.finding.name = name;
  outcome.finding.subject = std::move(subject);
  return std::move(outcome.finding);
}

std::optional<Finding> not_current(const Report& report, const Policy& policy, Timestamp now) {
  const Hours limit{policy.max_report_age_hours};
  // A section has its own time, so that combining cannot make an old burn look fresh.
  std::vector<Timestamp> times;
  if (report.timestamp) times.push_back(*report.timestamp);
  for (const Section section : kSections) {
    if (const auto time = report.readings.measured_at(section)) times.push_back(*time);
  }
  if (limit == Hours::zero() || times.empty()) return std::nullopt;
  const auto [oldest, newest] = std::ranges::minmax(times);
  if (const Hours age = now - oldest; age > limit) {
    return rules::about_report(
        "report_age",
        rules::warn("too_old", strf("{:.1f} hours", age.count()),
                    strf("the limit is {:g} hours", limit.count()), "run assay onboard again"));
  }
  if (newest - now <= kClockSkew) return std::nullopt;
  return rules::about_report("report_age", rules::warn("in_future", format_timestamp(newest),
                                                       "the report is dated in the future",
                                                       "set the node's clock and rerun"));
}

void conclude(Answer& answer) {
  answer.reasons.clear();
  for (const Status status : {Status::fail, Status::warn}) {
    for (const Finding& finding : answer.findings) {
      if (finding.status == status) answer.reasons.push_back(describe(finding));
    }
  }
  const Status verdict = verdict_of(answer.findings);
  answer.decision = Decision::hold;
  if (verdict == Status::fail) answer.decision = Decision::rma;
  if (verdict == Status::pass) answer.decision = Decision::provision;
  if (verdict == Status::warn && answer.reasons.empty()) {
    answer.reasons.emplace_back("no check passed: every one is N/A");
  }
}

}  // namespace

Finding hold_for(const RmaMark& mark, const GpuIdentity& gpu) {
  Finding finding =
      rules::about(gpu,
                   rules::warn("marked_card", format_timestamp(mark.at),
                               strf("this card got RMA in {}, for {}", mark.node_id, mark.reason),
                               "replace it, or have an operator run assay fleet clear"))
          .finding;
  finding.name = kRmaHistory;
  return finding;
}

Finding hold_for(const Override& by_operator) {
  return named(kOperatorHold, Subject::node(),
               rules::warn("override", std::string{name_of(by_operator.decision)},
                           strf("set by {}: {}", by_operator.by, by_operator.reason),
                           "have an operator withdraw the override, and rerun"));
}

Finding hold_for(const Hold& failure) {
  return named(kRmaHistory, Subject::node(),
               rules::warn("failed_node", format_timestamp(failure.at), failure.reason,
                           "repair it, and have an operator provision the node"));
}

Finding hold_for_conflict(const GpuIdentity& gpu, const std::string& other_node) {
  Finding finding =
      rules::about(
          gpu, rules::warn("in_another_node", other_node, "the gate has this card in another node",
                           "if it was moved here, have an operator provision this node; where one "
                           "machine has several names, set trust_card_moves in the policy"))
          .finding;
  finding.name = kCardConflict;
  return finding;
}

Finding hold_for_missing(const RmaMark& mark) {
  return named(
      kRmaHistory, {.type = SubjectType::node, .uuid = mark.uuid},
      rules::warn("marked_card_missing", mark.uuid,
                  strf("this card got RMA for {}, and no other is in its place", mark.reason),
                  "replace it, or have an operator provision the node without it"));
}

Finding hold_for_fewer(int gpus, int earlier) {
  return named(
      kMissingGpus, Subject::node(),
      rules::warn("fewer_than_before", counted(gpus, "GPU"),
                  strf("an earlier report of this node had {}", earlier),
                  "find the missing cards, or have an operator provision the node without them"));
}

Finding hold_for_fewer_devices(int devices, int earlier) {
  return named(
      kMissingDevices, Subject::node(),
      rules::warn("fewer_than_before", counted(devices, "device"),
                  strf("an earlier onboarding had {} adapters and disk controllers", earlier),
                  "find the missing one with assay host and assay diff, or have an "
                  "operator provision the node without it"));
}

Finding hold_for_newer(const NodeState& node) {
  return named(kSuperseded, Subject::report(),
               rules::warn("newer_decision", std::string{name_of(node.decision)},
                           "these readings are not all newer than what holds the node",
                           "run assay onboard again; if the node's clock is wrong, set it first"));
}

bool is_remembered_hold(const Finding& finding) {
  return is_one_of(finding.name, {kRmaHistory, kCardConflict, kMissingGpus, kMissingDevices,
                                  kOperatorHold, kSuperseded});
}

void add_hold_to(Answer& answer, const Finding& hold) {
  answer.findings.insert(answer.findings.begin(), hold);
  conclude(answer);
}

void add_node_hold(Answer& answer, const Hold& hold) {
  add_hold_to(answer, named(kNodeHold, Subject::node(),
                            rules::warn(rules::Code::of(hold.until), hold.cause, hold.reason,
                                        strf("the node is held until {}", describe(hold.until)))));
}

void drop_node_holds(Answer& answer) {
  const auto is_one = [](const Finding& finding) { return finding.name == kNodeHold; };
  if (std::erase_if(answer.findings, is_one) > 0) conclude(answer);
}

void accept_as_spot_check(Answer& answer) {
  std::erase_if(answer.findings, [](const Finding& finding) {
    return finding.name == "evidence" && finding.code == "spot_burn";
  });
  conclude(answer);
}

bool is_inadmissible(const Finding& finding) {
  return finding.status >= Status::warn &&
         is_one_of(finding.name, {"evidence", "report_age", "origin"});
}

bool is_too_old(const Finding& finding) {
  return finding.name == "report_age" && finding.code == "too_old";
}

bool says_nothing_of_the_node(const Finding& finding) {
  return finding.status < Status::fail &&
         (is_inadmissible(finding) || is_one_of(finding.name, {kOperatorHold, kSuperseded}));
}

Answer answer_with(const Report& report, std::vector<Finding> findings) {
  Answer answer{.node_id = report.node_id,
                .report_id = report.report_id,
                .report_ts = report.timestamp.value_or(Timestamp{}),
                .findings = std::move(findings)};
  conclude(answer);
  return answer;
}

Answer decide(const Report& report, const Policy& whole_policy, Timestamp now,
              const Memory& memory) {
  const Policy& policy = rules::policy_for(report, whole_policy);
  Answer answer{.node_id = report.node_id,
                .report_id = report.report_id,
                .report_ts = report.timestamp.value_or(now),
                .findings = rules::judge(report.readings, policy, memory.baselines)};
  auto& findings = answer.findings;
  const auto append = [&](const std::vector<Finding>& more) {
    findings.insert(findings.end(), more.begin(), more.end());
  };
  findings.insert(findings.begin(), memory.holds.begin(), memory.holds.end());
  if (policy.expect.gpus > 0 && report.readings.health) {
    std::erase_if(findings, [](const Finding& finding) { return finding.name == kMissingGpus; });
  }
  append(rules::foreign_checks(report));
  append(rules::missing_evidence(report, policy));
  for (const auto& finding : {not_current(report, policy, now), rules::not_live(report)}) {
    if (finding) findings.push_back(*finding);
  }
  conclude(answer);
  return answer;
}

}  // namespace assay::gate
