#include "plenor/core/library.hpp"

#include <dlfcn.h>

#include <boost/dll/shared_library.hpp>
#include <filesystem>

#include "plenor/abi/error.hpp"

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

}  // namespace plenor
