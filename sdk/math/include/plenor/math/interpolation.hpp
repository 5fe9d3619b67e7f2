// Interpolation on regular grids, and rounding into a pixel type.
#pragma once

#include <algorithm>
#include <cmath>
#include <limits>
#include <type_traits>

namespace plenor {

template <class T>
constexpr T lerp(T from, T to, T fraction) {
  return from + (to - from) * fraction;
}

/// The weight of linear interpolation: a triangle of area 1 that is zero from `half_width` on.
template <class T>
T tent(T distance, T half_width = 1) {
  return std::max<T>(0, 1 - std::abs(distance) / half_width) / half_width;
}

/// Where the parabola through three samples at -1, 0 and 1 turns; 0 if they lie on a line.
template <class T>
constexpr T parabola_vertex(T before, T at, T after) {
  const T curvature = before - 2 * at + after;
  return curvature != 0 ? (before - after) / (2 * curvature) : 0;
}

/// As OpenCL's convert_T_sat_rte: ties go to even, the range clamps, and NaN gives 0.
template <class T, class From>
T saturate(From value) {
  static_assert(std::is_floating_point_v<From>);
  if constexpr (std::is_floating_point_v<T>) {
    return static_cast<T>(value);
  } else {
    using Limits = std::numeric_limits<T>;
    if (value >= static_cast<From>(Limits::max())) return Limits::max();
    if (value <= static_cast<From>(Limits::min())) return Limits::min();
    return std::isnan(value) ? T{0} : static_cast<T>(std::rint(value));
  }
}

}  // namespace plenor
