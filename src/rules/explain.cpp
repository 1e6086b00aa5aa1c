#include "rules/explain.hpp"

#include <algorithm>
#include <cstring>
#include <set>

#include "core/format.hpp"
#include "core/yaml.hpp"
#include "rules/xids.hpp"

namespace assay::rules {
namespace {

constexpr std::string_view kSignatures =
#include "data/signatures.yaml.inc"
    ;
constexpr std::size_t kLongestShown = 300;
constexpr auto kNowhere = std::string_view::npos;

std::vector<std::string> strings(const Value* list) {
  std::vector<std::string> items;
  if (list == nullptr) return items;
  for (const Value& item : list->items()) {
    if (item.string().find_first_not_of("* ") == std::string::npos) item.reject("it says nothing");
    items.push_back(item.string());
  }
  return items;
}

Signature read_signature(const Value& entry) {
  entry.allow_keys({"when", "after", "explains", "symptom", "cause", "remedies"});
  const Value* symptom = entry.find("symptom");
  return {.name = entry.key(),
          .when = strings(&entry.at("when")),
          .after = strings(entry.find("after")),
          .explains = strings(entry.find("explains")),
          .symptom = symptom != nullptr && symptom->boolean(),
          .cause = entry.at("cause").string(),
          .remedies = strings(&entry.at("remedies"))};
}

class Log {
 public:
  explicit Log(std::string_view text) : text_(text), folded_(lower(text)) {}

  // Where the first line that holds one of the patterns starts, at or after `from`.
  std::size_t find(const std::vector<std::string>& patterns, std::size_t from) const {
    std::size_t first = kNowhere;
    for (const std::string& pattern : patterns)
      first = std::min(first, find_one(lower(pattern), from));
    return first;
  }

  LogLine line_at(std::size_t offset) const {
    const std::string_view before = text_.substr(0, offset);
    std::string_view rest = text_.substr(offset);
    return {1 + static_cast<std::uint64_t>(std::count(before.begin(), before.end(), '\n')),
            printable(trim(take_line(rest)).substr(0, kLongestShown))};
  }

  LogLine line(std::uint64_t number) const {
    std::string_view rest = text_;
    while (--number > 0) take_line(rest);
    return line_at(text_.size() - rest.size());
  }

 private:
  // Searches for the pattern's longest plain part, and tries the whole only on those lines.
  std::size_t find_one(const std::string& pattern, std::size_t from) const {
    const auto parts = split(pattern, '*');
    const std::string& anchor =
        *std::max_element(parts.begin(), parts.end(),
                          [](const auto& a, const auto& b) { return a.size() < b.size(); });
    for (std::string_view rest = std::string_view{folded_}.substr(from); !rest.empty();) {
      const auto* hit = static_cast<const char*>(
          memmem(std::data(rest), rest.size(), anchor.data(), anchor.size()));
      if (hit == nullptr) break;
      rest.remove_prefix(rest.rfind('\n', hit - rest.data()) + 1);
      const std::size_t start = folded_.size() - rest.size();
      if (matches_wildcard('*' + pattern + '*', take_line(rest))) return start;
    }
    return kNowhere;
  }

  std::string_view text_;
  std::string folded_;
};

std::optional<Failure> match(const Signature& signature, const Log& log) {
  Failure failure{signature.name, signature.cause, signature.symptom};
  std::size_t from = 0;
  for (const auto* patterns : {&signature.after, &signature.when}) {
    if (patterns == &signature.after && patterns->empty()) continue;
    from = log.find(*patterns, from);
    if (from == kNowhere) return std::nullopt;
    failure.evidence.push_back(log.line_at(from));
  }
  failure.remedies = signature.remedies;
  return failure;
}

std::optional<Failure> match(const KernelEvent& event, const Log& log) {
  const Xid xid = classify(event);
  if (xid.kind == XidClass::notice) return std::nullopt;
  return Failure{.signature = label(event),
                 .cause = strf("{}{}: {} ({})", label(event),
                               event.bus_id.empty() ? "" : " at " + event.bus_id, xid.meaning,
                               name_of(xid.kind)),
                 .symptom = !needs_action(xid.kind),
                 .hardware = xid.kind == XidClass::hardware,
                 .evidence = {log.line(event.first_line)},
                 .remedies = xid.kind == XidClass::transient
                                 ? std::vector<std::string>{"nothing, unless it repeats"}
                                 : remedies(xid.kind, event.kind)};
}

}  // namespace

std::vector<Signature> built_in_signatures() {
  std::vector<Signature> signatures;
  add_signatures(kSignatures, signatures);
  return signatures;
}

void add_signatures(std::string_view yaml, std::vector<Signature>& signatures) {
  const Value document = parse_yaml(yaml);
  for (const Value& entry : document.members()) {
    std::erase_if(signatures, [&](const Signature& old) { return old.name == entry.key(); });
    signatures.push_back(read_signature(entry));
  }
  std::vector<std::string> names;
  names.reserve(signatures.size());
  for (const Signature& signature : signatures) names.push_back(signature.name);
  for (const Value& entry : document.members()) {
    for (const std::string& name : strings(entry.find("explains"))) {
      if (std::count(names.begin(), names.end(), name) == 0) {
        entry.at("explains").reject(unknown_word("signature", name, names));
      }
    }
  }
}

std::vector<Failure> explain(std::string_view log, const KernelLog& events,
                             const std::vector<Signature>& signatures) {
  const Log searchable{log};
  std::vector<Failure> failures;
  std::set<std::string> explained;
  for (const Signature& signature : signatures) {
    const auto failure = match(signature, searchable);
    if (!failure) continue;
    failures.push_back(*failure);
    explained.insert(signature.explains.begin(), signature.explains.end());
  }
  for (Failure& failure : failures)
    failure.symptom = failure.symptom || explained.contains(failure.signature);
  for (const KernelEvent& event : events.events) {
    if (const auto failure = match(event, searchable)) failures.push_back(*failure);
  }
  std::stable_sort(failures.begin(), failures.end(), [](const Failure& a, const Failure& b) {
    return std::tuple{!a.hardware, a.symptom, a.evidence.back().line} <
           std::tuple{!b.hardware, b.symptom, b.evidence.back().line};
  });
  return failures;
}

}  // namespace assay::rules
