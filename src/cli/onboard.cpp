#include <cstdio>

#include "cli/burn_progress.hpp"
#include "cli/node_report.hpp"
#include "cli/send.hpp"
#include "cli/show.hpp"
#include "cli/verbs.hpp"
#include "core/format.hpp"
#include "core/json_codec.hpp"
#include "platform/files.hpp"
#include "platform/interrupt.hpp"

namespace assay::cli {
namespace {

struct Flags {
  std::string out = "assay-out";
  GateFlags gate;
  burn::BurnRequest burn;
  DriverFlags driver;
  NetworkOptions network;
  NodeFlags node;
  OutputFlags output;
};

// Each stage's report is saved as it ends, in case the next stage takes the node down.
Readings run_stages(const Flags& flags, const burn::BurnPlan& plan, const Reporter& reporter,
                    Instant started) {
  const auto save = [&](Section section, const Readings& readings) {
    write_file(strf("{}/{}.json", flags.out, name_of(section)),
               write_report(reporter.make(readings)));
  };
  const HealthReadings health = collect_health(flags.driver.options());
  save(Section::health, {.health = health});
  const BurnReadings burn = burn_with_progress(plan, health, started);
  save(Section::burn, {.burn = burn});
  const NetworkReadings network = collect_network(flags.network);
  save(Section::network, {.network = network});
  return {health, burn, network};
}

int onboard(const Flags& flags) {
  const Instant started = now();
  const burn::BurnPlan plan = burn::make_plan(flags.burn, flags.driver.options().driver_timeout);
  const GateAddress gate = flags.gate.endpoint.empty() ? GateAddress{} : flags.gate.address();
  make_directories(flags.out);
  const Reporter reporter{flags.output, flags.node};
  // An earlier run's PROVISION must not be left to speak for this one.
  for (const char* name : {"decision", "report", "health", "burn", "network"}) {
    std::remove(strf("{}/{}.json", flags.out, name).c_str());
  }

  const Report report = reporter.make(run_stages(flags, plan, reporter, started));
  const std::string text = write_report(report);
  const std::string path = flags.out + "/report.json";
  write_file(path, text);
  const int verdict_code = reporter.publish(report);

  const Terminal terminal = terminal_beside(flags.output.json);
  terminal.line("Report: " + path);
  if (gate.url.empty() || (interrupted() && verdict_code != kExitPass)) {
    terminal.line(
        "No gate was asked, so nothing is decided. assay submit sends the report to one.");
    return verdict_code;
  }
  const Answer answer = send_report(text, path, flags.gate, gate);
  show_answer(answer, terminal);
  write_file(flags.out + "/decision.json", to_json(answer) + '\n');
  return exit_code_of(answer.decision);
}

}  // namespace

void add_onboard(CommandLine& line) {
  const auto flags = std::make_shared<Flags>();
  Command command =
      line.add("onboard", "Run health, burn and network, combine them, and ask a gate",
               "assay onboard --endpoint http://127.0.0.1:8080 --expect-gpus 8");
  command.option({"--out", "DIR", "Where the reports and the decision go"}, flags->out);
  flags->gate.add_to(command, false);
  add_burn_flags(command, flags->burn);
  flags->driver.add_to(command, true);
  add_network_flags(command, flags->network);
  flags->node.add_to(command);
  flags->output.add_to(command);
  command.on_run([flags] { return onboard(*flags); });
}

}  // namespace assay::cli
