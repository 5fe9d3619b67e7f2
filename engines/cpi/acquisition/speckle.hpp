// How long the speckle lasts and how large it is, from a sample of one sensor's lit pixels.
#pragma once

#include "acquisition/acquisition.hpp"

namespace plenor::cpi {

struct Speckle {
  /// The sum, over all lags, of a pixel's correlation with itself, without its shot noise and
  /// without what all pixels share. It is 1 if every frame is new, and T if T frames are alike.
  double frames = 1;
  /// The w, in unbinned pixels, with which neighbours correlate as exp(−d² / w²); 0 if they do not.
  double width = 0;
};

/// From some thousand frames of a range of `frames`, which are as the user gave them.
Speckle measure_speckle(plugin::Job& job, const plugin::Value& frames, const Sensor& sensor,
                        const FrameRange& range);

}  // namespace plenor::cpi
