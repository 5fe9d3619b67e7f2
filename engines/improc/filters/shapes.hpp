// The shapes of erode and dilate, as unions of boxes.
#pragma once

#include <cmath>
#include <string>
#include <vector>

#include "plenor/plugin/stencil.hpp"

namespace plenor::improc {

/// A box that is centred on its pixel, but for what `whole` cuts off.
inline plugin::Halo box_within(const plugin::Halo& whole, Index x, Index y, Index z) {
  const auto cut = [](const plugin::Reach& reach, Index radius) {
    return plugin::Reach{std::min(reach.before, radius), std::min(reach.after, radius)};
  };
  return {cut(whole.x, x), cut(whole.y, y), cut(whole.z, z)};
}

/// The largest boxes in a shape whose rows have the half width `radius(y, z)`, or -1 outside it.
template <class Radius>
std::vector<plugin::Halo> boxes_within(const plugin::Halo& whole, const Radius& radius) {
  std::vector<plugin::Halo> boxes;
  for (Index z = 0; z <= whole.z.before; ++z) {
    for (Index y = 0; y <= whole.y.before; ++y) {
      const Index x = radius(y, z);
      if (x > radius(y + 1, z) && x > radius(y, z + 1)) boxes.push_back(box_within(whole, x, y, z));
    }
  }
  return boxes;
}

/// The pixels whose centres lie in an ellipsoid with these radii along x, y and z, in pixels.
inline std::vector<plugin::Halo> ball_boxes(const plugin::Halo& whole,
                                            const std::array<double, 3>& radii) {
  return boxes_within(whole, [&](Index y, Index z) -> Index {
    if (y > whole.y.before || z > whole.z.before) return -1;
    const double left = 1 - std::pow(static_cast<double>(y) / radii[1], 2) -
                        (z == 0 ? 0 : std::pow(static_cast<double>(z) / radii[2], 2));
    return left < 0 ? -1 : static_cast<Index>(radii[0] * std::sqrt(left));
  });
}

/// The largest boxes in an ellipse or ellipsoid. In a plane it is OpenCV's MORPH_ELLIPSE.
inline std::vector<plugin::Halo> ellipse_boxes(const plugin::Halo& whole) {
  const auto share = [](Index offset, const plugin::Reach& reach) {
    return offset == 0 ? 0 : std::pow(static_cast<double>(offset) / double(reach.before), 2);
  };
  // The half width of a row, or -1 for one outside.
  const auto radius = [&](Index y, Index z) -> Index {
    if (y > whole.y.before || z > whole.z.before) return -1;
    const double left = 1 - share(y, whole.y) - share(z, whole.z);
    if (left < -1e-12) return -1;
    return std::lrint(static_cast<double>(whole.x.before) * std::sqrt(std::max(left, 0.0)));
  };
  return boxes_within(whole, radius);
}

/// Boxes whose union is the shape.
inline std::vector<plugin::Halo> boxes_of(const std::string& shape, const plugin::Halo& whole) {
  if (shape == "ellipse") return ellipse_boxes(whole);
  if (shape != "cross") return {whole};
  std::vector<plugin::Halo> bars{{whole.x, {}, {}}, {{}, whole.y, {}}};
  if (whole.z.size() > 1) bars.push_back({{}, {}, whole.z});
  return bars;
}

}  // namespace plenor::improc
