// Running a task's tiles on threads.
#pragma once

#include "analyser/tiling.hpp"

namespace plenor {

/// Returns when every tile is committed, or throws the first failure once all threads have
/// stopped. The calling thread runs the first lane, and is timed in the phase of the task's node.
void run_tiles(const Task& task, const Tiling& tiling, Workshop& workshop, Observer& observer);

}  // namespace plenor
