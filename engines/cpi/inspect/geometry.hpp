// The aperture and the rotation, which Γ shows once B is brought into line with A.
#pragma once

#include "inspect/findings.hpp"

namespace plenor::cpi {

/// Sets the findings' aperture, rotation and resolution limit, and adds a rotation that matters to
/// their correction.
void measure_geometry(plugin::Job& job, Findings& findings);

/// The selected frames of the steady stretch that have a partner at its lag.
std::vector<FrameRange> steady_ranges(const plugin::Job& job, const Findings& findings);

}  // namespace plenor::cpi
