// A bucket signal from a table.
#pragma once

#include <vector>

#include "acquisition/acquisition.hpp"

namespace plenor::cpi {

/// The input `bucket` at the acquisition's frames, lagged and summed in time as B would be. Throws
/// Error, naming the file, unless it has one finite number for each of the camera's frames.
std::vector<double> read_bucket(plugin::Job& job, const Acquisition& acquisition);

}  // namespace plenor::cpi
