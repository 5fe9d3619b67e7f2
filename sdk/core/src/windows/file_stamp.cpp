#include "plenor/core/file_stamp.hpp"

#include <windows.h>

#include <filesystem>

#include "plenor/abi/text.hpp"

namespace plenor {

std::string file_stamp(const std::string& path) {
  const DWORD sharing = FILE_SHARE_READ | FILE_SHARE_WRITE | FILE_SHARE_DELETE;
  HANDLE handle = CreateFileW(std::filesystem::u8path(path).c_str(), 0, sharing, nullptr,
                              OPEN_EXISTING, 0, nullptr);
  if (handle == INVALID_HANDLE_VALUE) return "";
  BY_HANDLE_FILE_INFORMATION file{};
  const bool known = GetFileInformationByHandle(handle, &file) != 0;
  CloseHandle(handle);
  if (!known) return "";
  return concat(file.nFileIndexHigh, '.', file.nFileIndexLow, ' ', file.nFileSizeHigh, '.',
                file.nFileSizeLow, ' ', file.ftLastWriteTime.dwHighDateTime, '.',
                file.ftLastWriteTime.dwLowDateTime);
}

}  // namespace plenor
