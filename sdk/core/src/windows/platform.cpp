#include "platform.hpp"

#include "cache_places.hpp"
#include "file_handles.hpp"
#include "plenor/core/system.hpp"

namespace plenor::platform {

namespace fs = std::filesystem;

std::byte* map_pages(std::size_t bytes) {
  return static_cast<std::byte*>(
      VirtualAlloc(nullptr, bytes, MEM_RESERVE | MEM_COMMIT, PAGE_READWRITE));
}

void unmap_pages(std::byte* start, std::size_t /*bytes*/) { VirtualFree(start, 0, MEM_RELEASE); }

bool is_writable(const fs::path& path) {
  // Only opening it consults both the read-only mark and the access lists.
  return win32::try_to_open(path.u8string(), FILE_WRITE_DATA, OPEN_EXISTING,
                            FILE_FLAG_BACKUP_SEMANTICS) ||
         GetLastError() == ERROR_SHARING_VIOLATION;
}

// A draft inherits its folder's access list until it gets that of its target.
void create_private(const fs::path& path, bool folder) {
  if (folder) {
    fs::create_directory(path);
  } else if (!win32::try_to_open(path.u8string(), FILE_WRITE_DATA, CREATE_NEW, 0)) {
    win32::fail_with_reason();
  }
}

void copy_protection(const fs::path& from, const fs::path& to) {
  const std::wstring source = win32::system_path(from.u8string());
  for (const SECURITY_INFORMATION part :
       {GROUP_SECURITY_INFORMATION, OWNER_SECURITY_INFORMATION, DACL_SECURITY_INFORMATION}) {
    DWORD bytes = 0;
    GetFileSecurityW(source.c_str(), part, nullptr, 0, &bytes);
    std::string descriptor(bytes, '\0');
    if (bytes > 0 && GetFileSecurityW(source.c_str(), part, descriptor.data(), bytes, &bytes)) {
      SetFileSecurityW(win32::system_path(to.u8string()).c_str(), part, descriptor.data());
    }
  }
}

bool exchange(const fs::path& /*a*/, const fs::path& /*b*/) { return false; }

fs::path cache_home() { return fs::u8path(environment("LOCALAPPDATA")); }

fs::path private_temporary_folder() {
  const fs::path folder = fs::u8path(win32::temporary_folder()) / "plenor-cache";
  std::error_code ignored;
  fs::create_directory(folder, ignored);
  return is_writable(folder) ? folder : fs::path();
}

}  // namespace plenor::platform
