#include "fixtures.hpp"
#include "gate/api.hpp"
#include "gate/decide.hpp"

namespace assay::test {
namespace {

using namespace std::chrono_literals;
using enum Decision;
using testing::HasSubstr;

Timestamp recorded_at() { return healthy_report().timestamp.value_or(Timestamp{}); }

void set_checks(Report& report, Status status) {
  for (Finding& check : report.checks) check.status = status;
}

void make_legacy(Report& report, Status status) {
  report = {.node_id = "old", .checks = {{.name = "pcie_link", .status = status}}};
}

TEST(Decide, FollowsTheReadingsNotTheNode) {
  constexpr const char* kTrusting = "trust_node_checks: true";
  const struct {
    std::function<void(Report&)> edit;
    Decision want;
    const char* reason = "";
    const char* policy = "";
  } cases[] = {
      {[](Report&) {}, provision},
      {[](Report& r) { set_checks(r, Status::fail), r.verdict = Status::fail; }, provision},
      {[](Report& r) { must(r.readings.health).gpus[0].ecc.volatile_uncorrectable = 2; }, rma,
       "ecc", kTrusting},
      {[](Report& r) { r.checks.push_back({.name = "site_bmc", .status = Status::fail}); }, rma,
       "site_bmc"},
      {[](Report& r) { r.checks.push_back({.name = "site_bmc", .status = Status::warn}); }, hold,
       "site_bmc"},
      {[](Report& r) { r.readings.burn.reset(); }, hold, "no burn readings", kTrusting},
      {[](Report& r) { r.readings.health.reset(); }, hold, "no health readings"},
      {[](Report& r) { r.readings.network.reset(); }, hold, "no network readings"},
      {[](Report& r) { r.readings.network.reset(); }, provision, "", "require: [health, burn]"},
      {[](Report& r) { must(r.readings.burn).gpus.clear(); }, hold, "no GPU was burned"},
      {[](Report& r) { r.checks.clear(); }, hold, "no checks"},
      {[](Report& r) { r.origin = Origin::drill; }, hold, "origin (drill)"},
      {[](Report& r) { r.origin = Origin::imported; }, hold, "origin (imported)"},
      {[](Report& r) { must(r.readings.burn).measured_at -= 25h; }, hold, "report_age"},
      {[](Report& r) { must(r.readings.burn).measured_at -= 25h; }, provision, "",
       "max_report_age_hours: 0"},
      {[](Report& r) { must(r.timestamp) += 2h; }, hold, "in the future"},

      {[](Report& r) { make_legacy(r, Status::fail); }, rma, "pcie_link"},
      {[](Report& r) { make_legacy(r, Status::warn); }, hold, "pcie_link", kTrusting},
      {[](Report& r) { make_legacy(r, Status::pass); }, hold, "no readings"},
      {[](Report& r) { make_legacy(r, Status::pass); }, provision, "", kTrusting},
      {[](Report& r) { make_legacy(r, Status::pass), r.verdict = Status::fail; }, hold, "verdict",
       kTrusting},
      {[](Report& r) { make_legacy(r, Status::not_applicable); }, hold, "no check passed",
       kTrusting},
      {[](Report& r) { r = {.node_id = "empty", .verdict = Status::pass}; }, hold, "no checks",
       kTrusting},
  };
  for (const auto& each : cases) {
    SCOPED_TRACE(strf("case {}", &each - cases));
    Report report = healthy_report();
    each.edit(report);
    const Answer answer = gate::decide(report, rules::parse_policy(each.policy), recorded_at());
    EXPECT_EQ(name_of(answer.decision), name_of(each.want));
    EXPECT_EQ(answer.reasons.empty(), each.want == provision);
    EXPECT_THAT(answer.reasons.empty() ? "" : answer.reasons.front(), HasSubstr(each.reason));
  }
}

class BrokenStore final : public gate::Store {
  [[noreturn]] static void fail() { throw gate::StoreError("disk full"); }
  std::optional<gate::StoredReport> add(const gate::StoredReport& /*report*/) override { fail(); }
  std::optional<gate::StoredReport> report(const std::string& /*id*/) override { fail(); }
  std::optional<gate::NodeState> node(const std::string& /*id*/) override { fail(); }
  std::vector<gate::NodeState> nodes(const std::string& /*after*/, int /*limit*/) override {
    fail();
  }
};

TEST(Api, GivesNoDecisionThatItCouldNotStore) {
  BrokenStore store;
  const gate::Api api{store, "", recorded_at};
  const gate::Response response = api.handle({"POST", "/validate", write_report(healthy_report())});
  EXPECT_EQ(response.status, 503);
  EXPECT_THAT(response.body, testing::Not(HasSubstr("PROVISION")));
  EXPECT_EQ(api.handle({"GET", "/healthz"}).status, 503);
}

}  // namespace
}  // namespace assay::test
