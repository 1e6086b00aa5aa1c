#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "core/enum_text.hpp"

namespace assay {

inline constexpr std::size_t kMaxYamlBytes = std::size_t{1} << 20;
inline constexpr int kMaxYamlDepth = 32;
inline constexpr std::size_t kMaxYamlValues = 100'000;  // after aliases are expanded

// One value of a YAML document. A wrong type is an InputError that gives the line and the key.
class YamlNode {
 public:
  // Reads a single document of UTF-8 text. Refuses a repeated key and anything past the limits.
  static YamlNode parse(std::string_view text);

  // The key that this value stands under; empty in a list.
  const std::string& key() const { return key_; }
  // An empty value counts as an empty mapping.
  const std::vector<YamlNode>& members() const;
  const std::vector<YamlNode>& items() const;
  const YamlNode* find(std::string_view key) const;
  const YamlNode& at(std::string_view key) const;

  // Refuses a mapping with any other key, and suggests the nearest. `kind` is what a key names.
  void allow_keys(const std::vector<std::string>& known, std::string_view kind = "key") const;

  const std::string& string() const;
  bool boolean() const;
  double number(double lowest, double highest) const;
  int integer(int lowest, int highest) const;

  template <class Enum>
  Enum choice(std::string_view kind) const {
    const std::string& word = string();
    try {
      return parse_enum<Enum>(kind, word);
    } catch (const InputError& error) {
      reject(error.what());
    }
  }

  [[noreturn]] void reject(std::string_view problem) const;

 private:
  friend class YamlReader;
  enum class Kind : std::uint8_t { empty, scalar, list, mapping };

  Kind kind_ = Kind::empty;
  int line_ = 1;
  std::string key_;
  std::string scalar_;
  std::vector<YamlNode> children_;
};

}  // namespace assay
