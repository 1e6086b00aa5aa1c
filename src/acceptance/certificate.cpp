#include "acceptance/certificate.hpp"

#include <set>

#include "acceptance/page.hpp"
#include "base/text.hpp"
#include "base/version.hpp"
#include "platform/clock.hpp"
#include "platform/crypto.hpp"
#include "platform/files.hpp"
#include "platform/signed_folder.hpp"
#include "rules/inventory_of.hpp"
#include "schema/json_codec.hpp"

namespace assay::acceptance {
namespace {

constexpr std::size_t kLargestAnswer = 4 * kMaxJsonBytes;

// The number keeps two names apart that differ only in case, or in what a file's name cannot hold.
std::string file_name(std::size_t number, std::string name) {
  constexpr std::size_t kLongest = 60;
  name.resize(std::min(name.size(), kLongest));
  std::ranges::replace_if(
      name, [](unsigned char c) { return std::isalnum(c) == 0 && c != '-' && c != '_'; }, '_');
  return strf("{:05}-{}.json", number + 1, name);
}

std::string figure_text(const std::optional<double>& value) {
  return value ? strf("{:.10g}", *value) : "";
}

std::string cards_csv(const Certificate& certificate) {
  std::vector<std::string> headings{"node", "decision", "lot",  "rack", "serial",    "report_id",
                                    "gpu",  "model",    "slot", "uuid", "gpu_serial"};
  for (const CardFigure& figure : kCardFigures) headings.emplace_back(figure.name);
  headings.emplace_back("reason");
  std::string text = csv_line(headings);
  for (const ShownNode& node : certificate.nodes) {
    const NodeState& state = node.state;
    std::vector<CardFigures> cards = node.inventory.gpus;
    if (cards.empty()) cards.emplace_back();
    for (const CardFigures& card : cards) {
      std::vector<std::string> row{state.node_id,
                                   std::string{name_of(state.decision)},
                                   state.label("lot"),
                                   state.label("rack"),
                                   state.serial.value_or(""),
                                   state.report_id,
                                   card.uuid.empty() ? "" : std::to_string(card.index),
                                   card.model,
                                   card.slot,
                                   card.uuid,
                                   card.serial};
      for (const CardFigure& figure : kCardFigures) row.push_back(figure_text(card.*figure.member));
      row.push_back(join(node.reasons, " | "));
      text += csv_line(row);
    }
  }
  return text;
}

class Certifier {
 public:
  Certifier(const GateClient& gate, std::string folder)
      : gate_(&gate), folder_(std::move(folder)) {}

  void add_node(const std::string& node_id, Certificate& certificate) {
    const std::string text = gate_->node(node_id);
    const JsonDocument document{text, kLargestAnswer};
    const JsonView json = document.root();
    ShownNode node{.file = file_name(certificate.nodes.size(), node_id)};
    read_json(json, node.state);
    write("nodes/" + node.file, text);
    list_reasons(json, node, certificate);
    std::vector<Waiver> waivers;
    read_member(json, "waivers", waivers);
    for (const Waiver& waiver : waivers)
      certificate.waivers.try_emplace(waiver.id, waiver, std::vector<std::string>{})
          .first->second.second.push_back(node_id);
    if (!node.state.report_id.empty())
      add_report(node, loose_text(json, "policy_sha256"), certificate);
    certificate.contents.nodes.push_back({node_id, node.state.decision, node.file});
    certificate.nodes.push_back(std::move(node));
  }

  // For each node, the newest of the last runs that it was in.
  void add_fabric_runs(Certificate& certificate) {
    constexpr int kMostRuns = 50;
    std::map<std::string, ShownNode*> waiting;
    for (ShownNode& node : certificate.nodes) waiting[node.state.node_id] = &node;
    std::vector<FabricRunLine> runs;
    read_member(JsonDocument{gate_->call(strf("fabric-runs?limit={}", kMostRuns))}.root(), "runs",
                runs);
    for (const FabricRunLine& run : runs) {
      if (waiting.empty()) break;
      const std::string text =
          gate_->call(strf("fabric-runs/{}/readings", percent_encode(run.run_id)));
      const std::size_t before = waiting.size();
      for (const FabricHost& host : parse_fabric_run(text).hosts) {
        if (const auto node = waiting.extract(host.node_id))
          node.mapped()->fabric_runs.push_back(run.run_id);
      }
      if (waiting.size() == before) continue;
      write("fabric/" + file_name(certificate.fabric_runs.size(), run.run_id), text);
      certificate.fabric_runs.push_back(run);
    }
    for (const auto& [node_id, node] : waiting)
      certificate.untested[{"assay fabric", "it was in no run"}].push_back(node_id);
  }

