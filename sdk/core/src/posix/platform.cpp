#include "platform.hpp"

#include <sys/mman.h>
#include <unistd.h>

namespace plenor::platform {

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

}  // namespace plenor::platform
