// The neighbourhood filters, and resizing.
#pragma once

#include <vector>

#include "plenor/plugin/operation.hpp"

namespace plenor::improc {

plugin::Operation sobel();
plugin::Operation derivative();
plugin::Operation gaussian();
plugin::Operation box();
plugin::Operation convolve();
plugin::Operation median();
plugin::Operation erode();
plugin::Operation dilate();
plugin::Operation resize();

inline std::vector<plugin::Operation> filter_operations() {
  return {sobel(),  derivative(), gaussian(), box(),   convolve(),
          median(), erode(),      dilate(),   resize()};
}

}  // namespace plenor::improc
