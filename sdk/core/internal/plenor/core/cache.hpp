// The user's cache on disk: things that cost time to make again, and are never needed.
// All of this is safe between threads and processes, and none of it throws Error.
#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace plenor {

/// Where the cache is, made if need be: PLENOR_CACHE_DIR; or `plenor` in the home's cache folder
/// (XDG_CACHE_HOME, ~/.cache); or the spare folder. "" if none can be written.
std::string cache_folder();

/// "" while the home's cache folder can be written. Otherwise a folder among the temporary files
/// that only this user can enter, if one can be made.
std::string spare_cache_folder();

/// Nothing if the entry is missing or damaged. `section` is a folder's name, and `key` any text.
std::optional<std::string> read_cache(const std::string& section, std::string_view key);

/// Readers see the old entry or the new, never a part. A section drops its oldest entries beyond
/// 2000, or beyond 256 MiB.
void write_cache(const std::string& section, std::string_view key, std::string_view content);

void clear_cache(const std::string& section);

}  // namespace plenor
