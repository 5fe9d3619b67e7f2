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

/// The planes without pixel noise, and without the shading towards their borders, which changes
/// with z as a focus does.
plugin::Value details_of(plugin::Job& job, const plugin::Value& stack, double sigma);
/// A width along z that suits how quickly the details change.
double fitting_width(plugin::Job& job, const plugin::Value& details);
/// The planes at which sharpness is worth measuring: fewer where they are smoothed over many.
std::vector<Index> measured_planes(Index planes, double width);

Sharpness sharpness_of(plugin::Job& job, const plugin::Value& details, const FocusScales& scales);

}  // namespace plenor::cpi
