// Pixels and frames that are faulty, judged from a lit acquisition.
#pragma once

#include <vector>

#include "inspect/survey.hpp"

namespace plenor::cpi {

/// Pixels of the region, numbered row by row.
struct PixelDefects {
  std::vector<Index> hot;
  std::vector<Index> dead;
};

/// Those that differ from their neighbours by `sigmas` deviations, and more abruptly than an image
/// through a lens does.
PixelDefects find_pixel_defects(const Sensor& sensor, const PixelStatistics& pixels, Index frames,
                                double sigmas);

/// Frames are numbered as the survey has them.
struct FrameRun {
  Index first = 0;
  Index count = 0;
  Index original = -1;  ///< of repeats: the frame that the first one equals
};

struct FrameFaults {
  /// False where sound frames could look the same, because they hold too little light.
  bool checked = false;
  Index count = 0;
  std::vector<FrameRun> runs;  ///< the first thousand
};

struct FrameDefects {
  FrameFaults blank;
  FrameFaults repeated;
};

/// For A and B. A repeat is found if the original is among the last 100,000 frames or so.
std::array<FrameDefects, 2> find_frame_defects(plugin::Job& job, const Survey& survey);

}  // namespace plenor::cpi
