#include "plenor/core/system.hpp"

#include <algorithm>
#include <bitset>
#include <cstdlib>

#include "win32.hpp"

namespace plenor {
namespace {

int all_cores() { return static_cast<int>(GetActiveProcessorCount(ALL_PROCESSOR_GROUPS)); }

double seconds_of(const FILETIME& time) {
  return (time.dwHighDateTime * 0x1p32 + time.dwLowDateTime) * 100e-9;
}

}  // namespace

int usable_cores() {
  DWORD_PTR allowed = 0;
  DWORD_PTR present = 0;
  // A mask tells of 64 cores at most, so it counts only if it leaves some out.
  if (!GetProcessAffinityMask(GetCurrentProcess(), &allowed, &present) || allowed == present) {
    return std::max(all_cores(), 1);
  }
  return std::max(static_cast<int>(std::bitset<64>(allowed).count()), 1);
}

bool owns_every_core() { return usable_cores() == all_cores(); }

std::uint64_t usable_memory() {
  MEMORYSTATUSEX machine{};
  machine.dwLength = sizeof(machine);
  GlobalMemoryStatusEx(&machine);
  std::uint64_t bytes = machine.ullTotalPhys;
  // A container is a job.
  JOBOBJECT_EXTENDED_LIMIT_INFORMATION job{};
  QueryInformationJobObject(nullptr, JobObjectExtendedLimitInformation, &job, sizeof(job), nullptr);
  const DWORD limits = job.BasicLimitInformation.LimitFlags;
  if (limits & JOB_OBJECT_LIMIT_JOB_MEMORY) bytes = std::min(bytes, job.JobMemoryLimit);
  if (limits & JOB_OBJECT_LIMIT_PROCESS_MEMORY) bytes = std::min(bytes, job.ProcessMemoryLimit);
  return bytes;
}

double cpu_seconds() {
  FILETIME created{}, ended{}, in_kernel{}, in_user{};
  GetProcessTimes(GetCurrentProcess(), &created, &ended, &in_kernel, &in_user);
  return seconds_of(in_kernel) + seconds_of(in_user);
}

std::string environment(const char* name) {
  return win32::utf8(win32::filled_by([&](wchar_t* text, DWORD size) {
    return GetEnvironmentVariableW(win32::wide(name).c_str(), text, size);
  }));
}

void set_default_environment(const char* name, const char* value) {
  // This sets both the system's copy and the C library's.
  if (environment(name).empty()) _wputenv_s(win32::wide(name).c_str(), win32::wide(value).c_str());
}

int terminal_width() {
  CONSOLE_SCREEN_BUFFER_INFO screen;
  if (!GetConsoleScreenBufferInfo(GetStdHandle(STD_ERROR_HANDLE), &screen)) return 0;
  return screen.srWindow.Right - screen.srWindow.Left + 1;
}

}  // namespace plenor
