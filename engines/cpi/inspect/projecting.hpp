// Γ's projections straight from the frames. Summing over y first leaves the covariance of A's
// column sums with B's, and likewise for rows: 2·256² products a frame, where Γ takes 256⁴.
#pragma once

#include <array>
#include <vector>

#include "inspect/projection.hpp"
#include "inspect/survey.hpp"
#include "inspect/timing.hpp"

namespace plenor::cpi {

/// Along x, then along y, without the masked pixels. It takes only as many of the stretch's frames
/// as bring the noise well under the signal.
std::array<Projection, 2> project(plugin::Job& job, const Recording& recording,
                                  const std::array<PixelStatistics, 2>& pixels,
                                  const Stretch& stretch);

}  // namespace plenor::cpi
