// The pixels to leave out: those of a mask, and the hot ones of a dark acquisition, which also
// shows the camera's offset.
#pragma once

#include <vector>

#include "acquisition/acquisition.hpp"

namespace plenor::cpi {

/// Images of a sensor's unbinned region, which are empty where nothing is known.
struct Calibration {
  std::vector<std::uint8_t> masked;  ///< as Sensor::masked
  std::vector<double> dark;          ///< the mean of the dark frames
};

/// For the sensor 'a' or 'b', which lies in `frames`.
Calibration read_calibration(plugin::Job& job, const plugin::Value& frames, const Sensor& sensor,
                             char letter);

}  // namespace plenor::cpi
