// What a process runs on and with. All are thread-safe.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace plenor {

std::int64_t process_id();

/// "Linux 6.1.0 x86_64"
std::string system_name();

/// Differs between machines, and after each boot where the system tells of one.
std::string boot_identity();

/// Every environment variable, as NAME=value.
std::vector<std::string> environment_entries();

/// The files of the libraries that this process has loaded.
std::vector<std::string> loaded_libraries();

/// The file of the library that holds an address. Throws Error if none does.
std::string library_holding(const void* address);

/// Loads a library for good, by its path or as the system finds its name, and gives the address of
/// `symbol`, or null if it has none. Throws Error with the loader's reason.
void* find_symbol(const std::string& library, const char* symbol);

}  // namespace plenor
