// A few hundred patches, each found in the other view wherever it lies. They tell how far apart the
// views' rows are, and which disparities the scene has.
#pragma once

#include <vector>

#include "pair.hpp"

namespace plenor::stereo {

struct Landmark {
  float x, y;       ///< in the left view
  float disparity;  ///< to the nearest few pixels at worst
  float drop;       ///< how many rows lower it lies in the right view
};

/// From up to four frames of a grey pair, in which a difference >> `shift` has 8 bits. Some may be
/// wrong. It reads the pair, so keep that first.
std::vector<Landmark> find_landmarks(Job& job, const Pair& gray, int shift);

}  // namespace plenor::stereo
