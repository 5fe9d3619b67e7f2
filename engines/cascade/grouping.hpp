// From the many windows that fire around an object to one box.
#pragma once

#include "model.hpp"
#include "plenor/math/region.hpp"

namespace plenor::cascade {

struct Detection {
  Index frame = 0;
  Box box;
  int score = 0;  ///< the number of windows behind it
};

/// OpenCV's groupRectangles, frame by frame: averages each cluster of similar windows, and keeps
/// those of more than `min_neighbors` that lie inside no stronger one. 0 keeps every window.
/// The boxes are clipped to the image, and sorted by frame, falling score, and place.
std::vector<Detection> group_windows(std::vector<Detection> windows, int min_neighbors, Size image);

}  // namespace plenor::cascade
