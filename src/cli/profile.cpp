#include "rules/profile.hpp"

#include "cli/verbs.hpp"
#include "core/exit_code.hpp"
#include "core/json.hpp"
#include "core/text.hpp"
#include "platform/files.hpp"
#include "platform/terminal.hpp"
#include "rules/judge.hpp"

namespace assay::cli {
namespace {

struct ProfileVerb {
  std::string report;
  std::string name;
  std::vector<std::string> nodes;
  std::string out = "-";
};

int profile(const ProfileVerb& flags) {
  const Report report = load_file(flags.report, kMaxJsonBytes, parse_report);
  const std::string yaml = rules::write_profile(report, flags.name, flags.nodes);
  const rules::Policy policy = rules::parse_policy(yaml);
  write_file(flags.out, yaml);
  for (const Finding& finding : rules::judge(report.readings, policy.profiles.at(0))) {
    if (finding.status < Status::warn) continue;
    Terminal::err().line("The node itself would be held: " + printable(describe(finding)));
  }
  return kExitPass;
}

}  // namespace

void add_profile(CommandLine& line) {
  const auto flags = std::make_shared<ProfileVerb>();
  Command command =
      line.add("profile", "Write a policy that expects what a good node's report shows",
               "assay profile report.json --nodes 'gpu-a*' --out policy.yaml");
  command.option({"report", "FILE", "The report of a node that is known to be good", "", true},
                 flags->report);
  command.option({"--name", "NAME", "The profile's name; by default its GPUs"}, flags->name);
  command.option({"--nodes", "PATTERN", "The nodes that it is for; by default all with that GPU"},
                 flags->nodes);
  command.option({"--out", "FILE", "Where the policy goes; - for standard output"}, flags->out);
  command.on_run([flags] { return profile(*flags); });
}

}  // namespace assay::cli
