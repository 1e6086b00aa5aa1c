#include "cli/node_report.hpp"
#include "cli/verbs.hpp"

namespace assay::cli {

void add_runtime(CommandLine& line) {
  struct RuntimeVerb {
    RuntimeRequest runtime;
    NodeFlags node;
    OutputFlags output;
  };
  const auto flags = std::make_shared<RuntimeVerb>();
  Command command =
      line.add("runtime", "Check containerd and the NVIDIA toolkit, or a change to them",
               "assay runtime --drop-in 99-nvidia.toml && systemctl restart containerd");
  add_runtime_flags(command, flags->runtime);
  flags->node.add_to(command);
  flags->output.add_to(command);
  command.on_run([flags] {
    const RuntimeOptions options{flags->runtime};
    const Reporter reporter{flags->output, flags->node};
    return reporter.publish(reporter.make({.runtime = collect_runtime(options)}));
  });
}

}  // namespace assay::cli
