// An array seen as frames of 8-bit pixels.
#pragma once

#include <optional>

#include "model.hpp"
#include "plenor/plugin/job.hpp"

namespace plenor::cascade {

/// An array of (stack axes..., rows, columns), with or without a last axis of channels.
struct Frames {
  /// Throws Error for an array that is no image or stack of images.
  explicit Frames(const plugin::Value& array);

  Shape stack;  ///< of rank 0 for a single image
  Size size;
  int channels = 1;

  /// The place in the whole stack of the frame at `position`, whose later axes are ignored.
  Index number(const Shape& position) const {
    Index number = 0;
    for (int axis = 0; axis < stack.rank(); ++axis) number = number * stack[axis] + position[axis];
    return number;
  }
};

/// Scales 0 to `white` to 0 to 255. By default white is 1 for bits and for reals that stay below 2,
/// and otherwise the top of the fewest bits, 8 or more, that hold the largest sample.
plugin::Value to_eight_bits(plugin::Job& job, const plugin::Value& image,
                            std::optional<double> white);

/// The layout of a pass that gives any region of `output` on demand.
plugin::Layout pulled_layout(const char* label, const Spec& output);

}  // namespace plenor::cascade
