// Wildcards in file names.
#pragma once

#include <string>

namespace plenor {

/// By the system's own rules: * and ? everywhere; [a-z] except on Windows, where case is ignored.
bool matches_wildcard(const std::string& name, const std::string& wildcard);

}  // namespace plenor
