// The planes to focus on: the parameters that choose them, and the rays that reach them.
#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <vector>

#include "plenor/plugin/operation.hpp"

namespace plenor::cpi {

/// The ray through pixel j of A and pixel k of B crosses the plane at output pixel p·j + q·k, along
/// either axis, with all three counted from the optical axis.
struct Plane {
  double z = 0;
  double p = 0;
  double q = 0;
  /// What that adds to the output pixel when all three are counted from their region's centre.
  double shift_x = 0;
  double shift_y = 0;

  /// The half-width of the tent that spreads a ray over output pixels.
  double reach() const { return std::max(std::abs(p), std::abs(q)); }
};

/// Whether the kernels can follow its rays.
bool is_usable(const Plane& plane);

Input rays_input();
/// The magnifications, the focal length and the axes, which say where the aperture lies.
std::vector<Parameter> optics_parameters();
/// The same with the depths and --area.
std::vector<Parameter> plane_parameters();

/// Of A and B, in binned pixels, and negative for an inverted image.
std::pair<double, double> magnifications(const plugin::Job& job, Index bin_a, Index bin_b);
/// Where the optical axis meets the sensor 'a' or 'b': as x and y, in binned pixels.
std::array<double, 2> axis_offset(const plugin::Job& job, char sensor, Index bin);

/// For a Γ of pixels binned like this. Throws Error, naming the flag or the file and row.
std::vector<Plane> read_planes(plugin::Job& job, Index bin_a, Index bin_b);
/// The same for these depths, in place of --z.
std::vector<Plane> planes_at(const plugin::Job& job, const std::vector<double>& depths, Index bin_a,
                             Index bin_b);
/// The depths that A and B are focused on.
std::pair<double, double> sensor_depths(const plugin::Job& job);

}  // namespace plenor::cpi
