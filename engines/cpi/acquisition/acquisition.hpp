// Which pixels of which frames are correlated: the inputs and parameters that say so, checked.
#pragma once

#include <vector>

#include "acquisition/sensor.hpp"
#include "plenor/plugin/operation.hpp"

namespace plenor::cpi {

struct FrameRange {
  Index first = 0;
  Index count = 0;
};

struct Acquisition {
  Sensor a;
  Sensor b;
  /// A's frames as the user numbers them. B's are `lag` later.
  std::vector<FrameRange> ranges;
  Index lag = 0;
  Index frames = 0;
  /// How the pixels were chosen. Results record it, and merge only if they agree in it.
  Attributes attributes;

  Shape gamma_shape() const { return {a.rows, a.columns, b.rows, b.columns}; }
};

std::vector<Input> acquisition_inputs();
std::vector<Parameter> acquisition_parameters();
/// `none`, `x`, `y` or `xy`, for the sensor 'a' or 'b'.
Parameter mirror_parameter(char sensor);

/// Throws Error, naming the flag or file, unless the job describes an acquisition. With
/// `any_lengths`, cameras of unequal length give the frames that both have.
Acquisition read_acquisition(plugin::Job& job, bool any_lengths = false);
/// The frames that hold A, and those that hold B, as they were given.
std::vector<plugin::Value> frames_of(const plugin::Job& job);
/// The same with the ranges joined, as bits, uint8 or uint16: the inputs of a pass that correlates.
std::vector<plugin::Value> selected_frames(plugin::Job& job, const Acquisition& acquisition);

}  // namespace plenor::cpi
