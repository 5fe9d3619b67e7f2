// Grey pictures at half their size.
#pragma once

#include "frames.hpp"

namespace plenor::stereo {

/// The part of a half-size picture that covers `region`.
Region halved(const Region& region);
/// Each pixel is the mean of four. An odd last row or column counts twice.
Value halved(Job& job, const Value& picture);

}  // namespace plenor::stereo
