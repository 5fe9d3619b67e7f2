#include "plenor/core/terminal.hpp"

#include <fcntl.h>
#include <io.h>

#include <cstdio>

#include "win32.hpp"

namespace plenor {

std::vector<std::string> start_in_terminal(int count, char** /*words*/) {
  // A crash ends the program, as a script or a parent expects, and opens no dialog.
  SetErrorMode(SEM_FAILCRITICALERRORS | SEM_NOGPFAULTERRORBOX);
  SetConsoleOutputCP(CP_UTF8);
  _setmode(_fileno(stdin), _O_BINARY);
  const HANDLE console = GetStdHandle(STD_ERROR_HANDLE);
  if (DWORD mode = 0; GetConsoleMode(console, &mode)) {
    SetConsoleMode(console, mode | ENABLE_VIRTUAL_TERMINAL_PROCESSING);
  }

  // main's own arguments have lost every letter that the system's code page lacks.
  const std::unique_ptr<LPWSTR, decltype(&LocalFree)> words(
      CommandLineToArgvW(GetCommandLineW(), &count), &LocalFree);
  if (!words) win32::fail_with_reason();
  std::vector<std::string> arguments;
  for (int i = 1; i < count; ++i) arguments.push_back(win32::utf8(words.get()[i]));
  return arguments;
}

}  // namespace plenor
