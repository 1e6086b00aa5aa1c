#include "acceptance/recheck.hpp"

#include "acceptance/certificate.hpp"
#include "base/text.hpp"
#include "base/version.hpp"
#include "platform/files.hpp"
#include "rules/admission.hpp"
#include "rules/foreign_checks.hpp"
#include "rules/judge.hpp"
#include "schema/json_codec.hpp"

namespace assay::acceptance {
namespace {

class Rechecker {
 public:
  explicit Rechecker(std::string folder) : folder_(std::move(folder)) {}

  // Empty if the node's entry is borne out.
  std::string objection_to(const CertifiedNode& entry, Recheck& result) {
    const JsonDocument document{read("nodes/", entry.file), 4 * kMaxJsonBytes};
    const JsonView json = document.root();
    NodeState node;
    std::vector<Waiver> waivers;
    read_json(json, node);
    read_member(json, "waivers", waivers);
    if (node.node_id != entry.node_id || node.decision != entry.decision)
      return "its record in nodes/ has another name or decision";
    const bool is_accepted = node.override && node.override->decision == Decision::provision;
    const bool must_pass = entry.decision == Decision::provision && !is_accepted;
    if (node.report_id.empty()) return must_pass ? "it is provisioned with no report" : "";

    const Report report = parse_report(read("reports/", entry.file));
    ++result.reports;
    if (report.node_id != entry.node_id) return "its report is of another node";
    if (!must_pass) return "";
    rules::Policy policy =
        rules::policy_for(report, policy_named(loose_text(json, "policy_sha256")));
    for (const Waiver& waiver : waivers) policy.waive(waiver.check);
    return objection_to_pass(report, policy);
  }

 private:
  static std::string objection_to_pass(const Report& report, const rules::Policy& policy) {
    std::vector<Finding> findings = rules::judge(report.readings, policy);
    std::ranges::copy(rules::foreign_checks(report), std::back_inserter(findings));
    std::ranges::copy(rules::missing_evidence(report, policy), std::back_inserter(findings));
    if (const auto origin = rules::not_live(report)) findings.push_back(*origin);
    for (const Finding& finding : findings) {
      if (finding.status >= Status::warn)
        return "it is provisioned, but its report has " + describe(finding);
    }
    return verdict_of(findings) == Status::pass ? "" : "it is provisioned, but no check passed";
  }

  std::string read(const char* part, const std::string& name) const {
    if (contains(name, "/")) throw InputError(strf("'{}' is no file's name", printable(name)));
    return read_text_file(strf("{}/{}{}", folder_, part, name), 4 * kMaxJsonBytes);
  }

  const rules::Policy& policy_named(const std::string& hash) {
    if (!policies_.contains(hash)) {
      policies_[hash] = rules::parse_policy(read("policies/", hash + ".yaml"));
    }
    return policies_.at(hash);
  }

  std::string folder_;
  std::map<std::string, rules::Policy> policies_;
};

}  // namespace

Recheck recheck_certificate(const std::string& folder) {
  const Contents contents =
      load_file(folder + '/' + kCertificateFile, kMaxJsonBytes, from_json<Contents>);
  if (contents.schema != kCertificateSchema)
    throw InputError(strf("{}: this version reads {}", kCertificateFile, kCertificateSchema));
  Recheck result;
  if (contents.nodes.empty()) result.problems.emplace_back("the certificate lists no node");
  Rechecker rechecker{folder};
  for (const CertifiedNode& node : contents.nodes) {
    std::string objection = rechecker.objection_to(node, result);
    if (node.decision > contents.decision)
      objection = "it is worse than the certificate's decision";
    if (!objection.empty()) result.problems.push_back(strf("{}: {}", node.node_id, objection));
  }
  result.notes.push_back(strf(
      "{}: {}, of which {} provisioned.", contents.title, counted(contents.nodes.size(), "node"),
      std::ranges::count(contents.nodes, Decision::provision, &CertifiedNode::decision)));
  if (contents.made_with != strf("assay/{}", version())) {
    result.notes.push_back(
        strf("It was made with {}, whose checks and built-in limits may differ from these.",
             contents.made_with));
  }
  return result;
}

}  // namespace assay::acceptance
