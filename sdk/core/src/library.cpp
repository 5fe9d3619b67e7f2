#include "plenor/core/library.hpp"

#include <dlfcn.h>

#include <algorithm>
#include <boost/dll/runtime_symbol_info.hpp>
#include <boost/dll/shared_library.hpp>
#include <filesystem>

#include "plenor/abi/error.hpp"
#include "plenor/core/system.hpp"

namespace plenor {

namespace dll = boost::dll;
namespace fs = std::filesystem;

void* load_symbol(const std::string& library, const char* symbol) {
  // Unloading crashes at exit: drivers leave threads and handlers behind.
  const auto mode = dll::load_mode::rtld_now | dll::load_mode::rtld_local |
                    static_cast<dll::load_mode::type>(RTLD_NODELETE);
  std::error_code fault;
  const dll::shared_library loaded(fs::absolute(fs::u8path(library)), mode, fault);
  if (fault) {
    const std::string reason = abi::text(dlerror());
    fail("it cannot be loaded: ", reason.empty() ? fault.message() : reason);
  }
  if (!loaded.has(symbol)) fail("it does not export ", symbol);
  return &loaded.get<char>(symbol);
}

std::vector<std::string> plugin_folders() {
  std::vector<std::string> folders{(dll::this_line_location().parent_path() / "plenor").u8string()};
  const std::string extra = environment("PLENOR_PATH");
  for (const std::string_view folder : split(extra, ":")) {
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
