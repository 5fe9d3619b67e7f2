// What cpi.simulate looks at: flat objects at several depths.
#pragma once

#include <cmath>
#include <vector>

#include "plenor/math/region.hpp"

namespace plenor::cpi {

/// The side of a simulated sensor, in pixels.
inline constexpr Index sensor_side = 256;

struct Scene {
  std::vector<double> depths;
  /// (layer, sensor_side, sensor_side), from 0 to 1.
  std::vector<float> brightness;
};

/// The letters C, P and I side by side, a layer for each.
inline std::vector<float> three_letters() {
  constexpr Index height = 32;
  constexpr Index width = 26;
  constexpr Index gap = 10;
  constexpr double stroke = 6;
  const auto on_ring = [](double x, double y, double radius) {
    return std::abs(std::hypot(x, y) - radius + stroke / 2) < stroke / 2;
  };
  const auto is_lit = [&](Index letter, double x, double y) {
    if (letter == 0) return on_ring(x - 16, y - 16, 16);
    if (letter == 1) return x < stroke || on_ring(std::max(x - 14, 0.0), y - 11, 11);
    return std::abs(x - 11) < (y < stroke || y > height - stroke ? 11 : stroke / 2);
  };
  std::vector<float> layers(3 * sensor_side * sensor_side);
  for_each_position(Region::whole({3, height, width}), 3, [&](const Shape& at) {
    const Index y = (sensor_side - height) / 2 + at[1];
    const Index x = (sensor_side - width) / 2 + (at[0] - 1) * (width + gap) + at[2];
    if (is_lit(at[0], at[2] + 0.5, at[1] + 0.5))
      layers[(at[0] * sensor_side + y) * sensor_side + x] = 1;
  });
  return layers;
}

}  // namespace plenor::cpi
