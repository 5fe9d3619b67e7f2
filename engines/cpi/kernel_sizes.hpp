// The sizes of the GPU kernels, which `plenor tune` may replace.
#pragma once

#include "plenor/plugin/kernel_size.hpp"

namespace plenor::cpi::sizes {

/// The warps of a group along B. It has two along A.
inline Index tensor_warps(plugin::Tile& tile) {
  return plugin::KernelSize{"cpi.tensor.warps", 4, {2, 4}}.on(tile);
}
/// The groups along A that run side by side, and so share B's frames in the cache.
inline Index tensor_band(plugin::Tile& tile) {
  return plugin::KernelSize{"cpi.tensor.band", 16, {8, 16, 32}}.on(tile);
}
/// The output columns of a group, and the pixels that it holds of each step.
inline Index refocus_side(plugin::Tile& tile) {
  return plugin::KernelSize{"cpi.refocus.side", 128, {64, 128, 256}, {{"NVIDIA", "", 256}}}.on(
      tile);
}
/// The planes whose sums an item keeps in registers.
inline Index refocus_planes(plugin::Tile& tile) {
  return plugin::KernelSize{"cpi.refocus.planes", 8, {4, 8, 13, 17}, {{"NVIDIA", "", 13}}}.on(tile);
}

}  // namespace plenor::cpi::sizes
