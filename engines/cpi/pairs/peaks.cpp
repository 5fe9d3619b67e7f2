#include "pairs/peaks.hpp"

#include <cmath>
#include <limits>

#include "inspect/symmetric.hpp"

namespace plenor::cpi {
namespace {

/// A peak of one cell has no width that could be fitted.
constexpr double least_width = 0.25;
/// The cells around a peak that show the noise.
constexpr Index ring_width = 12;

/// The centre and the width along y and x, then the amplitude and the level.
using Gaussian = std::vector<double>;

class PeakFit {
 public:
  /// Heights count in units of the highest cell's.
  PeakFit(const std::vector<double>& cells, const Shape& shape, Index highest)
      : cells_(cells),
        shape_(shape),
        top_{highest / shape[1], highest % shape[1]},
        scale_(1 / cells[highest]) {}

  /// The window follows the widths, so each fit starts from the one before.
  Gaussian fitted() const {
    Gaussian peak{static_cast<double>(top_[0]),
                  static_cast<double>(top_[1]),
                  first_width(0),
                  first_width(1),
                  1,
                  0};
    for (int round = 0; round < 3; ++round) improve(peak, window(peak).grown(0, 2).grown(1, 2));
    return peak;
  }

  double signal_to_noise(const Gaussian& peak) const {
    const Region inner = window(peak);
    double count = 0;
    double sum = 0;
    double squares = 0;
    for_each_cell(
        inner.grown(0, ring_width).grown(1, ring_width), [&](Index y, Index x, double value) {
          if (y >= inner.start[0] && y < inner.end(0) && x >= inner.start[1] && x < inner.end(1))
            return;
          count += 1;
          sum += value;
          squares += value * value;
        });
    if (count < 8) return std::numeric_limits<double>::quiet_NaN();
    return (1 - sum / count) / std::sqrt(std::max(squares - sum * sum / count, 0.0) / (count - 1));
  }

 private:
  template <class Visit>
  void for_each_cell(const Region& wanted, Visit visit) const {
    const Region region = wanted.clipped(shape_);
    for (Index y = region.start[0]; y < region.end(0); ++y) {
      for (Index x = region.start[1]; x < region.end(1); ++x) {
        const double value = cells_[y * shape_[1] + x];
        if (!std::isnan(value)) visit(y, x, value * scale_);
      }
    }
  }

  /// From the cells in a line that are above half the height.
  double first_width(int axis) const {
    double count = 1;
    for (const Index step : {-1, 1}) {
      Shape at = top_;
      for (at[axis] += step; at[axis] >= 0 && at[axis] < shape_[axis]; at[axis] += step, ++count) {
        if (cells_[at[0] * shape_[1] + at[1]] * scale_ < 0.5) break;
      }
    }
    return std::max(count / 2.355, 0.6);
  }

  /// Out to four widths.
  static Region window(const Gaussian& peak) {
    const Region centre{{std::lround(peak[0]), std::lround(peak[1])}, {1, 1}};
    return centre.grown(0, std::lround(4 * peak[2] + 0.5)).grown(1, std::lround(4 * peak[3] + 0.5));
  }

  /// Returns the sum of the squared residuals, and adds up the normal equations.
  double misfit(const Gaussian& peak, const Region& region, Symmetric& normal,
                Gaussian& slope) const {
    double squares = 0;
    for_each_cell(region, [&](Index y, Index x, double value) {
      const double u = (static_cast<double>(y) - peak[0]) / peak[2];
      const double v = (static_cast<double>(x) - peak[1]) / peak[3];
      const double shape = std::exp(-(u * u + v * v) / 2);
      const double light = peak[4] * shape;
      const double residual = value - light - peak[5];
      const std::array<double, 6> change{light * u / peak[2],
                                         light * v / peak[3],
                                         light * u * u / peak[2],
                                         light * v * v / peak[3],
                                         shape,
                                         1};
      for (std::size_t i = 0; i < change.size(); ++i) {
        slope[i] += change[i] * residual;
        for (std::size_t j = i; j < change.size(); ++j) normal[i][j] += change[i] * change[j];
      }
      squares += residual * residual;
    });
    return squares;
  }

  /// By the method of Levenberg and Marquardt.
  void improve(Gaussian& peak, const Region& region) const {
    Symmetric normal(6);
    Gaussian slope(6);
    double least = misfit(peak, region, normal, slope);
    double damping = 0.01;
    for (int step = 0; step < 40 && damping < 1e6; ++step) {
      Symmetric damped = normal;
      for (std::size_t i = 0; i < 6; ++i) damped[i][i] += damping * (normal[i][i] + 1e-3);
      damped.invert();
      Gaussian tried = damped * slope;
      for (std::size_t i = 0; i < 6; ++i) tried[i] += peak[i];
      for (const int axis : {0, 1}) {
        const auto extent = static_cast<double>(shape_[axis]);
        tried[axis] = std::clamp(tried[axis], 0.0, extent - 1);
        tried[2 + axis] = std::clamp(tried[2 + axis], least_width, extent);
      }
      Symmetric next_normal(6);
      Gaussian next_slope(6);
      const double squares = misfit(tried, region, next_normal, next_slope);
      if (!(squares < least)) {
        damping *= 10;
        continue;
      }
      peak = tried;
      if (least - squares < 1e-7 * least) return;
      least = squares;
      normal = next_normal;
      slope = next_slope;
      damping /= 10;
    }
  }

  const std::vector<double>& cells_;
  Shape shape_;
  Shape top_;
  double scale_;
};

}  // namespace

PairPeak measure_peak(const std::vector<double>& cells, Index rows, Index columns) {
  Index highest = -1;
  for (Index i = 0; i < rows * columns; ++i) {
    if (cells[i] > (highest < 0 ? 0 : cells[highest])) highest = i;
  }
  constexpr double unknown = std::numeric_limits<double>::quiet_NaN();
  if (highest < 0) return {unknown, unknown, unknown, unknown, unknown, unknown};
  const PeakFit fit(cells, {rows, columns}, highest);
  const Gaussian peak = fit.fitted();
  return {peak[1], peak[0], peak[3], peak[2], cells[highest], fit.signal_to_noise(peak)};
}

}  // namespace plenor::cpi
