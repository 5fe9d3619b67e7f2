// What the light itself does to Γ: its drift, the pixels' saturation, and the speckle.
#pragma once

#include "acquisition/speckle.hpp"
#include "inspect/survey.hpp"

namespace plenor::cpi {

struct Drift {
  /// The relative deviation of A's total that outlasts the speckle; 0 unless it stands out.
  double deviation = 0;
  /// Its share of the total's variance.
  double share = 0;
  /// A number of frames within which it changes little.
  Index block = 0;

  /// A camera's offset makes the deviation seem small, but not its share.
  bool matters() const { return deviation > 0.01 || share > 0.3; }
};

/// `duration` is that of the speckle, in frames.
Drift measure_drift(plugin::Job& job, const Survey& survey, double duration);

/// The share of the frames in which a pixel fires, averaged with the pixels' light as weights.
/// Pixels in `hot` are left out.
double weighted_lit_share(const PixelStatistics& pixels, const std::vector<Index>& hot);

}  // namespace plenor::cpi
