#include "wildcards.hpp"

#include <windows.h>

#include <filesystem>

namespace plenor::spad {

namespace fs = std::filesystem;

std::vector<std::string> paths_like(const std::string& pattern) {
  // The system matches only a path's last part.
  const fs::path whole = fs::u8path(pattern);
  const std::string above = whole.parent_path().u8string();
  const bool wild_above = whole.has_relative_path() && above.find_first_of("*?") != above.npos;
  std::vector<std::string> paths;
  for (const std::string& name : wild_above ? paths_like(above) : std::vector{above}) {
    const fs::path folder = fs::u8path(name);
    WIN32_FIND_DATAW entry;
    const HANDLE search = FindFirstFileW((folder / whole.filename()).c_str(), &entry);
    if (search == INVALID_HANDLE_VALUE) continue;
    do {
      if (entry.cFileName[0] != L'.') paths.push_back((folder / entry.cFileName).u8string());
    } while (FindNextFileW(search, &entry));
    FindClose(search);
  }
  return paths;
}

}  // namespace plenor::spad
