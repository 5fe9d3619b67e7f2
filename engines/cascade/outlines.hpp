// The picture with its boxes drawn.
#pragma once

#include "grouping.hpp"
#include "plenor/plugin/job.hpp"

namespace plenor::cascade {

/// The 8-bit image in RGB with outlines. `boxes` is sorted by frame.
plugin::Value draw_boxes(plugin::Job& job, const plugin::Value& image,
                         std::vector<Detection> boxes);

}  // namespace plenor::cascade
