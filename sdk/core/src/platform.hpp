// What CORE's portable files need from the system. posix/ and windows/ each define all of it.
#pragma once

#include <cstddef>
#include <filesystem>

namespace plenor::platform {

/// Fresh pages straight from the system, or null if it has none to give.
std::byte* map_pages(std::size_t bytes);
void unmap_pages(std::byte* start, std::size_t bytes);

/// Whether this user may change an existing file, or add to a folder.
bool is_writable(const std::filesystem::path& path);

}  // namespace plenor::platform
