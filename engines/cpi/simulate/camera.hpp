// What all simulated experiments share: the source's brightness, and the camera's dark counts.
#pragma once

#include <cmath>
#include <vector>

#include "plenor/math/random.hpp"
#include "simulate/scene.hpp"

namespace plenor::cpi {

/// A frame's pixels: each row has A's, then B's.
inline constexpr Index frame_pixels = 2 * sensor_side * sensor_side;

inline Spec frames_spec(Index count) {
  return Spec::array(DType::bit, {count, sensor_side, 2 * sensor_side}, "TYX",
                     Attributes::group({{"layout", "swissspad2"}}));
}

inline void fire(std::uint8_t* bits, Index pixel) { bits[pixel / 8] |= 1U << pixel % 8; }

/// Fires a pixel with the probability 1 − exp(−photons).
inline void expose(std::uint8_t* bits, Index pixel, float photons, Random& random) {
  if (photons == 0) return;
  // The first test, which the second implies, spares most pixels the exponential.
  const auto chance = static_cast<float>(random.uniform());
  if (chance < photons && chance < 1 - std::exp(-photons)) fire(bits, pixel);
}

/// The source's brightness in a frame, relative to its mean.
inline double flicker_at(const Attributes& parameters, Index frame) {
  constexpr double pi = 3.141592653589793;
  constexpr double period = 250;
  const double swing = std::sqrt(2) * std::sin(2 * pi * static_cast<double>(frame) / period);
  return 1 + parameters["flicker"].real() * swing;
}

class DarkCounts {
 public:
  explicit DarkCounts(const Attributes& parameters) {
    const auto usual = static_cast<float>(parameters["dark_rate"].real());
    const Index hot = parameters["hot_pixels"].integer();
    if (usual == 0 && hot == 0) return;
    chances_.assign(frame_pixels, usual);
    Random random(0);  // One camera, whatever the seed.
    for (Index placed = 0; placed < hot;) {
      float& chance = chances_[random.integer(0, frame_pixels - 1)];
      if (chance != usual) continue;
      chance = static_cast<float>(random.uniform(0.3, 0.9));
      ++placed;
    }
  }

  void add(std::uint8_t* bits, Random& random) const {
    for (std::size_t i = 0; i < chances_.size(); ++i) {
      if (chances_[i] > 0 && random.uniform() < chances_[i]) fire(bits, static_cast<Index>(i));
    }
  }

 private:
  /// That each pixel fires in the dark; empty if none ever does.
  std::vector<float> chances_;
};

}  // namespace plenor::cpi
