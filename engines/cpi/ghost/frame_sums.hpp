// The two sums that ghost imaging takes of selected frames: over each frame, and over time.
#pragma once

#include <vector>

#include "acquisition/acquisition.hpp"

namespace plenor::cpi {

/// Each of `count` frames summed over the sensor's live pixels.
std::vector<double> frame_totals(plugin::Job& job, const plugin::Value& frames,
                                 const Sensor& sensor, Index count);

/// For each binned pixel, the sum over t of weights[t] · frame t. The weights must add up to 0.
std::vector<double> weighted_frames(plugin::Job& job, const plugin::Value& frames,
                                    const Sensor& sensor, const std::vector<double>& weights);

}  // namespace plenor::cpi
