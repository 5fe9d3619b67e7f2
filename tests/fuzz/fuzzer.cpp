// plenor_fuzzer --target=NAME [libFuzzer's flags] CORPUS...  Paths must be absolute.
#include <cstdint>

#include "target.hpp"

namespace {

/// libFuzzer's entry points take no context.
const plenor::fuzz::Target& target(std::string_view name = {}) {
  static const plenor::fuzz::Target chosen(name);
  return chosen;
}

}  // namespace

// NOLINTBEGIN(readability-identifier-naming, readability-non-const-parameter): libFuzzer's
extern "C" int LLVMFuzzerInitialize(int* count, char*** words) {
  const std::string_view flag = *count > 1 ? (*words)[1] : "";
  target(flag.substr(flag.find('=') + 1));
  return 0;
}

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  target().feed({reinterpret_cast<const char*>(data), size});
  return 0;
}
// NOLINTEND(readability-identifier-naming, readability-non-const-parameter)
