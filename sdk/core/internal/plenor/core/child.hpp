// Running work that may crash or hang in a child process, and listening to it.
#pragma once

#include <functional>
#include <string_view>

#include "plenor/core/process.hpp"

namespace plenor {

/// Runs `command` to its end, and hands each line of its stdout and stderr to `on_line`, which says
/// whether that line is a sign of progress. After `seconds` without one, the child is killed with
/// all that it started. Where the host program ignores or reaps its children, the status is not
/// known and reads 0. Throws Error if it cannot be started. Thread-safe.
Ending follow_child(std::vector<std::string> command, double seconds,
                    const std::function<bool(std::string_view line)>& on_line);

/// In such a child: makes it end as soon as its parent has, and leave no core file.
void end_with_parent();

}  // namespace plenor
