#include "gate/ledger/indexes.hpp"

#include <cmath>

#include "base/text.hpp"
#include "gate/transitions/holds.hpp"

namespace assay::gate {
namespace {

constexpr std::array kGroupLabels{"lot", "rack"};
const std::string kCardCounts = "cards";  // counters named "MODEL\tLOT", as are the next
const std::string kFailureCounts = "failures";

std::string typical_counts(const std::string& cohort) { return "typical/" + cohort; }
std::string by_figure(const CardFigure& figure) { return strf("figure/{}", figure.name); }

void put_or_drop(Batch& batch, Key key, const std::string& text, int step) {
  batch.writes[std::move(key)] = step > 0 ? Write{text} : Write{};
}

// Text that sorts as the rank does. It has the digits that a stored number keeps.
std::string rank_text(double rank) {
  constexpr double kLargest = 1e12;
  const double stored = parse_number<double>(json_number(rank)).value_or(0);
  return strf("{:016}", std::llround(1000 * (std::clamp(stored, -kLargest, kLargest) + kLargest)));
}

}  // namespace

std::vector<std::string> groups_of(const NodeState& node) {
  std::vector<std::string> groups{keys::nodes_with(node.decision)};
  if (node.watched && node.watched->wants_burn) groups.push_back(keys::kWantingBurn);
  if (node.watched && node.watched->is_on_watchlist()) groups.push_back(keys::kWatchlist);
  for (const char* label : kGroupLabels) {
    if (const std::string name = node.label(label); !name.empty())
      groups.push_back(keys::nodes_in(label, name));
  }
  return groups;
}

void index_node(const NodeState& node, const std::string& text, int step, Batch& batch) {
  batch.additions[{keys::kNodes, std::string{name_of(node.decision)}}] += step;
  for (const std::string& cause : causes_of(node)) batch.additions[{keys::kCauses, cause}] += step;
  if (const auto& typical = node.typical) {
    const std::string group = typical_counts(typical->cohort);
    batch.additions[{group, strf("tensor {}", rules::bucket_of(typical->tensor_tflops))}] += step;
    if (typical->temperature_c)
      batch.additions[{group, strf("temperature {}", *typical->temperature_c)}] += step;
  }

  for (std::string& group : groups_of(node))
    put_or_drop(batch, {std::move(group), node.node_id}, text, step);
}

void name_groups(const NodeState* before, const NodeState& node, Batch& batch) {
  for (const char* label : kGroupLabels) {
    const std::string name = node.label(label);
    if (!name.empty() && (before == nullptr || name != before->label(label)))
      batch.writes[{keys::groups(label), name}] = {"{}"};
  }
}

void index_inventory(const Inventory& inventory, int step, Batch& batch) {
  for (const CardFigures& card : inventory.gpus)
    batch.additions[{kCardCounts, strf("{}\t{}", card.model, inventory.lot)}] += step;
  for (const CardFigure& figure : kCardFigures) {
    std::optional<double> worst;
    for (const CardFigures& card : inventory.gpus) {
      if (const auto rank = figure.rank(card)) worst = std::min(*rank, worst.value_or(*rank));
    }
    if (!worst) continue;
    put_or_drop(batch, {by_figure(figure), strf("{} {}", rank_text(*worst), inventory.node_id)},
                "{}", step);
  }
}

void index_case(const RmaCase& rma, int step, Batch& batch) {
  if (!rma.cleared) batch.additions[{kFailureCounts, strf("{}\t{}", rma.model, rma.lot)}] += step;
  put_or_drop(batch,
              {rma.status == CaseStatus::closed ? keys::kClosedCases : keys::kOpenCases,
               strf("{} {}", format_timestamp(rma.opened_at), rma.uuid)},
              encode(rma), step);
}

rules::TypicalCounts load_typical(Store& store, const std::string& cohort) {
  rules::TypicalCounts counts;
  for (const auto& [name, nodes] : store.counts(typical_counts(cohort))) {
    auto& histogram = name.starts_with("tensor") ? counts.tensor : counts.temperature_c;
    histogram[parse_number<int>(after(name, " ").value_or("")).value_or(0)] = nodes;
  }
  return counts;
}

std::vector<FailureRate> load_failure_rates(Store& store) {
  Counts cards = store.counts(kCardCounts);
  Counts failures = store.counts(kFailureCounts);
  for (const auto& [name, count] : failures) cards.try_emplace(name, 0);
  std::vector<FailureRate> rates;
  for (const auto& [name, count] : cards) {
    rates.push_back({name.substr(0, name.find('\t')), std::string{after(name, "\t").value_or("")},
                     static_cast<std::uint64_t>(count),
                     static_cast<std::uint64_t>(failures[name])});
  }
  return rates;
}

// No card of a later node can be worse than that node's place in the index.
std::vector<PlacedCard> worst_cards(Store& store, const CardFigure& figure, std::size_t limit,
                                    const std::function<bool(const Inventory&)>& wanted) {
  std::multimap<std::string, PlacedCard> best;
  const auto is_settled = [&](const std::string& rank) {
    return best.size() >= limit && rank >= best.rbegin()->first;
  };
  for (Range range{.group = by_figure(figure)}; range.limit > 0;) {
    const std::vector<Item> items = store.list(range);
    if (std::ssize(items) < range.limit) range.limit = 0;
    for (const Item& item : items) {
      range.after = item.key.name;
      if (is_settled(range.after.substr(0, range.after.find(' ')))) {
        range.limit = 0;
        break;
      }
      const Loaded<Inventory> node{store, keys::inventory(after(range.after, " ").value_or(""))};
      if (!node.exists() || !wanted(node.value)) continue;
      for (const CardFigures& card : node.value.gpus) {
        if (const auto rank = figure.rank(card))
          best.emplace(rank_text(*rank), PlacedCard{node.value.node_id, node.value.rack, card});
      }
      while (best.size() > limit) best.erase(std::prev(best.end()));
    }
  }
  std::vector<PlacedCard> cards;
  for (auto& [rank, card] : best) cards.push_back(std::move(card));
  return cards;
}

}  // namespace assay::gate
