// Sums over parts of Γ. Each box is counted, added up and dropped.
#pragma once

#include <functional>

#include "correlate/correlation.hpp"

namespace plenor::cpi {

/// One pixel of A with `count` of B in a row, and their values in Γ.
struct GammaRun {
  Index ya;
  Index xa;
  Index yb;
  Index first_xb;
  Index count;
  const float* values;
};

/// For each pixel of A, Γ summed over the pixels of B that `keeps(run, xb)` inside the aperture.
/// Its cost follows the aperture's area.
std::vector<double> sum_apertures(plugin::Job& job, const Correlation& correlation,
                                  std::function<bool(const GammaRun&, Index)> keeps);

/// `size` sums, to which `add(run, sums)` adds each run of Γ.
std::vector<double> sum_gamma(plugin::Job& job, const Correlation& correlation, Index size,
                              std::function<void(const GammaRun&, double*)> add);

}  // namespace plenor::cpi
