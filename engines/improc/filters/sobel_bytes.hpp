// The host's Sobel from uint8 to int16 within a plane, straight from the input's rows. On a small
// image one core finishes it in less time than a device takes to start a kernel.
#pragma once

#include "plenor/plugin/stencil_geometry.hpp"
#include "plenor/plugin/tile.hpp"

namespace plenor::improc {

inline constexpr Index least_byte_columns = 66;
inline constexpr int least_byte_rows = 4;

/// For a tile of at least that size. It allocates one padded row of bytes.
void sobel_of_bytes(plugin::Tile& tile, const plugin::Stencil& stencil, bool along_x);

}  // namespace plenor::improc
