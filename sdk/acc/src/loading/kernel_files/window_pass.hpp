// The pass that runs a kernel file's stencil or kernel.
#pragma once

#include "loading/kernel_files/recipe.hpp"
#include "plenor/plugin/job.hpp"

namespace plenor::kernel_files {

/// Gives every output of the recipe. `source` is the user's text. Throws Error if the inputs are
/// not images of one size, or if a parameter does not fit the kernel.
std::vector<plugin::Value> add_window_pass(plugin::Job& job, const Recipe& recipe,
                                           const std::string& source);

}  // namespace plenor::kernel_files
