// Which input pixels make each pixel of a resized axis, and by what weights.
#pragma once

#include <cmath>
#include <utility>
#include <vector>

#include "plenor/math/interpolation.hpp"
#include "plenor/plugin/stencil_geometry.hpp"

namespace plenor::improc {

/// Keys's cubic with a = -1/2 (Catmull-Rom), which reproduces parabolas.
inline double cubic_weight(double distance) {
  const double t = std::abs(distance);
  return t < 1 ? (1.5 * t - 2.5) * t * t + 1 : t < 2 ? ((2.5 - 0.5 * t) * t - 4) * t + 2 : 0;
}

/// The outer edges of the first and last pixels stay where they are.
class Resampling {
 public:
  enum class Method { linear, nearest, cubic, area };

  struct Tap {
    Index source;
    double weight;
  };

  /// An axis that stays as it is.
  Resampling() = default;
  Resampling(Index input, Index output, Method method, plugin::Border border)
      : input_(input),
        output_(output),
        method_(input == output ? Method::nearest : method),
        border_(border) {}

  /// Input pixels per output pixel.
  double step() const { return static_cast<double>(input_) / static_cast<double>(output_); }

  /// For each output pixel.
  Index taps() const {
    if (method_ == Method::area)
      return divide_up(input_, output_) + (input_ % output_ != 0 ? 1 : 0);
    return method_ == Method::nearest ? 1 : method_ == Method::linear ? 2 : 4;
  }

  /// The input pixels from and up to which the outputs in [first, last) read.
  std::pair<Index, Index> sources(Index first, Index last) const {
    // A mirrored tap may lie one pixel further in than the last real one.
    const Index margin = method_ == Method::cubic ? 1 : 0;
    return {
        std::clamp<Index>(first_tap(first) - margin, 0, std::max<Index>(input_ - 1 - margin, 0)),
        std::min(first_tap(last - 1) + taps() + margin, input_)};
  }

  /// Appends taps() taps. Those that do not count repeat the nearest pixel with no weight, so
  /// that no NaN gets in through them.
  void append_taps(Index pixel, std::vector<Tap>& taps_of_all) const {
    const Index nearest = nearest_to(pixel);
    for (Index at = first_tap(pixel); at < first_tap(pixel) + taps(); ++at) {
      const Index source = plugin::border_index(at, input_, border_);
      const double share = weight(pixel, at);
      taps_of_all.push_back(source < 0 || share == 0 ? Tap{nearest, 0} : Tap{source, share});
    }
  }

 private:
  /// The position of `halves` half pixels of the output, counted in pixels of the input. Dividing
  /// last keeps whole numbers exact.
  double edge(Index halves) const {
    return static_cast<double>(halves) * static_cast<double>(input_) / (2.0 * double(output_));
  }
  double centre(Index pixel) const { return edge(2 * pixel + 1) - 0.5; }
  Index nearest_to(Index pixel) const { return static_cast<Index>(edge(2 * pixel + 1)); }

  Index first_tap(Index pixel) const {
    if (method_ == Method::nearest) return nearest_to(pixel);
    if (method_ == Method::area) return static_cast<Index>(edge(2 * pixel));
    return static_cast<Index>(std::floor(centre(pixel))) + 1 - taps() / 2;
  }

  double weight(Index pixel, Index source) const {
    const auto at = static_cast<double>(source);
    switch (method_) {
      case Method::linear: return tent(at - centre(pixel));
      case Method::cubic: return cubic_weight(at - centre(pixel));
      case Method::nearest: return 1;
      default: break;
    }
    const double covered = std::min(at + 1, edge(2 * pixel + 2)) - std::max(at, edge(2 * pixel));
    return std::max(covered, 0.0) / step();
  }

  Index input_ = 1;
  Index output_ = 1;
  Method method_ = Method::nearest;
  plugin::Border border_ = plugin::Border::replicate;
};

}  // namespace plenor::improc
