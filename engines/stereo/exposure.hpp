// Brightness on a common scale, so that costs and penalties do not depend on a pair's contrast,
// and the two cameras may differ in exposure.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <vector>

#include "pair.hpp"

namespace plenor::stereo {

/// Takes a picture's values to levels in 8 bits, with a mean of 128 and a deviation of 56. It is in
/// integers, so that every device agrees. Kernels get it as an int4.
struct Exposure {
  std::int32_t middle;     ///< in sixteenths of a value
  std::int32_t reach;      ///< from the middle, beyond which all levels are 0 or 255
  std::int32_t gain;       ///< levels for 65536 values
  std::int32_t noise = 0;  ///< its deviation, in sixteenths of a level

  std::uint8_t operator()(int value) const {
    const int apart = std::min(std::max(value * 16 - middle, -reach), int{reach});
    return static_cast<std::uint8_t>(std::min(std::max((apart * gain >> 20) + 128, 0), 255));
  }
};

/// Of the left and the right view.
using Exposures = std::array<Exposure, 2>;

/// For each frame of a grey pair. It reads the pair, so keep that first.
std::vector<Exposures> measure_exposures(Job& job, const Pair& gray);

/// The views do not show quite the same things, which biases their means. This ties each right
/// exposure to the left one, through the pixels that a smaller pair's `winners` have matched.
void relate_exposures(Job& job, const Pair& small, const Value& winners, int first_disparity,
                      std::vector<Exposures>& exposures);

}  // namespace plenor::stereo
