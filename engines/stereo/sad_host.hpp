// Block matching of one frame on the host.
#pragma once

#include "matching.hpp"

namespace plenor::stereo {

/// Running sums down the columns and along the rows make the cost of a window independent of its
/// size.
template <class Pixel, class Cost>
class BlockMatcher {
 public:
  /// `scratch` holds two rows of costs.
  BlockMatcher(const Search& search, const Pixel* left, const Pixel* right, Cost* scratch)
      : search_(search),
        views_{left, right},
        columns_(scratch),
        costs_(scratch + Index{search.width} * search.count),
        chooser_(search) {}

  void match(Tile& tile, float* disparities) {
    const Search& s = search_;
    std::fill(columns_, costs_, Cost{0});
    for (int y = s.top - s.radius; y < s.top + s.radius; ++y) add_row(y, std::plus<>());
    for (int y = s.top; y < s.top + s.rows; ++y) {
      add_row(y + s.radius, std::plus<>());
      sum_windows();
      chooser_.start(costs_);
      for (int x = s.left; x < s.left + s.columns; ++x) *disparities++ = disparity_at(x);
      add_row(y - s.radius, std::minus<>());
      if (y % 16 == 0) tile.report(static_cast<double>(y - s.top) / s.rows);
    }
  }

 private:
  static constexpr Cost no_cost = RowChooser<Cost>::no_cost;

  /// A pixel's value or, with a cap, its clipped horizontal Sobel gradient.
  Pixel compared_at(int view, int x, int y) const {
    const auto at = [&](int dx, int dy) -> int {
      return views_[view][Index{std::clamp(y + dy, 0, search_.height - 1)} * search_.width +
                          std::clamp(x + dx, 0, search_.width - 1)];
    };
    if (search_.cap == 0) return static_cast<Pixel>(at(0, 0));
    const int gradient = at(1, -1) - at(-1, -1) + 2 * (at(1, 0) - at(-1, 0)) + at(1, 1) - at(-1, 1);
    return static_cast<Pixel>(std::clamp(gradient >> search_.shift, -search_.cap, search_.cap) +
                              search_.cap);
  }

  /// Rows outside the picture add nothing, which clips the window.
  template <class Combine>
  void add_row(int y, Combine combine) {
    if (y < 0 || y >= search_.height) return;
    const int width = search_.width;
    const int count = search_.count;
    reversed_right_.clear();
    for (int x = width - 1 - search_.first; x > -search_.first - count; --x) {
      reversed_right_.push_back(compared_at(1, x, y));
    }
    for (int x = 0; x < width; ++x) {
      const Pixel left = compared_at(0, x, y);
      const Pixel* right = reversed_right_.data() + (width - 1 - x);
      Cost* column = columns_ + Index{x} * count;
      for (int i = 0; i < count; ++i) {
        const Pixel other = right[i];
        const auto difference = static_cast<Pixel>(std::max(left, other) - std::min(left, other));
        column[i] = static_cast<Cost>(combine(column[i], Cost{difference}));
      }
    }
  }

  void sum_windows() {
    const int width = search_.width;
    const int count = search_.count;
    const int radius = search_.radius;
    std::vector<Cost> window(static_cast<std::size_t>(count));
    const auto add_column = [&](int x, auto combine) {
      if (x < 0 || x >= width) return;
      const Cost* column = columns_ + Index{x} * count;
      std::transform(window.begin(), window.end(), column, window.begin(), combine);
    };
    for (int x = 0; x < radius; ++x) add_column(x, std::plus<Cost>());
    for (int x = 0; x < width; ++x) {
      add_column(x + radius, std::plus<Cost>());
      // Skip the candidates whose window leaves the right picture.
      const int least = std::min(x + radius, width - 1) - (width - 1) - search_.first;
      const int most = std::max(x - radius, 0) - search_.first;
      Cost* costs = costs_ + Index{x} * count;
      std::copy(window.begin(), window.end(), costs);
      std::fill(costs, costs + std::clamp(least, 0, count), no_cost);
      std::fill(costs + std::clamp(most + 1, 0, count), costs + count, no_cost);
      add_column(x - radius, std::minus<Cost>());
    }
  }

  float disparity_at(int x) const {
    const auto [index, rival, passed] = chooser_.choose(x);
    const Cost* at = costs_ + Index{x} * search_.count + index;
    const bool unrivalled = search_.uniqueness >= 0 && search_.count > 3 && rival == no_cost;
    if (!passed || *at == no_cost || unrivalled) return unknown;
    const auto whole = static_cast<float>(search_.first + index);
    if (index == 0 || index == search_.count - 1 || at[-1] == no_cost || at[1] == no_cost) {
      return whole;
    }
    // The parabola's vertex stays short of half a pixel, so that rounding gives the winner back.
    constexpr float limit = 0.5F - 0x1p-15F;
    const auto fall = static_cast<float>(at[-1] - *at);
    const auto rise = static_cast<float>(at[1] - *at);
    return whole + std::clamp((fall - rise) / (2 * (fall + rise)), -limit, limit);
  }

  Search search_;
  std::array<const Pixel*, 2> views_;
  Cost* columns_;
  Cost* costs_;
  std::vector<Pixel> reversed_right_;
  RowChooser<Cost> chooser_;
};

}  // namespace plenor::stereo
