// A lens passes only rays up to some slope, so most pairs of pixels hold noise alone.
#pragma once

#include <array>
#include <limits>
#include <optional>
#include <vector>

#include "plenor/plugin/operation.hpp"

namespace plenor::cpi {

/// The pairs whose pixels, as places in the object, lie within `radius` of each other.
struct Aperture {
  double radius = std::numeric_limits<double>::infinity();
  /// Binned pixels per unit of length. `mag_a` is 0 where B images the lens, as in a microscope:
  /// the aperture is then a disc on B.
  double mag_a = 1;
  double mag_b = 1;
  /// Where the optical axis meets each sensor: x and y from its centre, in binned pixels.
  std::array<double, 2> axis_a{};
  std::array<double, 2> axis_b{};

  bool is_open() const { return radius == std::numeric_limits<double>::infinity(); }
  Aperture with_radius(double other) const { return {other, mag_a, mag_b, axis_a, axis_b}; }

  /// A pixel's place in the object along x (0) or y (1), on a sensor with `size` pixels that way.
  double place_a(std::size_t axis, Index pixel, Index size) const;
  double place_b(std::size_t axis, Index pixel, Index size) const;
  /// Whether each pixel of A has the middle of its disc at the same place on B in both.
  bool is_concentric_with(const Aperture& other) const;
  /// In binned pixels of B.
  double radius_on_b() const { return radius * std::abs(mag_b); }

  /// Sets `aperture` and `aperture_optics`, unless it is open.
  void record_in(Attributes& attributes) const;
  /// Open if there is no record. Throws Error if the record is damaged.
  static Aperture recorded(const Attributes& attributes);
};

Parameter aperture_parameter();

/// An open aperture with the job's magnifications and axes, for pixels binned like this.
Aperture read_optics(const plugin::Job& job, Index bin_a, Index bin_b);

inline double centre(Index extent) { return static_cast<double>(extent - 1) / 2; }

}  // namespace plenor::cpi
