#pragma once

#include <string>
#include <vector>

namespace convoy {

struct Point {
  double x, y;
};

struct Series {
  int run = 0;          // picks the colour
  bool marked = false;  // validation, with a dot at each point, rather than training
  std::vector<Point> points;
  std::vector<double> restarts;
};

// A figure with an SVG line plot over updates; empty if there is nothing to draw.
std::string plot(const std::string& title, const std::vector<Series>& all);

}  // namespace convoy
