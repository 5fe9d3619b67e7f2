// Running a task: on threads and devices, over a cluster's ranks, and through a checkpoint.
#pragma once

#include "analyser/tiling/tiling.hpp"

namespace plenor {

/// Returns when every tile is committed, or throws the first failure once all threads have
/// stopped. If no tile fits in memory, it throws Error with `must_fit`, and otherwise does nothing
/// and returns false. The calling thread runs a lane, and is timed in the phase of the task's node.
bool run_task(const Task& task, const std::vector<Device*>& devices, bool must_fit,
              Context& context, Observer& observer);

}  // namespace plenor
