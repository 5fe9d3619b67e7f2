// One reading of all the frames: what each pixel saw over time, and each frame over its pixels.
#pragma once

#include <array>
#include <vector>

#include "acquisition/sensor.hpp"
#include "plenor/plugin/job.hpp"

namespace plenor::cpi {

/// A and B, unbinned and as they are stored, with the frames that hold them.
struct Recording {
  std::array<Sensor, 2> sensors;
  std::vector<plugin::Value> cameras;
  Index frames = 0;
};

/// Images of one sensor's region. A masked pixel reads as dark.
struct PixelStatistics {
  std::vector<double> mean;
  std::vector<double> variance;
  std::vector<double> lit;  ///< the share of frames in which it is not 0
  bool is_one_bit = true;   ///< no pixel ever exceeds 1, whatever type holds it
};

/// For A and B.
struct FrameRecord {
  std::array<std::int64_t, 2> total;
  std::array<std::int64_t, 2> fingerprint;
};

struct Survey {
  std::array<PixelStatistics, 2> pixels;
  /// A FrameRecord for each frame, which the host may keep in a file.
  plugin::Value records;

  Index frames() const { return records.shape()[0]; }
  /// Those of the frames from `first` up to `end` that exist.
  std::vector<FrameRecord> read(plugin::Job& job, Index first, Index end) const;
};

Survey survey(plugin::Job& job, const Recording& recording);

}  // namespace plenor::cpi
