// Which sensor files a path stands for.
#pragma once

#include <string>
#include <string_view>

#include "plenor/abi/file_series.hpp"

namespace plenor::spad {

bool is_sensor_file(std::string_view path);

/// How sure it is, 0 to 100, that `path` names an acquisition.
int probe(const std::string& path, std::string_view head);

/// The files, in the order of their frames, of a sensor file, a folder tree, a text file that lists
/// paths, a wildcard, or paths between commas. Throws Error if there are none, or if a folder
/// holds several series.
FileSeries find_files(const std::string& path);

}  // namespace plenor::spad
