// The disparities that stereo.match tries.
#pragma once

#include "landmarks.hpp"
#include "views.hpp"

namespace plenor::stereo {

struct Range {
  Index first, count;
};

/// What the parameters and the `recommended` count (0 for none) leave open is widened to hold the
/// scene's landmarks. Refuses a pair whose views are swapped.
Range range_for(Job& job, Index recommended, const std::optional<Views>& views,
                const std::vector<Landmark>& landmarks);

}  // namespace plenor::stereo
