// --aperture auto: the radius at which Γ steps down from signal to noise.
#pragma once

#include "correlate/rays.hpp"

namespace plenor::cpi {

struct MeasuredAperture {
  Aperture aperture;        ///< open if none was found
  double significance = 0;  ///< of the step, in standard deviations
  Index frames = 0;         ///< that were looked at

  /// Tells the user, and gives the aperture.
  Aperture announced(plugin::Job& job) const;
};

/// The radius R of the disc that best fits Γ / (⟨A⟩⟨B⟩) as one level inside and one outside, by
/// least squares, with each pair weighted by ⟨A⟩⟨B⟩. A shot-noise-limited sum over that disc has
/// the best signal to noise. It looks at a bright band of A, and at no more frames than it needs.
MeasuredAperture measure_aperture(plugin::Job& job, const Correlation& correlation,
                                  const Aperture& optics);
/// The same for a stored Γ. Without means in its summary, all pairs weigh the same.
MeasuredAperture measure_aperture(plugin::Job& job, const Rays& rays, const Summary& summary,
                                  const Aperture& optics);

}  // namespace plenor::cpi
