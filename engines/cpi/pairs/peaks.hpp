// The peak of a projection: where it is, how wide, and how far above the noise.
#pragma once

#include <vector>

#include "plenor/math/region.hpp"

namespace plenor::cpi {

/// NaN for what cannot be told.
struct PairPeak {
  /// Of a Gaussian on a level that is fitted to it, in cells. The widths are standard deviations.
  double x;
  double y;
  double width_x;
  double width_y;
  /// The highest cell's value.
  double height;
  /// That, less the mean of the cells around the peak, over their standard deviation.
  double snr;
};

/// Cells that are NaN take no part.
PairPeak measure_peak(const std::vector<double>& cells, Index rows, Index columns);

}  // namespace plenor::cpi
