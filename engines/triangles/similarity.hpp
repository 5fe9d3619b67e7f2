// Structural similarity (SSIM) as a weighted square error, which the search can lower.
#pragma once

#include "plenor/plugin/job.hpp"

namespace plenor::triangles {

struct Similarity {
  /// The mean over the channels and over a 7 x 7 window around each pixel.
  double mean;
  /// float32 (Y, X, 4): a colour and a weight per pixel. At the picture, the weighted square error
  /// against these has the gradient of 1 - SSIM, up to a factor; the weights average 1.
  plugin::Value goal;
};

/// Both are uint8 (Y, X, 3), and small enough to hold whole.
Similarity compare(plugin::Job& job, const plugin::Value& picture, const plugin::Value& target);

}  // namespace plenor::triangles