  void add_groups_and_cases(Certificate& certificate) const {
    std::set<std::string> nodes;
    std::set<std::pair<std::string, std::string>> groups;
    for (const ShownNode& node : certificate.nodes) {
      nodes.insert(node.state.node_id);
      for (const char* by : {"rack", "lot"}) groups.emplace(by, node.state.label(by));
    }
    for (const char* by : {"rack", "lot"}) {
      for (GroupStanding& group : gate_->groups(by)) {
        if (!group.note.empty() && groups.contains({by, group.name}))
          certificate.odd_groups.emplace_back(by, std::move(group));
      }
    }
    for (const bool closed : {false, true}) {
      for (RmaCase& rma : gate_->cases(closed)) {
        if (nodes.contains(rma.node_id)) certificate.cases.push_back(std::move(rma));
      }
    }
  }

  void write(const std::string& path, const std::string& text) {
    write_files(folder_, {{path, text}});
    checksums[path] = sha256(text);
  }

  Checksums checksums;

 private:
  static void list_reasons(const JsonView& json, ShownNode& node, Certificate& certificate) {
    const NodeState& state = node.state;
    std::vector<Finding> findings;
    read_member(json, "findings", findings);
    if (state.report_id.empty()) node.reasons.push_back(state.reason);
    for (const Finding& finding : findings) {
      if (finding.status >= Status::warn) node.reasons.push_back(describe(finding));
      if (finding.status != Status::not_applicable && !finding.unmeasured) continue;
      // A figure that nothing judged starts the detail, and is the node's own.
      std::string why{after(finding.detail, finding.value + "; ").value_or(finding.detail)};
      if (finding.value.empty()) why = finding.detail;
      if (finding.detail.starts_with("waived"))
        why = finding.detail.substr(0, finding.detail.find(':'));
      auto& nodes = certificate.untested[{finding.name, why}];
      if (nodes.empty() || nodes.back() != state.node_id) nodes.push_back(state.node_id);
    }
    for (const Hold& hold : state.holds.value_or(std::vector<Hold>{}))
      node.reasons.push_back(hold.reason);
  }

  void add_report(ShownNode& node, const std::string& policy, Certificate& certificate) {
    const std::string text =
        gate_->call(strf("reports/{}/body", percent_encode(node.state.report_id)));
    write("reports/" + node.file, text);
    const Report report = parse_report(text);
    node.inventory = rules::inventory_of(report);
    for (const Section section : kSections) {
      if (report.readings.has(section)) continue;
      certificate.untested[{std::string{name_of(section)}, "the report has no such section"}]
          .push_back(node.state.node_id);
    }
    if (has(certificate.policies, policy)) return;
    if (policy.empty() || policy.find_first_not_of("0123456789abcdef") != std::string::npos)
      throw InputError("the gate names no policy for " + printable(node.state.node_id));
    certificate.policies.push_back(policy);
    const JsonDocument stored{gate_->call("policies/" + policy)};
    write(strf("policies/{}.yaml", policy), loose_text(stored.root(), "overlay"));
    write(strf("policies/{}.built-in.yaml", policy), loose_text(stored.root(), "built_in"));
  }

  const GateClient* gate_;
  std::string folder_;
};

}  // namespace

Certificate certify(const GateClient& gate, const NodeFilter& chosen, const std::string& title,
                    const std::string& folder, const std::optional<PrivateKey>& key) {
  const std::vector<NodeState> listed = gate.nodes(chosen);
  if (listed.empty()) throw InputError("no node is in that lot, or has such a name");
  const Checksums earlier = earlier_checksums(folder, {kCertificateFile});
  if (earlier.empty() && !list_folder(folder).empty())
    throw InputError(folder + " is not empty; choose another folder");

  Certificate certificate{
      {.title = title, .made_at = wall_clock(), .made_with = strf("assay/{}", version())}};
  certificate.is_signed = key.has_value();
  Certifier certifier{gate, folder};
  for (const NodeState& node : listed) certifier.add_node(node.node_id, certificate);
  certifier.add_fabric_runs(certificate);
  certifier.add_groups_and_cases(certificate);
  Contents& contents = certificate.contents;
  contents.decision = std::ranges::max(contents.nodes, {}, &CertifiedNode::decision).decision;

  certifier.write(kCertificateFile, to_json(contents) + '\n');
  certifier.write("gpus.csv", cards_csv(certificate));
  certifier.write("index.html", certificate_page(certificate));
  seal_folder(folder, certifier.checksums, earlier, key);
  return certificate;
}

Citation citation_of(const Certificate& certificate) {
  Citation citation{certificate.contents.title};
  for (const ShownNode& node : certificate.nodes) {
    if (!node.state.report_id.empty()) citation.report_ids.push_back(node.state.report_id);
  }
  for (const RmaCase& rma : certificate.cases) {
    if (!rma.report_id.empty()) citation.report_ids.push_back(rma.report_id);
  }
  for (const FabricRunLine& run : certificate.fabric_runs) citation.run_ids.push_back(run.run_id);
  return citation;
}

}  // namespace assay::acceptance
