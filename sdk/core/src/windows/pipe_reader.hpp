#pragma once

#include "plenor/core/pipe.hpp"
#include "win32.hpp"

namespace plenor::win32 {

/// Reads from a pipe or a file, which it closes in the end.
std::unique_ptr<InputPipe> pipe_reader(Handle source);

}  // namespace plenor::win32
