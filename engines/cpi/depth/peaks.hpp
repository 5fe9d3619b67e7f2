// For each pixel, the plane in which it is sharpest.
#pragma once

#include <vector>

#include "depth/sharpness.hpp"

namespace plenor::cpi {

/// Images, row by row.
struct Peaks {
  Index rows = 0;
  Index columns = 0;
  std::vector<float> depth;
  /// From 0 to 1: how far the peak stands above the noise and above any other.
  std::vector<float> confidence;
};

/// `depths` are those of the sharpness's planes, in rising or falling order.
Peaks find_peaks(plugin::Job& job, const Sharpness& sharpness, const std::vector<double>& depths);

/// Gives each pixel under that confidence the depth of the nearest one that reaches it, if any
/// does.
void fill_from_neighbours(Peaks& peaks, double least_confidence);

}  // namespace plenor::cpi
