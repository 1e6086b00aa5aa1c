#include "acceptance/plot.hpp"

#include <cmath>
#include <limits>

namespace assay::acceptance {
namespace {

constexpr double kPlotWidth = 720;
constexpr double kPlotLeft = 44;
constexpr double kPlotTop = 8;
constexpr double kPlotBottom = 130;

std::string rack_of(const ShownNode* node) { return node->state.label("rack"); }

Html plot_label(double x, double y, const char* anchor, const std::string& text) {
  return Html::element(strf(R"(text x="{:.1f}" y="{:.1f}" text-anchor="{}")", x, y, anchor), text);
}

Html plot_line(double x1, double y1, double x2, double y2) {
  return Html::element(
      strf(R"(line x1="{:.1f}" y1="{:.1f}" x2="{:.1f}" y2="{:.1f}")", x1, y1, x2, y2), {});
}

// Names each rack that has room for it.
Html rack_bands(const std::vector<const ShownNode*>& nodes, double step) {
  constexpr double kLetterWidth = 6;
  Html bands;
  for (std::size_t first = 0, end = 0; first < nodes.size(); first = end) {
    const std::string rack = rack_of(nodes[first]);
    while (end < nodes.size() && rack_of(nodes[end]) == rack) ++end;
    const double left = kPlotLeft + step * static_cast<double>(first);
    const double width = step * static_cast<double>(end - first);
    if (width < kLetterWidth * static_cast<double>(rack.size() + 1)) continue;
    bands += plot_line(left, kPlotTop, left, kPlotBottom);
    bands += plot_label(left + width / 2, kPlotBottom + 14, "middle", rack);
  }
  return bands;
}

}  // namespace

Html plot_cards(const std::vector<ShownNode>& nodes, const CardFigure& figure,
                const char* caption) {
  double low = std::numeric_limits<double>::max();
  double high = std::numeric_limits<double>::lowest();
  std::vector<const ShownNode*> in_order;
  for (const ShownNode& node : nodes) {
    in_order.push_back(&node);
    for (const CardFigures& card : node.inventory.gpus) {
      low = std::min(low, (card.*figure.member).value_or(low));
      high = std::max(high, (card.*figure.member).value_or(high));
    }
  }
  if (low > high) return {};
  std::ranges::stable_sort(in_order, {}, rack_of);
  // At least a tenth of the value, so that noise does not look like a spread.
  const double margin =
      std::max({(high - low) / 10, (std::abs(high) / 10 - (high - low)) / 2, 1.0});
  low -= margin;
  high += margin;
  const auto y_of = [&](double value) {
    return kPlotBottom - (value - low) / (high - low) * (kPlotBottom - kPlotTop);
  };
  const double step = (kPlotWidth - kPlotLeft) / static_cast<double>(nodes.size());

  Html drawing = rack_bands(in_order, step);
  for (const double share : {0.0, 0.25, 0.5, 0.75, 1.0}) {
    const double value = std::round(low + share * (high - low));
    drawing += plot_line(kPlotLeft, y_of(value), kPlotWidth, y_of(value));
    drawing += plot_label(kPlotLeft - 6, y_of(value) + 3, "end", strf("{:.0f}", value));
  }
  double x = kPlotLeft + step / 2;
  for (const ShownNode* node : in_order) {
    std::string dots;
    for (const CardFigures& card : node->inventory.gpus) {
      if (const auto& value = card.*figure.member)
        dots += strf("M{:.1f} {:.1f}h0", x, y_of(*value));
    }
    drawing += Html::element(strf(R"(path class="{}" d="{}")", name_of(node->state.decision), dots),
                             Html::element("title", node->state.node_id));
    x += step;
  }
  const std::string frame = strf(R"(svg viewBox="0 0 {} {}" role="img" aria-label="{}")",
                                 kPlotWidth, kPlotBottom + 20, caption);
  return Html::element("figure",
                       Html::element("figcaption", caption) + Html::element(frame, drawing));
}

}  // namespace assay::acceptance
