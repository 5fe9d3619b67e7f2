#include "plenor/core/library.hpp"

#include <algorithm>
#include <boost/dll/runtime_symbol_info.hpp>
#include <boost/dll/shared_library.hpp>
#include <filesystem>

#include "plenor/abi/error.hpp"
#include "plenor/core/system.hpp"

namespace plenor {

namespace dll = boost::dll;
namespace fs = std::filesystem;

std::vector<std::string> plugin_folders() {
  std::vector<std::string> folders{(dll::this_line_location().parent_path() / "plenor").u8string()};
  const std::string extra = environment("PLENOR_PATH");
  for (const std::string_view folder :
       split(extra, fs::path::preferred_separator == '/' ? ":" : ";")) {
    if (!folder.empty()) folders.emplace_back(folder);
  }
  return folders;
}

std::vector<std::string> libraries_in(const std::string& folder) {
  std::error_code fault;
  std::vector<std::string> libraries;
  for (const fs::directory_entry& entry : fs::directory_iterator(fs::u8path(folder), fault)) {
    if (entry.path().extension() == dll::shared_library::suffix()) {
      libraries.push_back(fs::weakly_canonical(entry.path()).u8string());
    }
  }
  if (fault) fail(fault.message());
  std::sort(libraries.begin(), libraries.end());
  return libraries;
}

}  // namespace plenor
