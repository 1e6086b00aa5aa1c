#include <csignal>

#include "core/format.hpp"
#include "core/json_codec.hpp"
#include "core/yaml.hpp"
#include "gate/decide.hpp"
#include "gate/http_server.hpp"
#include "platform/clock.hpp"
#include "platform/command_line.hpp"
#include "platform/files.hpp"
#include "platform/terminal.hpp"

namespace assay::gate {
namespace {

struct Flags {
  std::string listen = "127.0.0.1:8080";
  std::string store = "assay-gate.db";
  std::string policy;
  std::string report;
};

// The text of a valid policy; empty for the built-in one.
std::string policy_text(const std::string& path) {
  if (path.empty()) return "";
  return load_file(path, kMaxYamlBytes, [](const std::string& text) {
    rules::parse_policy_file(text);
    return text;
  });
}

int run_serve(const Flags& flags) {
  const ListenAddress address = parse_listen_address(flags.listen);
  const std::string policy = policy_text(flags.policy);
  const auto store = open_sqlite_store(flags.store);
  std::signal(SIGPIPE, SIG_IGN);  // a log reader that goes away must not end the gate
  const Terminal terminal = Terminal::err();
  serve(address, Api{*store, policy, wall_clock}, [&](const std::string& event) {
    terminal.line(strf("{} {}", format_timestamp(wall_clock()), printable(event)));
  });
  return kExitPass;
}

int run_decide(const Flags& flags) {
  const rules::Policy policy = rules::parse_policy(policy_text(flags.policy));
  const Answer answer =
      decide(load_file(flags.report, kMaxJsonBytes, parse_report), policy, wall_clock());
  write_file("-", to_json(answer) + '\n');
  return exit_code_of(answer.decision);
}

int run(int argc, char** argv) {
  Flags flags;
  const Command::Text policy{"--policy", "FILE", "YAML laid over the built-in policy"};
  CommandLine line{"assay-gate", "Decides PROVISION, HOLD or RMA from a node's readings."};

  Command serve = line.add("serve", "Take reports over HTTP, decide and store them",
                           "assay-gate serve --store gate.db --policy policy.yaml");
  serve.option({"--listen", "HOST:PORT", "A loopback address; port 0 picks a free one"},
               flags.listen);
  serve.option({"--store", "PATH", "The SQLite database, created if missing"}, flags.store);
  serve.option(policy, flags.policy);
  serve.on_run([&] { return run_serve(flags); });

  Command decide = line.add("decide", "Print the answer for one report as JSON, storing nothing",
                            "assay-gate decide report.json --policy policy.yaml");
  decide.option({"file", "FILE", "The report; - for standard input", "", true}, flags.report);
  decide.option(policy, flags.policy);
  decide.on_run([&] { return run_decide(flags); });
  return line.run(argc, argv);
}

}  // namespace
}  // namespace assay::gate

int main(int argc, char** argv) { return assay::gate::run(argc, argv); }
