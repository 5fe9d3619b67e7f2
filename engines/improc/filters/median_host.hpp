// The host's median, by a histogram that slides along each row.
#pragma once

#include "plenor/plugin/pass.hpp"
#include "plenor/plugin/stencil_geometry.hpp"

namespace plenor::improc {

void declare_host_median(plugin::Footprint& footprint, const plugin::Stencil& stencil, DType dtype);
void median_on_host(plugin::Tile& tile, const plugin::Stencil& stencil);

}  // namespace plenor::improc
