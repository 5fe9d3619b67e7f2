// First guesses at the band of Γ, for a fit to start from.
#pragma once

#include <array>
#include <vector>

#include "inspect/ray_model.hpp"

namespace plenor::cpi {

/// Along x, then along y.
using BandFits = std::array<BandFit, 2>;

/// A few for each of the four ways to mirror B, with magnifications from 1/5 to 5.
std::vector<BandFits> likely_bands(const std::array<Cells, 2>& axes);

}  // namespace plenor::cpi
