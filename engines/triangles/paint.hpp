// Painting a drawing in 8 bits, as an SVG renderer does, and measuring its error.
#pragma once

#include <vector>

#include "plenor/plugin/drawing.hpp"
#include "plenor/plugin/job.hpp"

namespace plenor::triangles {

/// Stretched to another size, with its points rounded to a hundredth of a pixel.
Drawing resized(Drawing drawing, Index width, Index height);

/// uint8 (Y, X, 3).
plugin::Value paint(plugin::Job& job, Drawing drawing, Attributes attributes = {});

/// uint8 (T, Y, X, 3). Frame t shows the first `counts[t]` triangles; the counts rise.
plugin::Value paint_frames(plugin::Job& job, Drawing drawing, std::vector<Index> counts);

/// float64: the summed square error against `target`, a uint8 (Y, X, 3) of the drawing's size, of
/// the background alone and then after each triangle.
plugin::Value errors_of(plugin::Job& job, Drawing drawing, const plugin::Value& target);

}  // namespace plenor::triangles
