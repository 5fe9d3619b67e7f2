// Where B looks, compared with A, from the projections of Γ.
#pragma once

#include <array>
#include <functional>
#include <string>

#include "inspect/band_search.hpp"

namespace plenor::cpi {

struct Estimate {
  double value = 0;
  double error = 0;  ///< one standard error
};

/// Arrays are along x, then along y.
struct Alignment {
  /// Why nothing could be measured; empty if it could.
  std::string obstacle;
  /// How far the correlation stands out of the noise, in standard deviations.
  double significance = 0;
  /// For the regions as they are stored.
  BandFits apertures{};
  std::array<double, 2> offset_errors{};
  /// How far each axis's mirroring is preferred to its opposite, in standard deviations.
  std::array<double, 2> mirror_significance{};
  /// Pixels of B for each pixel of A.
  Estimate magnification;
  /// The magnification cannot be told from 1, so the apertures have exactly that.
  bool equal_magnifications = false;
  /// The share of the projections that is an even background, as flicker makes.
  double background_share = 0;
};

/// `pause` is called between the steps, and may throw to end the work.
Alignment align(const std::array<Projection, 2>& projections, const std::function<void()>& pause);

/// The noise of a projection's coarse cells, as a share of its signal's peak.
double noise_share(const Projection& projection);

}  // namespace plenor::cpi
