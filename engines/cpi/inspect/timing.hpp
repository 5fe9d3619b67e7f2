// The frames' totals over time: how steady the light is, and how far B lags behind A.
#pragma once

#include <vector>

#include "inspect/survey.hpp"

namespace plenor::cpi {

/// Of one sensor's total in a frame.
struct Brightness {
  double mean = 0;
  double deviation = 0;
  /// The part of the deviation that neighbouring frames share, which speckle and shot noise do not.
  double slow_deviation = 0;
  Index step = 1;  ///< the frames in each entry of the series
  std::vector<double> means;
  std::vector<double> lows;
  std::vector<double> highs;
};

std::array<Brightness, 2> brightness_of(plugin::Job& job, const Survey& survey, Index most_entries);

/// Frames of A whose light B saw `lag` frames later.
struct Stretch {
  Index first = 0;
  Index count = 0;
  Index lag = 0;
  double significance = 0;  ///< in standard deviations
};

struct Timing {
  /// The correlation of all frames at each lag from -reach to reach, in standard deviations.
  std::vector<double> scores;
  /// More than one means that a sensor dropped or gained frames. None: no lag stands out.
  std::vector<Stretch> stretches;

  Index reach() const { return static_cast<Index>(scores.size() / 2); }
};

Timing find_lags(plugin::Job& job, const Survey& survey,
                 const std::array<Brightness, 2>& brightness, Index most_lag);

}  // namespace plenor::cpi
