// The operations of the cascade engine.
#pragma once

#include "plenor/plugin/operation.hpp"

namespace plenor::cascade {

plugin::Operation detect();

}  // namespace plenor::cascade
