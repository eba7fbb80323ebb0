#include "report/plot.h"

#include <algorithm>
#include <cmath>

#include "report/markup.h"

namespace convoy {
namespace {

constexpr double kLeft = 50, kRight = 364, kTop = 10, kBottom = 196;

// An axis from `low` to `high`, widened to round numbers.
struct Scale {
  double low, high, step;

  Scale(double least, double most) {
    if (most - least <= 1e-6 * std::abs(most)) {
      const double margin = most == 0 ? 1 : std::abs(most) / 2;
      least = least == 0 ? 0 : least - margin;
      most += margin;
    }
    const double rough = (most - least) / 5, power = std::pow(10, std::floor(std::log10(rough)));
    step = power * (rough > 5 * power ? 10 : rough > 2 * power ? 5 : rough > power ? 2 : 1);
    low = std::floor(least / step) * step;
    high = std::ceil(most / step) * step;
  }

  double place(double value, double from, double to) const { return from + (value - low) / (high - low) * (to - from); }

  std::vector<double> ticks() const {
    std::vector<double> values;
    for (int64_t i = std::llround(low / step); i <= std::llround(high / step); ++i) {
      values.push_back(static_cast<double>(i) * step);
    }
    return values;
  }
};

// Means of neighbours, so that a long run's page stays small.
std::vector<Point> thinned(const std::vector<Point>& points) {
  const size_t group = 1 + points.size() / 400;
  std::vector<Point> means;
  for (size_t first = 0; first < points.size(); first += group) {
    const size_t last = std::min(first + group, points.size());
    Point& mean = means.emplace_back(points[last - 1].x, 0);
    for (size_t i = first; i < last; ++i) mean.y += points[i].y / static_cast<double>(last - first);
  }
  return means;
}

}  // namespace

std::string plot(const std::string& title, const std::vector<Series>& all) {
  std::vector<Point> points;
  for (const Series& series : all) std::ranges::copy(thinned(series.points), std::back_inserter(points));
  if (points.empty()) return "";
  const auto [lowest, highest] = std::ranges::minmax(points, {}, &Point::y);
  const Scale across(0, std::max(5.0, std::ranges::max(points, {}, &Point::x).x)), up(lowest.y, highest.y);
  const auto x = [&](double value) { return across.place(value, kLeft, kRight); };
  const auto y = [&](double value) { return up.place(value, kBottom, kTop); };

  std::string svg;
  for (const double tick : up.ticks()) {
    svg += fmt::format(
        R"(<path class="grid" d="M{0} {1:.1f}H{2}"/><text x="{3}" y="{1:.1f}" dy="4" text-anchor="end">{4}</text>)",
        kLeft, y(tick), kRight, kLeft - 6, compact(tick));
  }
  for (const double tick : across.ticks()) {
    svg +=
        fmt::format(R"(<text x="{:.1f}" y="{}" text-anchor="middle">{}</text>)", x(tick), kBottom + 18, compact(tick));
  }
  for (const Series& series : all) {
    std::string line, marks;
    for (const Point& point : thinned(series.points)) {
      line += fmt::format("{:.1f},{:.1f} ", x(point.x), y(point.y));
      if (!series.marked && series.points.size() > 1) continue;
      marks += fmt::format(R"(<circle cx="{:.1f}" cy="{:.1f}" r="2.4"><title>{:.5g} at update {:.0f}</title></circle>)",
                           x(point.x), y(point.y), point.y, point.x);
    }
    for (const double update : series.restarts) {
      if (update > across.high) continue;
      marks += fmt::format(R"(<path class="restart" d="M{:.1f} {}V{}"><title>Restart at update {:.0f}</title></path>)",
                           x(update), kTop, kBottom, update);
    }
    svg += fmt::format(R"(<g class="run{} {}"><polyline points="{}"/>{}</g>)", series.run % 6,
                       series.marked ? "valid" : "train", line, marks);
  }
  return fmt::format(
             R"(<figure><figcaption>{0}</figcaption><svg viewBox="0 0 380 220" role="img" aria-label="{0}">{1}</svg></figure>)",
             title, svg) +
         "\n";
}

}  // namespace convoy
