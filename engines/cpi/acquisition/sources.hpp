// Which frames of which acquisition a result was made from, so that none is counted twice or paired
// with the wrong one.
#pragma once

#include <optional>
#include <vector>

#include "acquisition/acquisition.hpp"

namespace plenor::cpi {

/// The attribute `sources`: a group with the ranges of frames, as first and count, of each
/// acquisition. An acquisition is named by a checksum of its first frames, so it may be moved.
Attributes sources_of(plugin::Job& job, const plugin::Value& frames,
                      const std::vector<FrameRange>& ranges);

/// Frames that both have, if there are any.
std::optional<FrameRange> shared_frames(const Attributes& sources, const Attributes& others);
/// Adds the others' frames.
void add_sources(Attributes& sources, const Attributes& others);

/// Throws Error, naming the lost file, if the cameras' gaps would shift B's frames against A's.
void check_gaps(const std::vector<plugin::Value>& cameras, const std::vector<FrameRange>& ranges,
                Index lag);

/// Warns if one camera may have lost its first files.
void warn_of_other_starts(plugin::Job& job, const std::vector<plugin::Value>& cameras);

}  // namespace plenor::cpi
