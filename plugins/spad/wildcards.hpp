#pragma once

#include <string>
#include <vector>

namespace plenor::spad {

/// The files and folders that a pattern matches, in no order, by the system's own rules: * and ?
/// everywhere, and [a-z] except on Windows.
std::vector<std::string> paths_like(const std::string& pattern);

}  // namespace plenor::spad
