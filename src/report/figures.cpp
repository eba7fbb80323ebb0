#include "report/figures.h"

#include <algorithm>
#include <charconv>

#include "report/markup.h"

namespace convoy {
namespace {

// The box that an array belongs in: its column, its height there, and its title.
using Box = std::tuple<int, int, std::string>;

Box box_of(const std::string& name) {
  constexpr int kTop = 1000;
  const auto parts = split(name, '.');
  const int column = name.starts_with("encoder") || name.starts_with("source") || name == "embedding" ? 0 : 1;
  if (name.ends_with("embedding")) return {column, -1, name == "embedding" ? "Shared embedding" : "Embedding"};
  if (parts[0] == "attention") return {column, kTop + 1, "Attention"};
  if (parts[0] == "pointer") return {column, kTop + 2, "Copy gate"};
  if (parts[0] == "output") return {column, kTop + 3, "Output layer"};
  if (parts.size() < 2 || parts[1] == "norm") return {column, kTop, "Norm"};
  int layer = -1;
  std::from_chars(parts[1].data(), parts[1].data() + parts[1].size(), layer);
  if (layer < 0) return {column, kTop, "Other"};
  return {column, layer, fmt::format("Layer {}", layer + 1)};
}

}  // namespace

std::string model_diagram(const StoredFolder& checkpoint) {
  std::map<Box, int64_t, std::greater<>> counts;
  for (const auto& [name, shape] : read_shapes(checkpoint)) counts[box_of(name)] += element_count(shape);
  counts.emplace(Box{1, -1, "Embedding"}, 0);
  counts.emplace(box_of("output"), 0);

  std::array<std::string, 2> columns;
  for (const auto& [box, count] : counts) {
    columns.at(std::get<0>(box)) +=
        fmt::format("<li><span>{}</span><b>{}</b></li>", std::get<2>(box), count > 0 ? with_commas(count) : "shared");
  }
  return fmt::format(R"(<div class="diagram"><div><ol>{}</ol><h3>Encoder</h3></div><div class="arrow">&rarr;</div>)"
                     R"(<div><ol>{}</ol><h3>Decoder</h3></div></div>)",
                     columns[0], columns[1]);
}

std::string attention_picture(const Json& map) {
  constexpr size_t kCell = 18, kMargin = 100;
  const Json &source = map.at("source"), &target = map.at("target");
  const auto label = [](const Json& token) {
    return escaped(std::string(cut_at_character(token.get<std::string>(), 16)));
  };
  std::string svg;
  for (size_t column = 0; column < source.size(); ++column) {
    svg += fmt::format(R"svg(<text transform="translate({} {}) rotate(-55)">{}</text>)svg",
                       kMargin + column * kCell + 11, kMargin - 5, label(source[column]));
  }
  for (size_t row = 0; row < target.size(); ++row) {
    const size_t y = kMargin + row * kCell;
    svg += fmt::format(R"(<text x="{}" y="{}" text-anchor="end">{}</text>)", kMargin - 6, y + 13, label(target[row]));
    for (size_t column = 0; column < source.size(); ++column) {
      const double weight = map.at("weights").at(row).at(column);
      svg += fmt::format(R"(<rect x="{}" y="{}" width="17" height="17" opacity="{:.2f}"/>)", kMargin + column * kCell,
                         y, std::max(weight, 0.04));
    }
  }
  return fmt::format(
      R"(<div class="attention run0"><svg width="{}" height="{}" role="img" aria-label="Attention">{}</svg></div>)",
      2 * kMargin + source.size() * kCell, kMargin + target.size() * kCell, svg);
}

}  // namespace convoy
