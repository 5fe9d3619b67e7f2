// The median of a large window on a GPU: the host's half of filter_median_gpu.cl.
#pragma once

#include "filters/kernel_setup.hpp"
#include "kernels.hpp"

namespace plenor::improc {

class SortedSquares {
 public:
  SortedSquares(const plugin::Stencil& s, const KernelTypes& types) : stencil_(s), types_(types) {
    // Small squares keep a window's pixels close in the sorted order, but each sorts its halo
    // again.
    const Index width = even_part(s.x.output, std::max(s.x.window, 32));
    const Index rows = even_part(s.y.output, std::max(s.y.window, 32));
    const Index size = (width + s.x.window - 1) * (rows + s.y.window - 1) * s.z.window;
    if (size > 1 << 28) throw Error(Status::out_of_memory, "the median's window is too large");
    const auto narrow = [](Index count) { return static_cast<std::int32_t>(count); };
    squares_ = {narrow(width),
                narrow(rows),
                narrow(divide_up(s.x.output, width)),
                narrow(divide_up(s.y.output, rows)),
                std::max(s.y.window / 4, 16),
                narrow(size)};
  }

  void declare(plugin::Footprint& footprint) const {
    for (int copy = 0; copy < 2; ++copy) {
      footprint.allocates<std::byte>(key_bytes());
      footprint.allocates<std::int32_t>(count() * squares_.size);
    }
  }

  void run(plugin::Tile& tile, plugin::Defines defines) const {
    const plugin::Program program =
        build_filter(tile, kernels::filter_median_gpu, defines("WAYS", ways));
    plugin::Buffer keys = tile.allocate<std::byte>(key_bytes());
    plugin::Buffer spare_keys = tile.allocate<std::byte>(key_bytes());
    plugin::Buffer places = tile.allocate<std::int32_t>(count() * squares_.size);
    plugin::Buffer spare = tile.allocate<std::int32_t>(count() * squares_.size);
    const plugin::Items pixels(squares_.size, count());
    program.launch("gather", pixels, gpu_width, tile.input(), keys, places, stencil_, squares_);
    for (std::int32_t length = 1; length < squares_.size; length *= ways) {
      program.launch("merge_runs", pixels, gpu_width, keys, places, spare_keys, spare, squares_,
                     length);
      std::swap(keys, spare_keys);
      std::swap(places, spare);
    }
    program.launch("rank_pixels", pixels, gpu_width, places, spare, stencil_, squares_);
    const plugin::Items columns(squares_.width * divide_up(squares_.rows, squares_.strip), count());
    program.launch("median", columns, 64, keys, places, spare, tile.output(), stencil_, squares_);
  }

 private:
  /// The runs that a step of the sort merges into one.
  static constexpr std::int32_t ways = 4;

  /// As in the kernel.
  struct Squares {
    std::int32_t width, rows, across, down, strip, size;
  };

  Index count() const {
    return Index{squares_.across} * squares_.down * stencil_.planes * stencil_.channels;
  }
  Index key_bytes() const { return count() * squares_.size * traits(types_.work).bytes; }

  plugin::Stencil stencil_;
  KernelTypes types_;
  Squares squares_{};
};

}  // namespace plenor::improc
