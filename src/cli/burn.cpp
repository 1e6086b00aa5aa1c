#include "cli/burn_progress.hpp"
#include "cli/node_report.hpp"
#include "cli/verbs.hpp"

namespace assay::cli {

void add_burn(CommandLine& line) {
  struct Flags {
    burn::BurnRequest burn;
    DriverFlags driver;
    NodeFlags node;
    OutputFlags output;
  };
  const auto flags = std::make_shared<Flags>();
  Command command = line.add("burn", "Load every GPU at once, and verify every result",
                             "assay burn --profile quick --json burn.json");
  add_burn_flags(command, flags->burn);
  flags->driver.add_to(command, false);
  flags->node.add_to(command);
  flags->output.add_to(command);
  command.on_run([flags] {
    const Instant started = now();
    const HealthOptions options = flags->driver.options();
    const burn::BurnPlan plan = burn::make_plan(flags->burn, options.driver_timeout);
    const Reporter reporter{flags->output, flags->node};
    return reporter.publish(
        reporter.make({.burn = burn_with_progress(plan, collect_health(options), started)}));
  });
}

}  // namespace assay::cli
