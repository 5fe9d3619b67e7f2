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

/// Makes an empty file or folder that only its owner can open. Throws Error.
void create_private(const std::filesystem::path& path, bool folder);

/// Gives `to` the owner, group, mode and access lists of `from`, if that exists, as far as this
/// user may. Nobody gains access by what could not be kept.
void copy_protection(const std::filesystem::path& from, const std::filesystem::path& to);

/// Swaps two names in one step. False if the file system cannot.
bool exchange(const std::filesystem::path& a, const std::filesystem::path& b);

}  // namespace plenor::platform
