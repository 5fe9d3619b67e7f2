#include "plenor/core/library.hpp"

#include <dlfcn.h>
#include <link.h>

#include <boost/dll/shared_library.hpp>
#include <cstring>
#include <filesystem>
#include <fstream>

#include "plenor/abi/error.hpp"

namespace plenor {

namespace dll = boost::dll;
namespace fs = std::filesystem;

namespace {

/// The loader maps a file without a look at its size, and would crash beyond the end. Linkers put
/// the table of sections last.
void require_whole(const fs::path& library) {
  ElfW(Ehdr) head{};
  std::error_code fault;
  const std::uintmax_t size = fs::file_size(library, fault);
  if (fault) return;
  std::ifstream(library, std::ios::binary).read(reinterpret_cast<char*>(&head), sizeof(head));
  const bool native =
      std::memcmp(head.e_ident, ELFMAG, SELFMAG) == 0 && head.e_ehsize == sizeof(head);
  const std::uintmax_t whole = head.e_shoff + std::uintmax_t{head.e_shnum} * head.e_shentsize;
  if (native && size < whole) fail("it is cut short: it has ", size, " of its ", whole, " bytes");
}

}  // namespace

void* load_symbol(const std::string& library, const char* symbol) {
  require_whole(fs::u8path(library));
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
