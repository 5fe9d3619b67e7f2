// Loading plugins in the helper program first, where a crash does no harm.
#pragma once

#include <string>
#include <vector>

#include "plenor/acc/registry.hpp"

namespace plenor {

/// Those of the libraries that crash, hang or end the process as they load. With `remember`, a set
/// of files that has passed is not tried again until one changes. Where the helper cannot be
/// started, none is found.
std::vector<Rejection> find_crashing(const std::vector<std::string>& libraries, bool remember);

}  // namespace plenor
