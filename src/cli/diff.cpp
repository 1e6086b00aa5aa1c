#include "cli/show.hpp"
#include "cli/verbs.hpp"
#include "core/format.hpp"
#include "core/json_codec.hpp"
#include "platform/files.hpp"
#include "rules/report_diff.hpp"

namespace assay::cli {
namespace {

struct Flags {
  std::string before;
  std::string after;
  std::string json;
};

void show_changes(const char* heading, const std::vector<rules::Change>& changes,
                  const Terminal& terminal) {
  if (!changes.empty()) terminal.line(heading);
  for (const rules::Change& change : changes) {
    terminal.line(printable(strf("  {}: {} -> {}", change.what, change.before, change.after)));
    if (change.detail)
      terminal.line(terminal.paint(Colour::dim, "      " + printable(*change.detail)));
  }
}

int diff(const Flags& flags) {
  const Report before = load_file(flags.before, kMaxJsonBytes, parse_report);
  const Report after = load_file(flags.after, kMaxJsonBytes, parse_report);
  const rules::ReportDiff changes = rules::diff_reports(before, after);
  const bool same = changes.checks.empty() && changes.readings.empty();

  const Terminal terminal = terminal_beside(flags.json);
  show_changes("Checks", changes.checks, terminal);
  show_changes("Readings", changes.readings, terminal);
  if (same) terminal.line("Nothing changed, but for what differs between any two runs.");
  if (!flags.json.empty()) write_file(flags.json, to_json(changes) + '\n');
  return same ? kExitPass : kExitWarn;
}

}  // namespace

void add_diff(CommandLine& line) {
  const auto flags = std::make_shared<Flags>();
  Command command =
      line.add("diff", "Show what changed between two reports", "assay diff good.json bad.json");
  command.option({"before", "FILE", "The earlier, or good, report", "", true}, flags->before);
  command.option({"after", "FILE", "The later, or bad, report", "", true}, flags->after);
  command.option({"--json", "FILE", "Also write the changes here; - for standard output"},
                 flags->json);
  command.on_run([flags] { return diff(*flags); });
}

}  // namespace assay::cli
