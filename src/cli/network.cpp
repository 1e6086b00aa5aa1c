#include "cli/node_report.hpp"
#include "cli/verbs.hpp"

namespace assay::cli {

void add_network(CommandLine& line) {
  struct NetworkVerb {
    NetworkOptions network;
    SysfsFlag sysfs;
    NodeFlags node;
    OutputFlags output;
  };
  const auto flags = std::make_shared<NetworkVerb>();
  Command command = line.add("network", "Check the node's addresses, paths, DNS and RDMA ports",
                             "assay network --external 192.0.2.10 --json network.json");
  add_network_flags(command, flags->network);
  flags->sysfs.add_to(command);
  flags->node.add_to(command);
  flags->output.add_to(command);
  command.on_run([flags] {
    const RdmaWatch ports{flags->sysfs.path()};
    const Reporter reporter{flags->output, flags->node};
    return reporter.publish(reporter.make({.network = collect_network(flags->network, ports)}));
  });
}

}  // namespace assay::cli
