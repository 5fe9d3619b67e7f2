// The value below which a share of a sample lies.
#pragma once

#include <algorithm>
#include <cmath>
#include <vector>

namespace plenor::cpi {

/// Of the finite values; 0 without any.
template <class T>
T quantile(std::vector<T> values, double share) {
  const auto is_missing = [](T value) { return !std::isfinite(value); };
  values.erase(std::remove_if(values.begin(), values.end(), is_missing), values.end());
  if (values.empty()) return 0;
  const auto chosen = values.begin() + std::lround(share * static_cast<double>(values.size() - 1));
  std::nth_element(values.begin(), chosen, values.end());
  return *chosen;
}

/// The value shown as white: all but the brightest thousandth, so that a hot pixel dims nothing.
template <class T>
T white_of(const std::vector<T>& image) {
  T white = quantile(image, 0.999);
  if (white <= 0) white = quantile(image, 1);
  return white > 0 ? white : 1;
}

/// The values shown as black and as white. Black is 0 unless there are negative values.
template <class T>
std::pair<T, T> range_of(const std::vector<T>& image) {
  T black = std::min<T>(quantile(image, 0.001), 0);
  if (black == 0) black = std::min<T>(quantile(image, 0), 0);
  return {black, black < 0 && quantile(image, 1) <= 0 ? 0 : white_of(image)};
}

}  // namespace plenor::cpi
