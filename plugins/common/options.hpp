// Options that several formats share.
#pragma once

#include "plenor/abi/descriptor.hpp"

namespace plenor::formats {

/// A reader that gives a palette's colours sets the attribute `has_palette`, so that the host can
/// ask again for the indices where an operation wants labels.
inline Parameter palette_option() {
  return Parameter::choice("palette", "Read a palette picture as colours, or as its indices",
                           {"colours", "indices"});
}

/// The host applies it to a folder of images.
inline Parameter gaps_option() {
  return Parameter::choice("gaps",
                           "For numbered images that lack some: refuse, fill in zeros, or close up",
                           {"refuse", "fill", "close"});
}

}  // namespace plenor::formats
