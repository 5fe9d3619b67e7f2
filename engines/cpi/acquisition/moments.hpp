// What one reading of the frames tells about each pixel, without correlating.
#pragma once

#include <vector>

#include "acquisition/acquisition.hpp"

namespace plenor::cpi {

struct Moments {
  /// Of each binned pixel over the frames.
  std::vector<double> sums;
  /// Its covariance with the last sensor's total in a frame. Empty unless asked for.
  std::vector<double> flicker;
};

/// For each sensor in its camera's frames, which are as joined_frames() gives them.
std::vector<Moments> measure(plugin::Job& job, const std::vector<Sensor>& sensors,
                             std::vector<plugin::Value> cameras, Index frames, bool flicker);

}  // namespace plenor::cpi
