// Bare frames from a pipe, as a stream.
#pragma once

#include "plenor/plugin/source.hpp"

namespace plenor::spad {

plugin::Source pipe_source();

}  // namespace plenor::spad
