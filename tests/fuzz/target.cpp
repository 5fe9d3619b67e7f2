#include "target.hpp"

#include <cstdio>
#include <fstream>
#include <random>

namespace plenor::fuzz {
namespace {

namespace fs = std::filesystem;

[[noreturn]] void report(const char* finding) {
  std::fprintf(stderr, "finding: %s\n", finding);
  std::abort();
}

}  // namespace

Settings small_host() {
  Settings settings;
  settings.device = "host";
  settings.threads = 1;
  settings.memory = std::size_t{64} << 20U;
  return settings;
}

Target::Target(std::string_view name)
    : parse_(find_parser(name)),
      analyser_(registry_, small_host()),
      folder_(fs::temp_directory_path() / concat("plenor-fuzz-", std::random_device()())) {
  fs::create_directories(folder_ / "run");
  fs::current_path(folder_);
}

Target::~Target() {
  std::error_code ignored;
  fs::remove_all(folder_, ignored);
}

std::string Target::write(const std::string& name, std::string_view bytes) const {
  std::ofstream(folder_ / name, std::ios::binary) << bytes;
  return (folder_ / name).string();
}

std::string Target::feed(std::string_view bytes) const {
  try {
    parse_(*this, std::string(bytes));
    return "";
  } catch (const Error& error) {
    // A plugin's boundary turns the standard library's exceptions into errors too.
    const std::string_view message = error.what();
    for (const char* accident :
         {"std::", "basic_string", "vector::", "map::at", "array::at", "out of memory"}) {
      const bool quoted = bytes.find(accident) != std::string::npos;
      if (!quoted && message.find(accident) != std::string::npos) report(error.what());
    }
    return error.what();
  }
}

}  // namespace plenor::fuzz
