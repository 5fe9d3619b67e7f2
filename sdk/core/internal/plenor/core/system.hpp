// Facts about the process and the machine. All are thread-safe, unless they say otherwise.
#pragma once

#include <cstdint>
#include <string>

namespace plenor {

/// "0.1.0"
const char* version();

/// The cores that this process may use, within its affinity and its container's quota.
int usable_cores();

/// Whether those are all the cores that the machine has.
bool owns_every_core();

/// The machine's memory in bytes, or its container's limit if that is less.
std::uint64_t usable_memory();

/// The processor time of all the process's threads so far.
double cpu_seconds();

/// An environment variable, or "" if it is not set.
std::string environment(const char* name);

/// Sets a variable unless it is set already. Only while the process has one thread.
void set_default_environment(const char* name, const char* value);

/// The columns of the terminal that shows stderr, or 0 if stderr goes elsewhere.
int terminal_width();

}  // namespace plenor
