// What a group of a filter's GPU kernel makes, and the table of its sizes.
#pragma once

#include "filters/kernel_setup.hpp"
#include "plenor/plugin/kernel_size.hpp"

namespace plenor::improc {

struct GpuBlock {
  /// For filter_gpu.cl. More rows of doubles would not fit in every device's local memory.
  static GpuBlock of_windows(plugin::Tile& tile, DType work) {
    static const plugin::KernelSize group{"improc.windows.group", 128, {64, 128}};
    static const plugin::KernelSize rows{"improc.windows.rows", 8, {4, 8, 16}};
    return {group.on(tile), std::min<Index>(rows.on(tile), 64 / traits(work).bytes)};
  }
  static GpuBlock of_sobel(plugin::Tile& tile) {
    static const plugin::KernelSize group{"improc.sobel.group", 128, {64, 128, 256}};
    static const plugin::KernelSize rows{"improc.sobel.rows", 8, {4, 8, 16}};
    return {group.on(tile), rows.on(tile)};
  }

  /// Queues `kernel(input, output, stencil, arguments...)`, with `run` elements of a row for each
  /// item. A narrow image gets no more warps than it fills.
  template <class... Arguments>
  void launch(plugin::Tile& tile, const char* source, plugin::Defines defines, const char* kernel,
              const plugin::Stencil& stencil, Index run, const Arguments&... arguments) const {
    const plugin::Program program =
        build_filter(tile, source, defines("GPU_WIDTH", width)("GPU_ROWS", rows));
    const Index across = divide_up(stencil.width(), run);
    program.launch(kernel, {across, divide_up(stencil.y.output, rows), stencil.planes},
                   std::min({width, program.group_limit(kernel), round_up(across, 32)}),
                   tile.input(), tile.output(), stencil, arguments...);
  }

  Index width;  ///< in items
  Index rows;
};

}  // namespace plenor::improc
