// Which scales and windows are searched, and how a level's pixels come from the image. Sizes and
// rounding follow OpenCV's detectMultiScale, so that the same windows see the same pixels.
#pragma once

#include <cmath>

#include "model.hpp"
#include "plenor/abi/error.hpp"
#include "plenor/math/region.hpp"

namespace plenor::cascade {

/// Halves go to the even neighbour.
inline int nearest(double value) { return static_cast<int>(std::lrint(value)); }

inline Size scaled(Size size, float scale) {
  return {nearest(static_cast<float>(size.width) * scale),
          nearest(static_cast<float>(size.height) * scale)};
}

/// The image, shrunk by `scale`, and the grid of windows on it.
struct Level {
  float scale;
  Size size;
  int step;  ///< pixels between neighbouring windows
  int columns;
  int rows;
};

struct SizeLimits {
  Size least;
  Size most;  ///< with a side of 0, there is no upper limit

  bool admit(Size size) const {
    const bool unlimited = most.width == 0 || most.height == 0;
    return size.width >= least.width && size.height >= least.height &&
           (unlimited || (size.width <= most.width && size.height <= most.height));
  }
};

/// The powers of `factor` at which the window fits the image and the limits. If the limits admit
/// none, the one nearest to the lower limit.
inline std::vector<float> choose_scales(Size image, Size window, double factor,
                                        const SizeLimits& limits) {
  constexpr std::size_t max_scales = 10000;
  std::vector<float> fitting;
  for (double scale = 1; std::nearbyint(window.width * scale) <= image.width &&
                         std::nearbyint(window.height * scale) <= image.height;
       scale *= factor) {
    if (fitting.size() == max_scales) {
      refuse("--scale-factor ", factor, " is so near 1 that it gives over ", max_scales, " scales");
    }
    fitting.push_back(static_cast<float>(scale));
  }
  std::vector<float> scales;
  for (const float scale : fitting) {
    if (limits.admit(scaled(window, scale))) scales.push_back(scale);
  }
  if (!scales.empty() || fitting.empty()) return scales;
  const auto distance = [&](float scale) {
    const Size size = scaled(window, scale);
    return std::hypot(size.width - limits.least.width, size.height - limits.least.height);
  };
  return {*std::min_element(fitting.begin(), fitting.end(),
                            [&](float a, float b) { return distance(a) < distance(b); })};
}

/// Leaves out levels that hold no window.
inline std::vector<Level> make_levels(Size image, Size window, const std::vector<float>& scales) {
  std::vector<Level> levels;
  Index stripes = 0;
  for (const float scale : scales) {
    const Size size{nearest(static_cast<float>(image.width) / scale),
                    nearest(static_cast<float>(image.height) / scale)};
    const Size places{size.width - window.width + 1, size.height - window.height + 1};
    if (places.width < 1 || places.height < 1) continue;
    const int step = scale < 2 ? 2 : 1;
    // OpenCV deals out rows in stripes, and misses the last row where the others fill them evenly.
    if (stripes == 0) stripes = divide_up(places.width, 32);
    const Index rows = std::min(divide_up(places.height, step),
                                round_up(std::max(places.height / step, 1), stripes));
    levels.push_back({scale, size, step, static_cast<int>(divide_up(places.width, step)),
                      static_cast<int>(rows)});
  }
  return levels;
}

/// A place between two pixels of the image, in 1/256 of a pixel.
using Tap = std::uint32_t;

constexpr Index first_pixel(Tap tap) { return tap / 256; }
constexpr Index second_pixel(Tap tap) { return (tap + 255) / 256; }

/// Where the centre of pixel `position` of `extent` lies among `image_extent` pixels.
inline Tap tap_at(int position, int extent, int image_extent) {
  const double scale = 1 / (static_cast<double>(extent) / image_extent);
  return nearest(256 * std::clamp(scale * (position + 0.5) - 0.5, 0.0, image_extent - 1.0));
}

/// Some rows of one level's windows, in one frame of a tile: the unit of work. Its integral images
/// start at its own top, so bands do not depend on each other.
struct Band {
  const Level* level;
  int frame;
  int first_row;
  int rows;

  int top() const { return first_row * level->step; }
  int height(Size window) const { return (rows - 1) * level->step + window.height; }
  Index windows() const { return Index{rows} * level->columns; }
};

}  // namespace plenor::cascade
