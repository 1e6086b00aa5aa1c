#include "core/json.hpp"

#include <algorithm>
#include <cmath>
#include <nlohmann/json.hpp>
#include <set>

#include "core/error.hpp"
#include "core/format.hpp"
#include "core/text.hpp"

namespace assay {
namespace {

using nlohmann::json;

// Checks syntax and limits before any tree is built.
class LimitCheck final : public nlohmann::json_sax<json> {
 public:
  bool null() override { return count_value(); }
  bool boolean(bool /*value*/) override { return count_value(); }
  bool number_integer(number_integer_t /*value*/) override { return count_value(); }
  bool number_unsigned(number_unsigned_t /*value*/) override { return count_value(); }
  bool number_float(number_float_t /*value*/, const string_t& /*text*/) override {
    return count_value();
  }
  bool string(string_t& /*value*/) override { return count_value(); }
  bool binary(binary_t& /*value*/) override { return count_value(); }
  bool start_object(std::size_t /*size*/) override { return open(); }
  bool start_array(std::size_t /*size*/) override { return open(); }
  bool end_object() override { return close(); }
  bool end_array() override { return close(); }

  bool key(string_t& name) override {
    if (!keys_.back().insert(name).second) {
      throw InputError(strf("the key '{}' appears twice in one object", name.substr(0, 60)));
    }
    return true;
  }

  bool parse_error(std::size_t /*at*/, const std::string& /*token*/,
                   const json::exception& error) override {
    std::string_view message = error.what();
    message.remove_prefix(message.find("] ") + 2);  // the library's own error id
    throw InputError(strf("not valid JSON: {}", message.substr(0, 200)));
  }

 private:
  bool count_value() {
    if (++values_ > kMaxJsonValues) throw InputError(strf("more than {} values", kMaxJsonValues));
    return true;
  }
  bool open() {
    if (keys_.size() == kMaxJsonDepth) {
      throw InputError(strf("nested more than {} deep", kMaxJsonDepth));
    }
    keys_.emplace_back();
    return count_value();
  }
  bool close() {
    keys_.pop_back();
    return true;
  }

  std::vector<std::set<std::string>> keys_;
  std::size_t values_ = 0;
};

bool is_container(std::string_view encoded) {
  return encoded.size() > 2 && (encoded.starts_with('{') || encoded.starts_with('['));
}

std::string lay_out(char open, const std::vector<std::string>& parts, char close, bool flat) {
  if (flat) return open + join(parts, ", ") + close;
  std::string out{open};
  for (const char c : '\n' + join(parts, ",\n")) {
    out += c;
    if (c == '\n') out += ' ';
  }
  return out + '\n' + close;
}

}  // namespace

bool JsonView::is_object() const { return value_->is_object(); }
bool JsonView::is_array() const { return value_->is_array(); }

std::optional<JsonView> JsonView::find(std::string_view key) const {
  if (!is_object()) reject("expected an object");
  const auto member = value_->find(key);
  if (member == value_->end() || member->is_null()) return std::nullopt;
  JsonView child{*member};
  child.parent_ = this;
  child.key_ = member.key();
  return child;
}

std::vector<std::string> JsonView::keys() const {
  if (!is_object()) reject("expected an object");
  std::vector<std::string> names;
  for (const auto& member : value_->items()) names.push_back(member.key());
  return names;
}

std::size_t JsonView::array_size() const {
  if (!value_->is_array()) reject("expected a list");
  return value_->size();
}

JsonView JsonView::at(std::size_t index) const {
  JsonView child{value_->at(index)};
  child.parent_ = this;
  child.index_ = index;
  return child;
}

bool JsonView::boolean() const {
  if (!value_->is_boolean()) reject("expected true or false");
  return value_->get<bool>();
}

double JsonView::number() const {
  if (!value_->is_number()) reject("expected a number");
  return value_->get<double>();
}

std::int64_t JsonView::integer(std::int64_t lowest, std::int64_t highest) const {
  const double value = number();
  if (value != std::floor(value)) reject("expected a whole number");
  if (value < static_cast<double>(lowest) || value > static_cast<double>(highest)) {
    reject(strf("expected a number from {} to {}", lowest, highest));
  }
  return static_cast<std::int64_t>(value);
}

std::uint64_t JsonView::count() const {
  if (value_->is_number_unsigned()) return value_->get<std::uint64_t>();
  return integer(0, std::int64_t{1} << 53);
}

std::string JsonView::string() const {
  if (!value_->is_string()) reject("expected a string");
  return value_->get<std::string>();
}

std::string JsonView::as_text() const { return value_->is_string() ? string() : value_->dump(); }

void JsonView::reject(std::string_view problem) const {
  throw InputError(parent_ == nullptr ? std::string{problem} : strf("{}: {}", path(), problem));
}

std::string JsonView::path() const {
  std::string out;
  for (const JsonView* view = this; view->parent_ != nullptr; view = view->parent_) {
    out.insert(0, view->key_.empty() ? strf("[{}]", view->index_) : strf(".{}", view->key_));
  }
  return out.starts_with('.') ? out.substr(1) : out;
}

JsonDocument::JsonDocument(std::string_view text) {
  if (text.size() > kMaxJsonBytes) throw InputError("larger than 8 MiB");
  // The parser would take a zero byte for the end, and ignore what follows.
  if (text.find('\0') != std::string_view::npos) throw InputError("not valid JSON: a zero byte");
  LimitCheck check;
  json::sax_parse(text, &check);
  root_ = std::make_shared<const json>(json::parse(text));
}

std::string json_string(std::string_view text) {
  return json(text).dump(-1, ' ', false, json::error_handler_t::replace);
}

std::string json_number(double value) {
  return std::isfinite(value) ? strf("{:.6g}", value) : "null";
}

std::string json_array(const std::vector<std::string>& items) {
  const bool flat = std::none_of(items.begin(), items.end(), [](std::string_view item) {
    return is_container(item) || item.size() > 40;
  });
  return lay_out('[', items, ']', flat);
}

std::string json_minified(std::string_view text) {
  std::string out;
  bool in_string = false;
  bool escaped = false;
  for (const char c : text) {
    if (in_string || (c != ' ' && c != '\n')) out += c;
    if (c == '"' && !escaped) in_string = !in_string;
    escaped = c == '\\' && !escaped;
  }
  return out;
}

JsonObjectWriter& JsonObjectWriter::add(std::string_view key, std::string_view encoded_value) {
  members_.push_back(strf("\"{}\": {}", key, encoded_value));
  flat_ = flat_ && !is_container(encoded_value);
  return *this;
}

std::string JsonObjectWriter::text() const { return lay_out('{', members_, '}', flat_); }

}  // namespace assay
