// How sharp each plane of a stack is around each pixel.
#pragma once

#include <vector>

#include "plenor/plugin/job.hpp"

namespace plenor::cpi {

/// Widths of Gaussians.
struct FocusScales {
  double detail = 0;  ///< that smooths the planes, in pixels
  double window = 0;  ///< over which sharpness is pooled, in pixels
  double planes = 0;  ///< that smooths along z, in planes
};

/// Both are float32 (planes, y, x).
struct Sharpness {
  plugin::Value energy;  ///< of the gradient
  plugin::Value noise;   ///< what noise alone would give
};

/// A width along z that suits how quickly the smoothed planes change.
double fitting_width(plugin::Job& job, const plugin::Value& smoothed);
/// The planes at which sharpness is worth measuring: fewer where they are smoothed over many.
std::vector<Index> measured_planes(Index planes, double width);

plugin::Value smoothed(plugin::Job& job, const plugin::Value& stack, double sigma);
Sharpness sharpness_of(plugin::Job& job, const plugin::Value& smoothed_stack, const FocusScales& scales);

}  // namespace plenor::cpi
