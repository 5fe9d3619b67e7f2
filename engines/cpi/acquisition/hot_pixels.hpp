// Which pixels fire too often in the dark.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <vector>

namespace plenor::cpi {

/// 1 for each pixel whose sum over the frames lies more than `sigmas` deviations above the median.
/// The deviation is the pixels' robust spread, or the shot noise of a count where that is larger.
inline std::vector<std::uint8_t> hot_pixels(const std::vector<double>& sums, double sigmas) {
  std::vector<double> sorted = sums;
  const auto median = [&] {
    const auto middle = sorted.begin() + static_cast<std::ptrdiff_t>(sorted.size() / 2);
    std::nth_element(sorted.begin(), middle, sorted.end());
    return *middle;
  };
  const double usual = median();
  for (double& sum : sorted) sum = std::abs(sum - usual);
  constexpr double normal_deviations = 1.4826;  // in one median distance
  const double limit =
      usual + sigmas * std::max(normal_deviations * median(), std::sqrt(usual + 1));
  std::vector<std::uint8_t> hot(sums.size());
  std::transform(sums.begin(), sums.end(), hot.begin(), [&](double sum) { return sum > limit; });
  return hot;
}

}  // namespace plenor::cpi
