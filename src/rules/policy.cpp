#include "rules/policy.hpp"

#include <algorithm>

#include "core/yaml.hpp"
#include "rules/judge.hpp"

namespace assay::rules {
namespace {

constexpr std::string_view kDefaultPolicy =
#include "data/default_policy.yaml.inc"
    ;
constexpr int kLargest = 1'000'000;

void require_known(const YamlNode& member, std::string_view kind,
                   const std::vector<std::string>& known) {
  if (std::find(known.begin(), known.end(), member.key()) == known.end()) {
    member.reject(unknown_word(kind, member.key(), known));
  }
}

void read_number(const YamlNode& node, int& value) { value = node.integer(0, kLargest); }
void read_number(const YamlNode& node, double& value) { value = node.number(0, kLargest); }

template <class Group>
void read_numbers(const YamlNode& mapping, Group& group) {
  const auto names = split(Group::kFieldNames, ',');
  for (const YamlNode& member : mapping.members()) {
    require_known(member, "key", names);
    auto name = names.begin();
    std::apply(
        [&](auto&... field) {
          ((*name++ == member.key() ? read_number(member, field) : void()), ...);
        },
        group.fields());
  }
}

void read_required_sections(const YamlNode& list, Policy& policy) {
  policy.require.clear();
  for (const YamlNode& item : list.items())
    policy.require.push_back(item.choice<Section>("section"));
}

void read_severities(const YamlNode& mapping, Policy& policy) {
  for (const YamlNode& member : mapping.members()) {
    require_known(member, "check", check_names());
    policy.severity[member.key()] = member.choice<Severity>("severity");
  }
}

void overlay(std::string_view yaml, Policy& policy) {
  const YamlNode document = YamlNode::parse(yaml);
  for (const YamlNode& member : document.members()) {
    require_known(
        member, "key",
        {"require", "max_report_age_hours", "trust_node_checks", "expect", "limits", "severity"});
    const std::string& key = member.key();
    if (key == "require") read_required_sections(member, policy);
    if (key == "max_report_age_hours") read_number(member, policy.max_report_age_hours);
    if (key == "trust_node_checks") policy.trust_node_checks = member.boolean();
    if (key == "expect") read_numbers(member, policy.expect);
    if (key == "limits") read_numbers(member, policy.limits);
    if (key == "severity") read_severities(member, policy);
  }
}

}  // namespace

Policy parse_policy(std::string_view yaml) {
  Policy policy;
  overlay(kDefaultPolicy, policy);
  overlay(yaml, policy);
  return policy;
}

Policy parse_policy_file(std::string_view yaml) {
  if (trim(yaml).empty())
    throw InputError("the file is empty; leave --policy out for the defaults");
  return parse_policy(yaml);
}

}  // namespace assay::rules
