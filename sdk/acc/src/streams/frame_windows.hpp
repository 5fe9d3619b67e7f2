// Keeping only some windows of each frame, and showing them as whole frames again. At 64 x 64 per
// sensor that is a sixteenth of what a SwissSPAD2 sends.
#pragma once

#include "plenor/acc/value.hpp"
#include "plenor/plugin/stream.hpp"

namespace plenor {

/// (Y, X) regions of a frame.
using Windows = std::vector<Region>;

/// The windows of some consecutive frames.
struct FrameBlock {
  plugin::FrameRun run;
  /// For each window, a dense array (run.count, rows, columns).
  std::vector<std::vector<std::byte>> windows;
};

using FrameBlocks = std::vector<std::shared_ptr<const FrameBlock>>;

/// Checks them, and widens those of packed bits to whole bytes. None stands for the whole frame.
Windows settle_windows(const Spec& frame, Windows windows);
Region bounds_of(const Windows& windows);
/// For one frame.
std::size_t window_bytes(DType dtype, const Windows& windows);

/// Copies from the frames `run` of a delivery that covers the windows.
std::shared_ptr<const FrameBlock> crop(DType dtype, const plugin::Delivery& delivery,
                                       const plugin::FrameRun& run, const Windows& windows);

/// An array (frames.count, Y, X) that reads as zeros wherever the blocks hold nothing.
Value windowed_frames(const Spec& frame, const plugin::FrameRun& frames, Windows windows,
                      FrameBlocks blocks);

}  // namespace plenor
