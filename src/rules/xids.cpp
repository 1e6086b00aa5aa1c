#include "rules/xids.hpp"

#include <map>

#include "core/yaml.hpp"

namespace assay::rules {
namespace {

constexpr std::string_view kXids =
#include "data/xids.yaml.inc"
    ;

std::map<int, Xid> load_xids() {
  const YamlNode document = YamlNode::parse(kXids);
  std::map<int, Xid> xids;
  for (const YamlNode& group : document.members()) {
    const auto kind = parse_enum<XidClass>("class", group.key());
    for (const YamlNode& entry : group.members()) {
      xids[std::stoi(entry.key())] = {kind, entry.string()};
    }
  }
  return xids;
}

}  // namespace

Xid look_up_xid(int code) {
  static const auto xids = load_xids();
  const auto xid = xids.find(code);
  return xid == xids.end() ? Xid{} : xid->second;
}

}  // namespace assay::rules
