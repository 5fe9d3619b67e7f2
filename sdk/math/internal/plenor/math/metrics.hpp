// How alike two images are. `range` is the span of values that they could take: 255 for uint8.
#pragma once

#include <cmath>
#include <limits>

namespace plenor {

/// The peak signal-to-noise ratio, in decibels. It is infinite for equal images.
inline double psnr(double mean_square_error, double range) {
  if (mean_square_error == 0) return std::numeric_limits<double>::infinity();
  return 10 * std::log10(range * range / mean_square_error);
}

/// The inverse of psnr().
inline double mean_square_error_at(double decibels, double range) {
  return range * range / std::pow(10, decibels / 10);
}

/// The structural similarity of Wang, Bovik, Sheikh and Simoncelli, for one window.
template <class Real>
struct Ssim {
  /// They keep the two ratios steady in dark and in flat windows.
  Real c1;
  Real c2;

  explicit Ssim(Real range) : c1(range * range / 10000), c2(range * range * 9 / 10000) {}

  Real operator()(Real mean_a, Real mean_b, Real variance_a, Real variance_b,
                  Real covariance) const {
    const Real luminance = (2 * mean_a * mean_b + c1) / (mean_a * mean_a + mean_b * mean_b + c1);
    return luminance * (2 * covariance + c2) / (variance_a + variance_b + c2);
  }
};

}  // namespace plenor
