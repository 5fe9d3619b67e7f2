// Frames that are made from other frames as they are read: --rotate-b and --bin-t.
#pragma once

#include <vector>

#include "acquisition/sensor.hpp"
#include "plenor/plugin/job.hpp"

namespace plenor::cpi {

/// For each unbinned pixel of the region, once it is turned clockwise about its centre: the nearest
/// one before, or -1 where that is masked or outside. Nothing is interpolated, so counts stay
/// whole.
std::vector<Index> rotation_sources(const Sensor& sensor, double degrees);

/// The same frames with the sensor's region made of those pixels, and dark elsewhere.
plugin::Value rotated_frames(plugin::Job& job, const plugin::Value& frames, const Sensor& sensor,
                             const std::vector<Index>& sources);

/// `count` sums of `sensor.bin_t` frames each, from the frame `first` on.
plugin::Value summed_frames(plugin::Job& job, const plugin::Value& frames, const Sensor& sensor,
                            Index first, Index count);

}  // namespace plenor::cpi
