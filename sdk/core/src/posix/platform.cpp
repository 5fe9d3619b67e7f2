#include "platform.hpp"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/xattr.h>
#include <unistd.h>

#include <cstdio>

#include "plenor/abi/error.hpp"

namespace plenor::platform {
namespace {

/// Access lists are extended attributes. Those that `to` inherited from its folder go.
void copy_extended_attributes(const char* from, const char* to) {
  constexpr std::size_t largest = 65536;
  for (const char* list : {"system.posix_acl_access", "system.posix_acl_default"}) {
    removexattr(to, list);
  }
  std::string names(largest, '\0');
  names.resize(std::max<ssize_t>(listxattr(from, names.data(), names.size()), 0));
  std::string value(largest, '\0');
  for (std::size_t at = 0; at < names.size(); at = names.find('\0', at) + 1) {
    const std::string_view name = &names[at];
    if (name.rfind("system.", 0) != 0 && name != "security.selinux") continue;
    const ssize_t size = getxattr(from, &names[at], value.data(), value.size());
    if (size >= 0) setxattr(to, &names[at], value.data(), size, 0);
  }
}

}  // namespace

std::byte* map_pages(std::size_t bytes) {
  void* start = mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (start == MAP_FAILED) return nullptr;  // NOLINT(performance-no-int-to-ptr): the system's
#ifdef MADV_HUGEPAGE
  madvise(start, bytes, MADV_HUGEPAGE);
#endif
  return static_cast<std::byte*>(start);
}

void unmap_pages(std::byte* start, std::size_t bytes) { munmap(start, bytes); }

bool is_writable(const std::filesystem::path& path) { return access(path.c_str(), W_OK) == 0; }

void create_private(const std::filesystem::path& path, bool folder) {
  const int result = folder ? mkdir(path.c_str(), 0700)
                            : open(path.c_str(), O_CREAT | O_EXCL | O_WRONLY | O_CLOEXEC, 0600);
  if (result < 0) fail(std::generic_category().message(errno));
  if (!folder) close(result);
}

void copy_protection(const std::filesystem::path& from, const std::filesystem::path& to) {
  struct stat old {};
  if (stat(from.c_str(), &old) != 0) return;
  const bool same_group = chown(to.c_str(), old.st_uid, old.st_gid) == 0 ||
                          chown(to.c_str(), static_cast<uid_t>(-1), old.st_gid) == 0;
  mode_t mode = old.st_mode & (S_ISDIR(old.st_mode) ? 07777U : 0777U);
  // Another group gets no more than everyone had.
  if (!same_group) mode &= ~mode_t{070} | (mode & 07U) << 3U;
  copy_extended_attributes(from.c_str(), to.c_str());
  chmod(to.c_str(), mode);
}

bool exchange(const std::filesystem::path& a, const std::filesystem::path& b) {
  return renameat2(AT_FDCWD, a.c_str(), AT_FDCWD, b.c_str(), RENAME_EXCHANGE) == 0;
}

}  // namespace plenor::platform
