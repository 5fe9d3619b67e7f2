// L-BFGS, from the library LBFGS++.
#pragma once

#include <functional>
#include <vector>

#include "plenor/math/region.hpp"

namespace plenor::cpi {

/// Gives its value at a point, and fills in the gradient there.
using Objective = std::function<double(const float* point, float* gradient)>;

/// The vectors of the point's length that minimise() holds.
inline constexpr Index minimiser_vectors = 22;

/// The best point that it finds in that many steps. Its first step has a length of 1.
std::vector<float> minimise(const Objective& objective, std::vector<float> start, Index steps);

}  // namespace plenor::cpi
