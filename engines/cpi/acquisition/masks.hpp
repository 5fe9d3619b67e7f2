// The pixels to leave out: those of a mask, and the hot ones of a dark acquisition.
#pragma once

#include <vector>

#include "acquisition/acquisition.hpp"

namespace plenor::cpi {

/// Sensor::masked for the sensor 'a' or 'b', which lies in `frames`.
std::vector<std::uint8_t> read_mask(plugin::Job& job, const plugin::Value& frames,
                                    const Sensor& sensor, char letter);

}  // namespace plenor::cpi
