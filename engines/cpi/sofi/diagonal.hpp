// Γ's diagonal, at the cost of one product for each pixel and frame.
#pragma once

#include "correlate/correlation.hpp"

namespace plenor::cpi {

/// For each pixel of A, its covariance with the same one of B, with the job's corrections. The
/// sensors are of one size.
std::vector<double> diagonal_of_gamma(plugin::Job& job, const Correlation& correlation);

}  // namespace plenor::cpi
