// All that cpi.inspect has found, and its three forms: a report, a picture and parameters.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "acquisition/acquisition.hpp"
#include "aperture/measure.hpp"
#include "inspect/alignment.hpp"
#include "inspect/defects.hpp"
#include "inspect/light.hpp"
#include "inspect/timing.hpp"

namespace plenor::cpi {

/// How to bring B into line with A, in the terms of cpi.reconstruct. Arrays are along x, then y.
struct Correction {
  std::array<bool, 2> mirror{};
  std::array<double, 2> axis{};
  double magnification = 1;  ///< B's over A's
  double rotation = 0;       ///< for --rotate-b

  /// -1 if the mirroring turns clockwise into anticlockwise.
  double handedness() const { return mirror[0] == mirror[1] ? 1 : -1; }
  std::string mirror_text() const {
    return mirror[0] || mirror[1] ? concat(mirror[0] ? "x" : "", mirror[1] ? "y" : "") : "none";
  }
};

/// Arrays are for A and B, but the projections are along x and y. Frames are numbered from 0
/// through the selected ranges, and lags count from the one that was given.
struct Findings {
  Acquisition acquisition;
  std::array<Sensor, 2> sensors;  ///< as in Recording
  std::array<PixelStatistics, 2> pixels{};
  std::array<PixelDefects, 2> pixel_defects{};
  std::array<FrameDefects, 2> frame_defects{};
  std::array<Brightness, 2> brightness{};
  Timing timing{};
  /// The longest stretch of one lag; all frames, with no significance, if none was found.
  Stretch steady{};
  std::array<Projection, 2> projections{};
  Alignment alignment{};
  std::optional<Correction> correction{};
  /// B images the lens, so it shows no band to align by.
  bool is_microscope = false;
  Speckle speckle{};
  Drift drift{};
  MeasuredAperture aperture{};
  std::optional<Estimate> rotation{};  ///< as --rotate-b would undo it
  std::optional<double> resolution_limit{};

  Index lag_of(const Stretch& stretch) const { return acquisition.lag + stretch.lag; }
  /// A selected frame of A (0) or B (1), as the user numbers it.
  Index frame_number(std::size_t sensor, Index frame) const {
    auto range = acquisition.ranges.begin();
    for (; frame >= range->count && range + 1 != acquisition.ranges.end(); ++range)
      frame -= range->count;
    return range->first + frame + (sensor == 1 ? acquisition.lag : 0);
  }
};

/// Below this many standard deviations, a mirroring is a guess.
inline constexpr double sure_mirror = 3;

Attributes report_of(const Findings& findings);
/// What the user should look into, as sentences.
std::vector<std::string> warnings_of(const Findings& findings);
plugin::Value picture_of(plugin::Job& job, const Findings& findings);

/// The share of a sensor's live pixels that are not dark in a frame.
double lit_share(const Findings& findings, std::size_t sensor);

inline double rounded(double value, int decimals) {
  const double scale = std::pow(10.0, decimals);
  return std::round(value * scale) / scale + 0.0;
}

}  // namespace plenor::cpi
