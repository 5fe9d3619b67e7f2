// Correlation plenoptic imaging: from the frames of two sensors to images focused at any depth.
#pragma once

#include "plenor/plugin/operation.hpp"

namespace plenor::cpi {

plugin::Operation simulate();
plugin::Operation correlate();
plugin::Operation refocus();
plugin::Operation reconstruct();
plugin::Operation section();
plugin::Operation live();
plugin::Operation merge();
plugin::Operation inspect();
plugin::Operation depth();
plugin::Operation views();
plugin::Operation pairs();
plugin::Operation ghost();
plugin::Operation sofi();

}  // namespace plenor::cpi
