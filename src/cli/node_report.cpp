#include "cli/node_report.hpp"

#include "cli/show.hpp"
#include "core/format.hpp"
#include "core/version.hpp"
#include "core/yaml.hpp"
#include "platform/files.hpp"
#include "platform/host.hpp"
#include "platform/interrupt.hpp"
#include "rules/judge.hpp"

namespace assay::cli {
namespace {

// The chassis serial where it can be read, or else the first GPU's.
std::string serial_of(const Readings& readings) {
  std::string serial = chassis_serial();
  const auto fall_back_on = [&](const auto& section) {
    if (serial.empty() && section && !section->gpus.empty()) {
      serial = section->gpus.front().identity.serial.value_or("");
    }
  };
  fall_back_on(readings.health);
  fall_back_on(readings.burn);
  return serial;
}

}  // namespace

Reporter::Reporter(const OutputFlags& output, const NodeFlags& node)
    : json_path_(output.json),
      node_id_(node.node_id.empty() ? host_name() : node.node_id),
      policy_(output.policy.empty()
                  ? rules::parse_policy("")
                  : load_file(output.policy, kMaxYamlBytes, rules::parse_policy_file)) {
  check_id("--node-id", node_id_);
  if (!json_path_.empty()) check_writable(json_path_);
  catch_interrupts();
}

Report Reporter::make(const Readings& readings) const {
  Report report{.node_id = node_id_,
                .serial = serial_of(readings),
                .boot_id = boot_id(),
                .timestamp = wall_clock(),
                .origin = readings.burn && readings.burn->injected ? Origin::drill : Origin::live,
                .readings = readings};
  judge(report);
  return report;
}

void Reporter::judge(Report& report) const {
  const std::vector<Finding> foreign = rules::foreign_checks(report);
  report.report_id = random_uuid();
  report.source = strf("assay/{}", version());
  report.checks = rules::judge(report.readings, policy_);
  report.checks.insert(report.checks.end(), foreign.begin(), foreign.end());
  report.verdict = verdict_of(report.checks);
}

int Reporter::publish(const Report& report) const {
  show_report(report, terminal_beside(json_path_));
  if (!json_path_.empty()) write_file(json_path_, write_report(report));
  return exit_code_of(verdict_of(report.checks));
}

}  // namespace assay::cli
