// Folders of numbered files, as cameras and people fill them.
#pragma once

#include <filesystem>
#include <string>
#include <string_view>
#include <vector>

#include "plenor/abi/error.hpp"
#include "plenor/abi/file_names.hpp"

namespace plenor {

struct FolderEntry {
  std::string name;
  bool is_folder;
};

/// What a folder holds, in the order of its numbers from the name `first` on, without what is
/// hidden or the system's. Empty if there is no such folder. Throws Error if it cannot be listed.
inline std::vector<FolderEntry> visible_entries(const std::filesystem::path& folder,
                                                std::string_view first = {}) {
  std::error_code fault;
  const std::filesystem::directory_iterator listing(folder, fault);
  if (fault && fault != std::errc::no_such_file_or_directory) {
    fail("the folder ", folder.u8string(), " cannot be listed: ", fault.message());
  }
  std::vector<FolderEntry> entries;
  for (const std::filesystem::directory_entry& entry : listing) {
    std::string name = entry.path().filename().u8string();
    if (name[0] == '.' || name == "lost+found" || decimal_less(name, first)) continue;
    entries.push_back({std::move(name), entry.is_directory(fault)});
  }
  std::sort(entries.begin(), entries.end(), [](const FolderEntry& a, const FolderEntry& b) {
    return decimal_less(a.name, b.name);
  });
  return entries;
}

}  // namespace plenor
