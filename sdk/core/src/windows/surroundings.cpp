#include "plenor/core/surroundings.hpp"

// psapi.h needs windows.h first.
// clang-format off
#include "win32.hpp"
#include <psapi.h>
// clang-format on

#include <filesystem>

#include "plenor/abi/error.hpp"
#include "plenor/core/system.hpp"

namespace plenor {
namespace {

using namespace win32;

std::string file_of(HMODULE library) {
  return utf8(filled_by(
      [&](wchar_t* text, DWORD size) { return GetModuleFileNameW(library, text, size); }));
}

}  // namespace

std::int64_t process_id() { return GetCurrentProcessId(); }

std::string system_name() {
  // GetVersionEx answers with the version that the program's manifest names.
  const auto ask =
      reinterpret_cast<LONG(WINAPI*)(OSVERSIONINFOW*)>(find_symbol("ntdll.dll", "RtlGetVersion"));
  OSVERSIONINFOW version{};
  version.dwOSVersionInfoSize = sizeof(version);
  if (ask != nullptr) ask(&version);
  return concat("Windows ", version.dwMajorVersion, '.', version.dwMinorVersion, '.',
                version.dwBuildNumber, ' ', environment("PROCESSOR_ARCHITECTURE"));
}

std::string boot_identity() {
  DWORD boots = 0;
  DWORD bytes = sizeof(boots);
  RegGetValueW(HKEY_LOCAL_MACHINE,
               LR"(SYSTEM\CurrentControlSet\Control\Session Manager\Memory Management\)"
               L"PrefetchParameters",
               L"BootId", RRF_RT_REG_DWORD, nullptr, &boots, &bytes);
  return concat(environment("COMPUTERNAME"), ' ', system_name(), ' ', boots);
}

std::vector<std::string> environment_entries() {
  const std::unique_ptr<wchar_t, decltype(&FreeEnvironmentStringsW)> block(
      GetEnvironmentStringsW(), &FreeEnvironmentStringsW);
  std::vector<std::string> entries;
  for (const wchar_t* entry = block.get(); entry != nullptr && *entry != 0;
       entry += std::wcslen(entry) + 1) {
    // Those without a name hold each drive's working directory.
    if (*entry != L'=') entries.push_back(utf8(entry));
  }
  return entries;
}

std::vector<std::string> loaded_libraries() {
  std::vector<HMODULE> libraries(1024);
  DWORD bytes = 0;
  EnumProcessModules(GetCurrentProcess(), libraries.data(), libraries.size() * sizeof(HMODULE),
                     &bytes);
  libraries.resize(std::min(libraries.size(), bytes / sizeof(HMODULE)));
  std::vector<std::string> files;
  for (const HMODULE library : libraries) {
    if (library != GetModuleHandleW(nullptr)) files.push_back(file_of(library));
  }
  return files;
}

std::string library_holding(const void* address) {
  HMODULE library = nullptr;
  if (!GetModuleHandleExW(
          GET_MODULE_HANDLE_EX_FLAG_FROM_ADDRESS | GET_MODULE_HANDLE_EX_FLAG_UNCHANGED_REFCOUNT,
          static_cast<LPCWSTR>(address), &library)) {
    fail("no library holds that address");
  }
  return file_of(library);
}

void* find_symbol(const std::string& library, const char* symbol) {
  // A library is looked for beside the one that needs it, beside the program and in the system, and
  // never in the working directory. Failing shows no dialog.
  const bool is_path = std::filesystem::u8path(library).has_parent_path();
  const std::wstring name = is_path ? system_path(library) : wide(library);
  const DWORD places =
      LOAD_LIBRARY_SEARCH_DEFAULT_DIRS | (is_path ? LOAD_LIBRARY_SEARCH_DLL_LOAD_DIR : 0);
  DWORD earlier_mode = 0;
  SetThreadErrorMode(SEM_FAILCRITICALERRORS, &earlier_mode);
  const HMODULE loaded = LoadLibraryExW(name.c_str(), nullptr, places);
  const DWORD fault = GetLastError();
  SetThreadErrorMode(earlier_mode, nullptr);
  if (loaded == nullptr) {
    const char* hint = fault == ERROR_MOD_NOT_FOUND ? " (it, or a DLL that it needs)" : "";
    fail("it cannot be loaded: ", reason(fault), hint);
  }
  return reinterpret_cast<void*>(GetProcAddress(loaded, symbol));
}

}  // namespace plenor
