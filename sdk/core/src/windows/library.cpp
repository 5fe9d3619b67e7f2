#include "plenor/core/library.hpp"

#include <filesystem>

#include "plenor/abi/error.hpp"
#include "plenor/core/surroundings.hpp"

namespace plenor {

void* load_symbol(const std::string& library, const char* symbol) {
  void* address =
      find_symbol(std::filesystem::absolute(std::filesystem::u8path(library)).u8string(), symbol);
  if (address == nullptr) fail("it does not export ", symbol);
  return address;
}

}  // namespace plenor
