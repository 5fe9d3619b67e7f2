#include "plenor/core/process.hpp"

#include <cstdio>
#include <cstdlib>

#include "program.hpp"

namespace plenor {

std::string program_path() {
  return win32::utf8(win32::filled_by(
      [](wchar_t* text, DWORD size) { return GetModuleFileNameW(nullptr, text, size); }));
}

void become(std::vector<std::string> command) {
  // No process can be replaced here, so this one waits and passes the status on.
  std::fflush(nullptr);
  win32::Program child(command);
  child.wait(INFINITE);
  std::_Exit(child.ending().status);
}

Ending run_child(std::vector<std::string> command, std::chrono::seconds limit) {
  win32::Program child(command);
  if (child.wait(static_cast<DWORD>(1000 * limit.count()))) return child.ending();
  return {1, concat("it did not end within ", limit.count(), " s"), true};
}

}  // namespace plenor
