// Recognising a file without reading it.
#pragma once

#include <string>

namespace plenor {

/// The file's number in its file system, its size and its dates. Machines that share the file see
/// the same stamp, and a copy or a changed file has another. "" if the file is missing.
std::string file_stamp(const std::string& path);

}  // namespace plenor
