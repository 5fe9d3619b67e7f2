// Loading plugins.
#pragma once

#include <string>
#include <vector>

namespace plenor {

/// Loads a library for good, with its symbols bound now and kept to itself, and gives the address
/// of `symbol`. Throws Error with the loader's reason.
void* load_symbol(const std::string& library, const char* symbol);

/// The `plenor` folder beside the SDK's libraries, then those in PLENOR_PATH. The working
/// directory is never searched unless it is named there.
std::vector<std::string> plugin_folders();

/// The libraries in a folder, sorted by name. Throws Error if it cannot be listed.
std::vector<std::string> libraries_in(const std::string& folder);

}  // namespace plenor
