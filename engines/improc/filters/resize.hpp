// Shrinking an image without mixing its pixels.
#pragma once

#include "images.hpp"

namespace plenor::improc {

/// The middle pixel of each whole block of that width, height and depth.
plugin::Value middles_of_blocks(plugin::Job& job, const plugin::Value& image,
                                const std::array<Index, 3>& block);

}  // namespace plenor::improc
