// Which pixels of which frames are correlated: the inputs and parameters that say so, checked.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "box.hpp"
#include "plenor/plugin/operation.hpp"

namespace plenor::cpi {

/// One sensor's region of the frames.
struct Sensor {
  std::string origin;  ///< of the frames, for messages
  Index left = 0;
  Index top = 0;
  Index bin = 1;
  Index rows = 0;  ///< after binning, as `columns`
  Index columns = 0;
  /// 1 for each unbinned pixel of the region that is left out. Empty without a mask.
  std::vector<std::uint8_t> masked;

  /// The row of the frames at which a band starts.
  Index top_of(const Band& band) const { return top + band.first_row * bin; }
  Index unbinned_columns() const { return columns * bin; }
  Index unbinned_pixels(const Band& band) const { return band.pixels() * bin * bin; }
  /// Whether a band's unbinned pixel, numbered row by row, takes part.
  bool is_live(const Band& band, Index pixel) const {
    return masked.empty() || masked[band.first_row * bin * unbinned_columns() + pixel] == 0;
  }
  /// The binned pixel that it belongs to.
  Index bin_of(Index pixel) const {
    return pixel / unbinned_columns() / bin * columns + pixel % unbinned_columns() / bin;
  }
};

struct Acquisition {
  Sensor a;
  Sensor b;
  Index first_frame = 0;
  Index frames = 0;
  /// What a result needs to record of its pixels.
  Attributes attributes;

  Shape gamma_shape() const { return {a.rows, a.columns, b.rows, b.columns}; }
  /// 1 / frames². Every device multiplies by this same float, so that Γ agrees to the last bit.
  float scale() const {
    return static_cast<float>(1 / (static_cast<double>(frames) * static_cast<double>(frames)));
  }
};

std::vector<Input> acquisition_inputs();
std::vector<Parameter> acquisition_parameters();

/// Throws Error, naming the flag or file, unless the job describes an acquisition.
Acquisition read_acquisition(plugin::Job& job);
/// The frames that hold A, and those that hold B: the inputs of a pass that correlates.
std::vector<plugin::Value> frames_of(const plugin::Job& job);

}  // namespace plenor::cpi
