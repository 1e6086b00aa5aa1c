#include "cli/show.hpp"

#include <algorithm>

#include "core/format.hpp"
#include "core/text.hpp"

namespace assay::cli {
namespace {

Colour colour_of(Status status) {
  constexpr std::array kColours{Colour::dim, Colour::green, Colour::yellow, Colour::red};
  return kColours.at(static_cast<std::size_t>(status));
}

Colour colour_of(Decision decision) {
  constexpr std::array kColours{Colour::green, Colour::yellow, Colour::red};
  return kColours.at(static_cast<std::size_t>(decision));
}

std::size_t widest(const std::vector<Finding>& findings, std::string Finding::* column) {
  constexpr std::size_t kWidest = 30;
  std::size_t width = 0;
  for (const Finding& finding : findings) width = std::max(width, (finding.*column).size());
  return std::min(width, kWidest);
}

}  // namespace

Terminal terminal_beside(const std::string& json_path) {
  return json_path == "-" ? Terminal::err() : Terminal::out();
}

void show_report(const Report& report, const Terminal& terminal) {
  const std::size_t subject_width = widest(report.checks, &Finding::subject);
  const std::size_t name_width = widest(report.checks, &Finding::name);
  for (const Finding& check : report.checks) {
    const bool quiet = check.status < Status::warn;
    const std::string& text = quiet && !check.detail.empty() ? check.detail : check.value;
    terminal.line(terminal.paint(colour_of(check.status), strf("{:4}", name_of(check.status))) +
                  printable(strf("  {:{}}  {:{}}  {}", check.subject, subject_width, check.name,
                                 name_width, text)));
    if (quiet) continue;
    if (!check.detail.empty()) terminal.line("      " + printable(check.detail));
    if (!check.action.empty()) terminal.line("      next: " + printable(check.action));
  }

  std::vector<std::string> counts;
  for (const Status status : {Status::fail, Status::warn, Status::pass, Status::not_applicable}) {
    const auto count = std::count_if(report.checks.begin(), report.checks.end(),
                                     [&](const Finding& check) { return check.status == status; });
    if (count > 0) counts.push_back(strf("{} {}", count, name_of(status)));
  }
  const Status verdict = verdict_of(report.checks);
  terminal.line(strf("\nVerdict for {}: {} ({}){}", printable(report.node_id),
                     terminal.paint(colour_of(verdict), name_of(verdict)), join(counts, ", "),
                     report.origin == Origin::drill ? ", in a drill" : ""));
}

void show_answer(const Answer& answer, const Terminal& terminal) {
  terminal.line(strf("Gate's decision for {}: {}", printable(answer.node_id),
                     terminal.paint(colour_of(answer.decision), name_of(answer.decision))));
  for (const std::string& reason : answer.reasons) terminal.line("  " + printable(reason));
}

}  // namespace assay::cli
