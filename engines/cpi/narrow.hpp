// Sizes as kernels take them.
#pragma once

#include <cstdint>

#include "plenor/math/region.hpp"

namespace plenor::cpi {

inline std::int32_t narrow(Index value) { return static_cast<std::int32_t>(value); }

}  // namespace plenor::cpi
