#pragma once

#include "plenor/plugin/operation.hpp"

namespace plenor::cascade {

plugin::Operation detect();
std::vector<Trial> detection_trials();

}  // namespace plenor::cascade
