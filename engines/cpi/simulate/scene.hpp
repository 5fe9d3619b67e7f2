// What cpi.simulate looks at: flat objects at several depths.
#pragma once

#include <vector>

#include "plenor/plugin/job.hpp"

namespace plenor::cpi {

/// The side of a simulated sensor, in pixels.
inline constexpr Index sensor_side = 256;

struct Scene {
  std::vector<double> depths;
  /// (layer, sensor_side, sensor_side), from 0 to 1.
  std::vector<float> brightness;
};

/// The job's own, or the letters C, P and I. Throws Error, naming the flag or file.
Scene read_scene(plugin::Job& job);

}  // namespace plenor::cpi
