#include "plenor/core/surroundings.hpp"

#include <dlfcn.h>
#include <link.h>
#include <pthread.h>
#include <sys/utsname.h>
#include <unistd.h>

#include <fstream>

#include "plenor/abi/error.hpp"

namespace plenor {

std::int64_t process_id() {
  // It is asked before every call to a driver, where a system call would show in small jobs.
  static pid_t known = getpid();
  [[maybe_unused]] static const int renewed = pthread_atfork({}, {}, [] { known = getpid(); });
  return known;
}

std::string system_name() {
  utsname names{};
  uname(&names);
  return concat(names.sysname, ' ', names.release, ' ', names.machine);
}

std::string boot_identity() {
  utsname names{};
  uname(&names);
  std::string boot;
  std::ifstream("/proc/sys/kernel/random/boot_id") >> boot;
  return concat(names.nodename, ' ', names.version, ' ', boot);
}

std::vector<std::string> environment_entries() {
  std::vector<std::string> entries;
  for (char** entry = environ; entry != nullptr && *entry != nullptr; ++entry) {
    entries.emplace_back(*entry);
  }
  return entries;
}

std::vector<std::string> loaded_libraries() {
  std::vector<std::string> files;
  dl_iterate_phdr(
      [](dl_phdr_info* library, std::size_t /*size*/, void* found) {
        const std::string file = abi::text(library->dlpi_name);
        // The program itself and the kernel's own library have no path.
        if (file.find('/') != std::string::npos) {
          static_cast<std::vector<std::string>*>(found)->push_back(file);
        }
        return 0;
      },
      &files);
  return files;
}

std::string library_holding(const void* address) {
  Dl_info found{};
  if (dladdr(address, &found) == 0) fail("no library holds that address");
  return abi::text(found.dli_fname);
}

void* find_symbol(const std::string& library, const char* symbol) {
  // Lazily, since drivers name symbols that they never use.
  void* handle = dlopen(library.c_str(), RTLD_LAZY | RTLD_LOCAL | RTLD_NODELETE);
  if (handle == nullptr) fail("it cannot be loaded: ", abi::text(dlerror()));
  return dlsym(handle, symbol);
}

}  // namespace plenor
