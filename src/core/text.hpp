#pragma once

#include <charconv>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace assay {

// UTF-8 text from a saved file: drops a byte-order mark and converts UTF-16.
std::string decode_text(std::string_view bytes);

std::string_view trim(std::string_view text);
std::string lower(std::string_view text);
std::vector<std::string> split(std::string_view text, char separator);
std::string join(const std::vector<std::string>& parts, std::string_view separator);

// "1 launch", "2 launches".
std::string counted(unsigned long long count, std::string_view one, std::string_view many = {});

// Replaces control characters, so that text from a node cannot steer a terminal or forge a line.
std::string printable(std::string_view text);

// "unknown KIND 'WORD'", then the nearest known word or else the whole list.
std::string unknown_word(std::string_view kind, std::string_view word,
                         const std::vector<std::string>& known);

// Nothing unless the whole text is a number of this type.
template <class T>
std::optional<T> parse_number(std::string_view text) {
  T value{};
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
  if (error != std::errc{} || end != text.data() + text.size()) return std::nullopt;
  return value;
}

}  // namespace assay
