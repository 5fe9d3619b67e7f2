#include "aperture/windows.hpp"

#include <algorithm>
#include <cmath>

#include "narrow.hpp"

namespace plenor::cpi {
namespace {

constexpr std::int32_t never = std::numeric_limits<std::int32_t>::max();
/// Kernels number a slab's cells in 32 bits.
constexpr Index most_cells = Index{1} << 28;

/// Along one axis.
struct Spans {
  /// In multiples of `grain`. They hold the pixels that are a rounding error outside, too.
  Spans(const Aperture& aperture, std::size_t axis, Index size_a, Index size_b, Index grain)
      : length(grain) {
    const auto clipped = [&](double pixel) {
      return static_cast<Index>(std::clamp(pixel, 0.0, static_cast<double>(size_b)));
    };
    const double reach = std::min(aperture.radius_on_b(), 1e15) + 1e-6;
    for (Index j = 0; j < size_a; ++j) {
      const double middle = aperture.place_a(axis, j, size_a) * aperture.mag_b +
                            aperture.axis_b.at(axis) + centre(size_b);
      const Index first = aperture.is_open() ? 0 : clipped(std::ceil(middle - reach));
      const Index end = aperture.is_open() ? size_b : clipped(std::floor(middle + reach) + 1);
      starts.push_back(narrow(first / grain * grain));
      length = std::max(length, round_up(end, grain) - starts.back());
    }
    for (std::int32_t& start : starts) {
      start = std::min(start, narrow(round_up(size_b, grain) - length));
    }
    if (size_a * length > most_cells) {
      refuse("the regions are too large for this --aperture: crop or bin them");
    }
    for (Index j = 0; j < size_a; ++j) {
      for (Index k = starts[j]; k < starts[j] + length; ++k) {
        const double apart = aperture.place_a(axis, j, size_a) - aperture.place_b(axis, k, size_b);
        squares.push_back(k >= size_b ? -1 : aperture.is_open() ? 0 : apart * apart);
      }
    }
  }

  Index length;
  std::vector<std::int32_t> starts;
  std::vector<double> squares;  ///< of each cell's distance; -1 beyond the sensor
};

}  // namespace

Windows::Windows(const Shape& gamma_shape, const Aperture& disc)
    : gamma(gamma_shape), aperture(disc), pitch(round_up(gamma[3], run_pixels)) {
  const Spans x(aperture, 0, gamma[1], gamma[3], run_pixels);
  const Spans y(aperture, 1, gamma[0], gamma[2], 1);
  width = x.length;
  height = y.length;
  lefts = x.starts;
  tops = y.starts;

  std::vector<double> ranked = x.squares;
  ranked.erase(std::remove(ranked.begin(), ranked.end(), -1.0), ranked.end());
  std::sort(ranked.begin(), ranked.end());
  const auto count_of = [&](auto fits) {
    return narrow(std::partition_point(ranked.begin(), ranked.end(), fits) - ranked.begin());
  };
  for (const double square : x.squares) {
    needs.push_back(square < 0 ? never : count_of([&](double other) { return other < square; }));
  }
  const double most = aperture.radius * aperture.radius;
  for (const double square : y.squares) {
    spares.push_back(count_of([&](double along_x) { return square + along_x <= most; }));
  }
  for (auto run = needs.begin(); run != needs.end(); run += run_pixels) {
    least_needs.push_back(*std::min_element(run, run + run_pixels));
  }
  if (*std::max_element(spares.begin(), spares.end()) == 0) {
    refuse("no pair of pixels lies within --aperture ", aperture.radius,
           ": check the magnifications and the optical axes");
  }
}

std::pair<Index, Index> Windows::chord(Index ya, Index dy, Index xa) const {
  const std::int32_t* need = needs.data() + xa * width;
  const std::int32_t spare = spares[ya * height + dy];
  Index first = 0;
  Index end = width;
  while (first < end && need[first] >= spare) ++first;
  while (first < end && need[end - 1] >= spare) --end;
  return {first, end};
}

bool Windows::is_inside(Index pixel_a, Index pixel_b) const {
  const Index ya = pixel_a / gamma[1];
  const Index xa = pixel_a % gamma[1];
  const Index dy = pixel_b / gamma[3] - tops[ya];
  const Index dx = pixel_b % gamma[3] - lefts[xa];
  return dy >= 0 && dy < height && dx >= 0 && dx < width &&
         needs[xa * width + dx] < spares[ya * height + dy];
}

std::pair<Index, Index> Windows::owned_rows(Index first, Index end) const {
  if (tops.front() <= tops.back()) {
    return {first == 0 ? 0 : tops[first], end == gamma[0] ? gamma[2] : tops[end]};
  }
  return {end == gamma[0] ? 0 : tops[end - 1], first == 0 ? gamma[2] : tops[first - 1]};
}

}  // namespace plenor::cpi
