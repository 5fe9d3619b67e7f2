// Γ summed over one direction of both sensors, and the same in coarse cells for a fit.
#pragma once

#include <array>
#include <vector>

#include "plenor/math/region.hpp"

namespace plenor::cpi {

/// The columns, or the rows, of one sensor, each summed into one value per frame.
struct Profile {
  std::vector<double> variance;
  /// The mean, without the loss of photons that a one-bit pixel suffers. Flicker has this shape.
  std::vector<double> light;
  /// The share of each line's pixels that take part.
  std::vector<double> live;

  Index size() const { return static_cast<Index>(variance.size()); }
};

/// The covariance of each line of A with each line of B, along one axis.
struct Projection {
  Profile a;
  Profile b;
  std::vector<double> covariance;  ///< (line of A, line of B)
  Index frames = 0;
  /// The frames may hold a constant level that is not light, as a camera's do.
  bool has_pedestal = false;
};

struct Cell {
  Index row = 0;
  Index column = 0;
  double j = 0;  ///< its centre on A, in pixels from the centre of the region
  double k = 0;  ///< the same on B
  double value = 0;
  double noise = 0;   ///< the standard error of `value`
  double weight = 0;  ///< 1 / (the noise and the model's own error)²
  /// What flicker adds to it: first without a pedestal, then the corrections for one.
  std::array<double, 4> background{};
};

/// Values are scaled so that the brightest part of the signal is about 1.
struct Cells {
  std::vector<Cell> cells;
  Index rows = 0;
  Index columns = 0;
  double side_a = 1;  ///< of a cell, in pixels
  double side_b = 1;
  std::size_t backgrounds = 1;
  /// A first guess at the multiple of Cell::background[0] that flicker adds.
  double flicker = 0;
};

/// Cells of `side_a` by `side_b` lines. Those without a live pixel are left out.
Cells cells_of(const Projection& projection, Index side_a, Index side_b);

}  // namespace plenor::cpi
