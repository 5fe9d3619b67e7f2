// The exact share of each pixel that a triangle covers.
#pragma once

#include <algorithm>
#include <array>
#include <cmath>

#include "plenor/math/region.hpp"

namespace plenor::triangles {

/// A rectangle of pixels, without its right and bottom edges.
struct Box {
  Index left, top, right, bottom;
};

/// The part of an edge within one row of pixels.
struct Crossing {
  double left, right;
  double height;  ///< negative if the edge runs upwards

  /// The signed area of pixel `x` that lies to its right.
  double area_in(double x) const {
    if (x >= right) return height;
    if (x + 1 <= left) return 0;
    if (left == right) return height * (x + 1 - left);
    const double from = std::max(x, left);
    const double to = std::min(x + 1, right);
    return height * (from - left + (to - from) * (x + 1 - (from + to) / 2)) / (right - left);
  }
};

/// Calls `visit(y, begin, end, share)` for each run of pixels in `box` that are covered alike.
template <class Real, class Visit>
void for_each_run(const std::array<Real, 6>& points, const Box& box, Visit&& visit) {
  const auto column = [&](double x) {
    return static_cast<Index>(std::clamp<double>(x, box.left, box.right));
  };
  const auto [top, bottom] = std::minmax({points[1], points[3], points[5]});
  for (auto y = static_cast<Index>(std::max<double>(top, box.top));
       y < box.bottom && static_cast<double>(y) < bottom; ++y) {
    std::array<Crossing, 3> crossings{};
    int count = 0;
    Index begin = box.right;
    Index end = box.left;
    for (int a = 4, b = 0; b < 6; a = b, b += 2) {
      const double enters = std::clamp<double>(points[a + 1], y, y + 1);
      const double leaves = std::clamp<double>(points[b + 1], y, y + 1);
      if (enters == leaves) continue;
      const double slope =
          (double{points[b]} - points[a]) / (double{points[b + 1]} - points[a + 1]);
      const double from = points[a] + (enters - points[a + 1]) * slope;
      const double to = points[a] + (leaves - points[a + 1]) * slope;
      crossings[count++] = {std::min(from, to), std::max(from, to), leaves - enters};
      begin = std::min(begin, column(std::min(from, to)));
      end = std::max(end, column(std::max(from, to) + 1));
    }
    for (Index x = begin, next = 0; x < end; x = next) {
      double share = 0;
      next = end;
      for (int i = 0; i < count; ++i) {
        share += crossings[i].area_in(static_cast<double>(x));
        if (crossings[i].right > static_cast<double>(x)) {
          next = std::min(next, std::max(x + 1, column(crossings[i].left)));
        }
      }
      visit(y, x, next, std::min(std::abs(share), 1.0));
    }
  }
}

}  // namespace plenor::triangles
