// A .cl file with an XML descriptor beside it, as a plugin of one operation. See
// docs/kernel-files.md.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "plenor/abi/plugin.h"

namespace plenor {

bool is_kernel_file(const std::string& path);

/// Sorted by name. Throws Error if the folder cannot be listed.
std::vector<std::string> kernel_files_in(const std::string& folder);

/// Throws Error, with the place in the descriptor. No kernel is built until the operation runs.
std::shared_ptr<const plenor_plugin> load_kernel_file(const std::string& path);

}  // namespace plenor
