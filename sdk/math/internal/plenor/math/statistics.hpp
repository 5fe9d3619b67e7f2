// Statistics that can be gathered in parts and merged, and levels taken from histograms.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <optional>
#include <vector>

namespace plenor {

/// The count, range, mean and variance of the finite values seen. Merging follows Chan, Golub and
/// LeVeque, so a small spread around a large mean keeps its digits. Without values, mean() and
/// variance() are NaN.
struct Moments {
  std::int64_t count = 0;
  double sum = 0;
  double spread = 0;  ///< the sum of squared distances from the mean
  double min = std::numeric_limits<double>::infinity();
  double max = -std::numeric_limits<double>::infinity();

  /// From the sums of (value - shift) and of its square. The shift should be one of the values.
  static Moments from_sums(std::int64_t count, double shift, double sum, double squares, double min,
                           double max) {
    if (count == 0) return {};
    const auto n = static_cast<double>(count);
    return {count, shift * n + sum, std::max(0.0, squares - sum * sum / n), min, max};
  }

  /// Of `count` values that lie `stride` apart.
  template <class T>
  static Moments of(const T* values, std::int64_t count, std::int64_t stride = 1) {
    Moments seen;
    double shift = 0;
    double squares = 0;
    for (std::int64_t i = 0; i < count; ++i) {
      const auto value = static_cast<double>(values[i * stride]);
      if (!std::isfinite(value)) continue;
      if (seen.count++ == 0) shift = value;
      seen.sum += value - shift;
      squares += (value - shift) * (value - shift);
      seen.min = std::min(seen.min, value);
      seen.max = std::max(seen.max, value);
    }
    return from_sums(seen.count, shift, seen.sum, squares, seen.min, seen.max);
  }

  void merge(const Moments& other) {
    if (count > 0 && other.count > 0) {
      const double gap = other.mean() - mean();
      const double share = static_cast<double>(count) / static_cast<double>(count + other.count);
      spread += gap * gap * share * static_cast<double>(other.count);
    }
    count += other.count;
    sum += other.sum;
    spread += other.spread;
    min = std::min(min, other.min);
    max = std::max(max, other.max);
  }

  double mean() const { return per_value(sum); }
  /// Of the population: the divisor is the count.
  double variance() const { return per_value(spread); }
  double mean_square() const { return variance() + mean() * mean(); }

 private:
  double per_value(double total) const {
    return count > 0 ? total / static_cast<double>(count) : std::nan("");
  }
};

/// Otsu's level for a histogram of equal bins: the last bin of the lower class, in the split with
/// the most variance between the classes. The lowest such bin wins. With a single filled bin it is
/// that one, so that nothing lies above it; with none there is no level.
inline std::optional<std::size_t> otsu_bin(const std::vector<std::int64_t>& counts) {
  double total = 0;
  double total_sum = 0;
  for (std::size_t bin = 0; bin < counts.size(); ++bin) {
    total += static_cast<double>(counts[bin]);
    total_sum += static_cast<double>(counts[bin]) * static_cast<double>(bin);
  }
  std::optional<std::size_t> best;
  double best_variance = -1;
  double lower = 0;
  double lower_sum = 0;
  for (std::size_t bin = 0; bin < counts.size(); ++bin) {
    if (counts[bin] == 0) continue;
    lower += static_cast<double>(counts[bin]);
    lower_sum += static_cast<double>(counts[bin]) * static_cast<double>(bin);
    const double gap = lower * total_sum - total * lower_sum;
    const double variance = lower < total ? gap * gap / (lower * (total - lower)) : 0;
    if (variance > best_variance) {
      best_variance = variance;
      best = bin;
    }
  }
  return best;
}

/// The first filled bin that, with those before it, holds at least `share` of all the counts.
inline std::optional<std::size_t> quantile_bin(const std::vector<std::int64_t>& counts,
                                               double share) {
  std::int64_t total = 0;
  for (const std::int64_t count : counts) total += count;
  std::int64_t below = 0;
  for (std::size_t bin = 0; bin < counts.size(); ++bin) {
    below += counts[bin];
    if (below > 0 && static_cast<double>(below) >= share * static_cast<double>(total)) return bin;
  }
  return std::nullopt;
}

}  // namespace plenor
