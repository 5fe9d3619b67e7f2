// Folding a wide box on a GPU: the host's half of filter_wide_boxes.cl.
#pragma once

#include <cmath>

#include "filters/kernel_setup.hpp"
#include "filters/pixels.hpp"
#include "kernels.hpp"

namespace plenor::improc {

/// The scratch of one tile, which serves each of its boxes in turn.
class WideBoxes {
 public:
  /// For a smaller box, one launch that reads all of it costs less than passes through memory.
  static bool suit(const plugin::Halo& box) { return box.x.size() + box.y.size() > 96; }

  static void declare(plugin::Footprint& footprint, const plugin::Stencil& whole, DType work) {
    for (int buffer = 0; buffer < 3; ++buffer) footprint.allocates<std::byte>(bytes(whole, work));
  }

  WideBoxes(plugin::Tile& tile, const plugin::Stencil& whole, DType work,
            const plugin::Defines& defines)
      : program_(build_filter(tile, kernels::filter_wide_boxes, defines)),
        values_(tile.allocate<std::byte>(bytes(whole, work))),
        runs_(tile.allocate<std::byte>(bytes(whole, work))),
        spare_(tile.allocate<std::byte>(bytes(whole, work))) {}

  void run(plugin::Tile& tile, const plugin::Stencil& s, std::int32_t merge) {
    program_.launch("pad", {s.padded_width(), s.y.padded(), s.planes}, gpu_width, tile.input(),
                    values_, s);
    const Index left = fold_along(padded_area(s) * s.planes, s.padded_width(), s.y.window);
    fold_along(left, s.channels, s.x.window);
    program_.launch("unpad", gpu_items(s, 1), gpu_width, values_, tile.output(), s, merge);
  }

 private:
  static Index bytes(const plugin::Stencil& s, DType work) {
    return padded_area(s) * s.planes * traits(work).bytes;
  }

  /// Replaces `count` values by the folds of their windows, and says how many those are.
  Index fold_along(Index count, Index step, std::int32_t window) {
    if (window == 1) return count;
    const auto fold = [&](const plugin::Buffer& runs, std::int32_t length,
                          const plugin::Buffer& into, std::int32_t size) {
      const Index results = count - (size - 1) * step;
      program_.launch("fold_windows", results, gpu_width, values_, runs, into, results, step,
                      length, size);
      return results;
    };
    const auto length = static_cast<std::int32_t>(window > 12 ? std::sqrt(window) : 1);
    if (length > 1) fold(values_, 1, runs_, length);
    const Index results = fold(length > 1 ? runs_ : values_, length, spare_, window);
    std::swap(values_, spare_);
    return results;
  }

  plugin::Program program_;
  plugin::Buffer values_, runs_, spare_;
};

}  // namespace plenor::improc
