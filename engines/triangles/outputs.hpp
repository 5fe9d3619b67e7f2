// The forms in which both operations give a drawing.
#pragma once

#include <string>
#include <utility>
#include <vector>

#include "plenor/abi/descriptor.hpp"
#include "plenor/plugin/drawing.hpp"
#include "plenor/plugin/job.hpp"

namespace plenor::triangles {

using NamedValues = std::vector<std::pair<const char*, plugin::Value>>;

/// Reads an input that should be a drawing.
Drawing load_drawing(plugin::Job& job, const plugin::Value& tree);

class Presenter {
 public:
  /// Appends the outputs picture, drawing and animation, and the parameters that size them.
  static void describe(OperationDescriptor& descriptor);

  /// For drawings of this size. `attributes` go with a picture that keeps the size.
  Presenter(plugin::Job& job, Index width, Index height, Attributes attributes = {});

  /// The wanted outputs. Nothing is painted until they are read.
  NamedValues present(const Drawing& drawing, const Attributes& notes = {}) const;

 private:
  plugin::Job& job_;
  Index width_;
  Index height_;
  Index frame_width_ = 0;
  Index frame_height_ = 0;
  Attributes attributes_;
};

}  // namespace plenor::triangles
