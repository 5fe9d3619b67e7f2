// Γ's sum and minus projections, without Γ.
#pragma once

#include "correlate/correlation.hpp"
#include "pairs/pairing.hpp"

namespace plenor::cpi {

/// With the job's corrections, and without the pairs of neighbours.
Projections project_gamma(plugin::Job& job, const Correlation& correlation, const Pairing& pairing);

}  // namespace plenor::cpi
