// Facts about the process and the machine. All are thread-safe.
#pragma once

#include <cstdint>
#include <string>

namespace plenor {

/// "0.1.0"
const char* version();

/// The cores that this process may use, within its affinity and its container's quota.
int usable_cores();

/// The machine's memory in bytes, or its container's limit if that is less.
std::uint64_t usable_memory();

/// The processor time of all the process's threads so far.
double cpu_seconds();

/// An environment variable, or "" if it is not set.
std::string environment(const char* name);

/// The columns of the terminal that shows stderr, or 0 if stderr goes elsewhere.
int terminal_width();

}  // namespace plenor
