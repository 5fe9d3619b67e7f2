// Which pixels of which frames are correlated: the inputs and parameters that say so, checked.
#pragma once

#include <algorithm>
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
  /// After --bin-t.
  Index frames = 0;
  /// For --rotate-b, as rotation_sources() gives them. They leave out B's masked pixels.
  std::vector<Index> sources_b;
  /// How the pixels were chosen. Results record it, and merge only if they agree in it.
  Attributes attributes;

  /// From then on, B's region is turned by so many degrees, clockwise, before it is binned.
  void rotate_b(double degrees);

  FrameRange longest_range() const {
    return *std::max_element(ranges.begin(), ranges.end(),
                             [](auto& x, auto& y) { return x.count < y.count; });
  }
  Shape gamma_shape() const { return {a.rows, a.columns, b.rows, b.columns}; }
};

std::vector<Input> acquisition_inputs();
std::vector<Parameter> acquisition_parameters();
/// `none`, `x`, `y` or `xy`, for the sensor 'a' or 'b'.
Parameter mirror_parameter(char sensor);

/// Throws Error, naming the flag or file, unless the job describes an acquisition. With
/// `inspects`, cameras of unequal length give the frames that both have, and B is not rotated.
Acquisition read_acquisition(plugin::Job& job, bool inspects = false);
/// The same with these parameters in place of the job's.
Acquisition read_acquisition(plugin::Job& job, const Attributes& parameters, bool inspects);
/// The frames that hold A, and those that hold B, as they were given.
std::vector<plugin::Value> frames_of(const plugin::Job& job);
/// The same with the ranges joined, rotated and summed in time: the inputs of a pass that
/// correlates.
std::vector<plugin::Value> selected_frames(plugin::Job& job, const Acquisition& acquisition);

}  // namespace plenor::cpi
