// Folding neighbours along an axis into one value.
#pragma once

#include "images.hpp"

namespace plenor::improc {

/// The sum, as a `dtype`, of each `factor` neighbours along an axis. A remainder is left out.
plugin::Value summed_along(plugin::Job& job, const plugin::Value& image, int axis, Index factor,
                           DType dtype);

}  // namespace plenor::improc
