#include "cli/node_report.hpp"
#include "cli/verbs.hpp"

namespace assay::cli {

void add_health(CommandLine& line) {
  struct Flags {
    DriverFlags driver;
    NodeFlags node;
    OutputFlags output;
  };
  const auto flags = std::make_shared<Flags>();
  Command command = line.add("health", "Read every GPU's state from the driver, without load",
                             "assay health --expect-gpus 8 --json health.json");
  flags->driver.add_to(command, true);
  flags->node.add_to(command);
  flags->output.add_to(command);
  command.on_run([flags] {
    const Reporter reporter{flags->output, flags->node};
    return reporter.publish(reporter.make({.health = collect_health(flags->driver.options())}));
  });
}

}  // namespace assay::cli
