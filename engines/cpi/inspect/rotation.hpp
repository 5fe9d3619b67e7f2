// How far B is turned against A.
//
// A ray leaves the place a on A and meets B at a + u. Whatever the scene, the u of a round aperture
// point no more one way round than the other, so the mean of a × u over Γ comes from rotation
// alone.
#pragma once

#include "correlate/correlation.hpp"
#include "inspect/alignment.hpp"

namespace plenor::cpi {

struct Rotation {
  /// Clockwise, of B as it is after mirroring.
  Estimate degrees;
  /// The middle of the light, which it was measured around: x and y from A's centre, unbinned.
  std::array<double, 2> pivot{};
};

/// `aperture` is that of the correlation's pixels, with its true radius.
Rotation measure_rotation(plugin::Job& job, Correlation correlation, Aperture aperture);

}  // namespace plenor::cpi
