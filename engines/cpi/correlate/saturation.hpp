// --linearise: a one-bit pixel counts two photons as one. In thermal light that can be undone.
//
// A binned pixel is taken as several samples of one speckle. `dark` is the product of the two
// pixels' shares of dark samples, and `per_sample` 1 over the product of their numbers of samples.
#pragma once

namespace plenor::cpi {

/// 1 / dark − 1 / (dark + Γ), as finish.cl has it: 0 for a pair that is never dark together.
inline float linearised(double covariance, double dark, double per_sample) {
  const double both = dark + covariance * per_sample;
  return both > 1e-5 * dark && dark > 0 ? static_cast<float>(covariance / (dark * both)) : 0;
}

/// The inverse.
inline float saturated(double linear, double dark, double per_sample) {
  return static_cast<float>(linear * dark * dark / (1 - linear * dark * per_sample));
}

/// The mean number of photons that gives that mean of clicks.
inline double photons(double mean, double samples) {
  return mean < samples ? mean / (1 - mean / samples) : 0;
}

}  // namespace plenor::cpi
