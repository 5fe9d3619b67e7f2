// Frames in the forms that the passes read.
#pragma once

#include <vector>

#include "acquisition/acquisition.hpp"

namespace plenor::cpi {

/// Throws Error, naming the file, unless this is an array of frames.
void check_frames(const plugin::Value& frames);

/// The bits of a pixel of joined_frames().
inline int depth_of(DType frames) {
  return frames == DType::bit ? 1 : frames == DType::uint8 ? 8 : 16;
}

/// Several ranges one after the other, or for a single range all the frames. Types other than bits
/// and uint8 become uint16, and reading fails at a value which that does not hold. With `as_bits`,
/// all become bits, and it fails at a value above 1.
plugin::Value joined_frames(plugin::Job& job, const plugin::Value& frames,
                            std::vector<FrameRange> ranges = {}, bool as_bits = false);

}  // namespace plenor::cpi
