#pragma once

// Finds which of a table's wordings a log line has.

#include <optional>

#include "base/text.hpp"

namespace assay {

template <class Wording>
struct WordingMatch {
  Wording wording;
  std::string_view message;  // the line from the marker on
};

// The first whose `marker` is in the line, with its `phrase` after that.
template <class Table, class Wording = typename Table::value_type>
std::optional<WordingMatch<Wording>> find_wording(const Table& wordings, std::string_view line) {
  // Most wordings share their marker with the one before.
  std::string_view marker;
  std::size_t start = 0;
  for (const Wording& wording : wordings) {
    if (wording.marker != marker) {
      marker = wording.marker;
      start = line.find(marker);
    }
    if (start != std::string_view::npos && contains(line.substr(start), wording.phrase))
      return WordingMatch<Wording>{wording, line.substr(start)};
  }
  return std::nullopt;
}

}  // namespace assay
