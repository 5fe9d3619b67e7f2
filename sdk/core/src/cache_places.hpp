// Where a system keeps caches. posix/ and windows/ each define this.
#pragma once

#include <filesystem>

namespace plenor::platform {

/// The folder for every program's cache, which may not exist; empty if the user has no home.
std::filesystem::path cache_home();

/// A folder among the temporary files that is this user's alone, and the same at every call. It is
/// made if need be; empty if it cannot be.
std::filesystem::path private_temporary_folder();

}  // namespace plenor::platform
