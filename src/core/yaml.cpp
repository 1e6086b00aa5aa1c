#include "core/yaml.hpp"

#include <yaml-cpp/eventhandler.h>
#include <yaml-cpp/yaml.h>

#include <cmath>
#include <set>
#include <sstream>

#include "core/format.hpp"

namespace assay {

// Copies yaml-cpp's graph, in which an alias is a second reference, into a bounded tree.
class YamlReader {
 public:
  void copy(const YAML::Node& from, YamlNode& to, int depth) {
    if (depth > kMaxYamlDepth) to.reject(strf("nested more than {} deep", kMaxYamlDepth));
    if (++values_ > kMaxYamlValues) to.reject(strf("more than {} values", kMaxYamlValues));
    if (from.IsScalar()) {
      to.kind_ = YamlNode::Kind::scalar;
      to.scalar_ = counted_text(from, to);
    } else if (from.IsSequence()) {
      to.kind_ = YamlNode::Kind::list;
      for (const auto& item : from) copy(item, add_child(to, item), depth + 1);
    } else if (from.IsMap()) {
      to.kind_ = YamlNode::Kind::mapping;
      std::set<std::string> keys;
      for (const auto& member : from) {
        YamlNode& child = add_child(to, member.first);
        if (!member.first.IsScalar()) child.reject("a key must be plain text");
        child.key_ = counted_text(member.first, child);
        if (!keys.insert(child.key_).second) child.reject("this key appears twice");
        copy(member.second, child, depth + 1);
      }
    }
  }

 private:
  static YamlNode& add_child(YamlNode& parent, const YAML::Node& marker) {
    YamlNode& child = parent.children_.emplace_back();
    child.line_ = marker.Mark().line + 1;
    return child;
  }

  std::string counted_text(const YAML::Node& scalar, const YamlNode& place) {
    bytes_ += scalar.Scalar().size();
    if (bytes_ > 4 * kMaxYamlBytes) place.reject("aliases expand to more than 4 MiB");
    return scalar.Scalar();
  }

  std::size_t values_ = 0;
  std::size_t bytes_ = 0;
};

namespace {

class IgnoreEvents final : public YAML::EventHandler {
  using Mark = YAML::Mark;
  using Anchor = YAML::anchor_t;
  using Style = YAML::EmitterStyle::value;
  void OnDocumentStart(const Mark& /*at*/) override {}
  void OnDocumentEnd() override {}
  void OnNull(const Mark& /*at*/, Anchor /*anchor*/) override {}
  void OnAlias(const Mark& /*at*/, Anchor /*anchor*/) override { has_content = true; }
  void OnScalar(const Mark& /*at*/, const std::string& /*tag*/, Anchor /*anchor*/,
                const std::string& /*value*/) override {
    has_content = true;
  }
  void OnSequenceStart(const Mark& /*at*/, const std::string& /*tag*/, Anchor /*anchor*/,
                       Style /*style*/) override {}
  void OnSequenceEnd() override {}
  void OnMapStart(const Mark& /*at*/, const std::string& /*tag*/, Anchor /*anchor*/,
                  Style /*style*/) override {}
  void OnMapEnd() override {}

 public:
  bool has_content = false;
};

// YAML::Load ignores all after the first document, and YAML::LoadAll never returns on a stray
// comma, so the rest is walked here with a bound.
void refuse_further_documents(const std::string& text) {
  std::istringstream stream{text};
  YAML::Parser parser{stream};
  for (int document = 0;; ++document) {
    IgnoreEvents events;
    if (!parser.HandleNextDocument(events)) return;
    if ((document > 0 && events.has_content) || document > 2) {
      throw InputError("expected one YAML document, but more text follows the first");
    }
  }
}

// YAML counts a lone CR as a line end, but yaml-cpp does not.
std::string with_plain_line_ends(std::string_view text) {
  std::string out{text};
  for (std::size_t i = 0; i < out.size(); ++i) {
    if (out[i] == '\r' && text.substr(i + 1, 1) != "\n") out[i] = '\n';
  }
  return out;
}

// Causes that cannot be seen in an editor, and that the parser's own message does not name.
std::string_view likely_cause(std::string_view text) {
  if (text.find("\n\t") != std::string_view::npos) return " (indent with spaces, not tabs)";
  if (text.find("\xC2\xA0") != std::string_view::npos) return " (the file has a no-break space)";
  return "";
}

}  // namespace

YamlNode YamlNode::parse(std::string_view text) {
  if (text.size() > kMaxYamlBytes) throw InputError("larger than 1 MiB");
  try {
    const std::string whole = with_plain_line_ends(text);
    refuse_further_documents(whole);
    YamlNode root;
    YamlReader{}.copy(YAML::Load(whole), root, 0);
    return root;
  } catch (const YAML::Exception& error) {
    throw InputError(
        strf("line {}: not valid YAML: {}{}", error.mark.line + 1, error.msg, likely_cause(text)));
  }
}

const std::vector<YamlNode>& YamlNode::members() const {
  if (kind_ != Kind::mapping && kind_ != Kind::empty) reject("expected 'key: value' lines");
  return children_;
}

const std::vector<YamlNode>& YamlNode::items() const {
  if (kind_ != Kind::list) reject("expected a list such as [a, b]");
  return children_;
}

const YamlNode* YamlNode::find(std::string_view key) const {
  for (const auto& member : members()) {
    if (member.key_ == key) return &member;
  }
  return nullptr;
}

const YamlNode& YamlNode::at(std::string_view key) const {
  const YamlNode* member = find(key);
  if (member == nullptr) reject(strf("'{}' is missing", key));
  return *member;
}

void YamlNode::allow_keys(const std::vector<std::string>& known, std::string_view kind) const {
  for (const YamlNode& member : members()) {
    if (std::find(known.begin(), known.end(), member.key()) == known.end()) {
      member.reject(unknown_word(kind, member.key(), known));
    }
  }
}

const std::string& YamlNode::string() const {
  if (kind_ != Kind::scalar) reject("expected a single value");
  return scalar_;
}

bool YamlNode::boolean() const {
  const std::string word = lower(string());
  if (word == "true" || word == "yes" || word == "on") return true;
  if (word == "false" || word == "no" || word == "off") return false;
  reject(strf("expected true or false, not '{}'", scalar_));
}

double YamlNode::number(double lowest, double highest) const {
  const auto value = parse_number<double>(trim(string()));
  if (!value || std::isnan(*value) || *value < lowest || *value > highest) {
    reject(strf("expected a number from {} to {}, not '{}'", lowest, highest, scalar_));
  }
  return *value;
}

int YamlNode::integer(int lowest, int highest) const {
  const double value = number(lowest, highest);
  if (value != std::floor(value)) reject(strf("expected a whole number, not '{}'", scalar_));
  return static_cast<int>(value);
}

void YamlNode::reject(std::string_view problem) const {
  throw InputError(key_.empty() ? strf("line {}: {}", line_, problem)
                                : strf("line {}: {}: {}", line_, key_.substr(0, 60), problem));
}

}  // namespace assay
