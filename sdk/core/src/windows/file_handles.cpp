#include "file_handles.hpp"

namespace plenor::win32 {
namespace {

/// A locked byte cannot be read, so the locks are on bytes that no file has.
OVERLAPPED place_of_lock(int number) { return at_offset((1ULL << 62U) + number, nullptr); }

}  // namespace

Handle try_to_open(const std::string& path, DWORD access, DWORD disposition, DWORD flags) {
  const HANDLE file = CreateFileW(system_path(path).c_str(), access,
                                  FILE_SHARE_READ | FILE_SHARE_WRITE | FILE_SHARE_DELETE, nullptr,
                                  disposition, flags | FILE_FLAG_OVERLAPPED, nullptr);
  return Handle(file == INVALID_HANDLE_VALUE ? nullptr : file);
}

Handle open_handle(const std::string& path, DWORD access, DWORD disposition, DWORD flags) {
  return checked(try_to_open(path, access, disposition, flags).release());
}

std::uint64_t size_of(HANDLE file) {
  LARGE_INTEGER size;
  if (!GetFileSizeEx(file, &size)) fail_with_reason();
  return static_cast<std::uint64_t>(size.QuadPart);
}

void set_size(HANDLE file, std::uint64_t bytes) {
  FILE_END_OF_FILE_INFO end{};
  end.EndOfFile.QuadPart = static_cast<LONGLONG>(bytes);
  if (!SetFileInformationByHandle(file, FileEndOfFileInfo, &end, sizeof(end))) fail_with_reason();
}

OVERLAPPED at_offset(std::uint64_t offset, HANDLE event) {
  OVERLAPPED place{};
  place.Offset = static_cast<DWORD>(offset);
  place.OffsetHigh = static_cast<DWORD>(offset >> 32U);
  place.hEvent = event;
  return place;
}

bool lock(HANDLE file, int number, bool alone) {
  OVERLAPPED place = place_of_lock(number);
  const DWORD manner = LOCKFILE_FAIL_IMMEDIATELY | (alone ? LOCKFILE_EXCLUSIVE_LOCK : 0);
  DWORD ignored = 0;
  return LockFileEx(file, manner, 0, 1, 0, &place) ||
         (GetLastError() == ERROR_IO_PENDING && GetOverlappedResult(file, &place, &ignored, TRUE));
}

void unlock(HANDLE file, int number) {
  OVERLAPPED place = place_of_lock(number);
  UnlockFileEx(file, 0, 1, 0, &place);
}

std::shared_ptr<std::byte> map_view(HANDLE file, std::size_t bytes, bool writable) {
  const Handle mapping = checked(
      CreateFileMappingW(file, nullptr, writable ? PAGE_READWRITE : PAGE_READONLY, 0, 0, nullptr));
  void* start =
      MapViewOfFile(mapping.get(), writable ? FILE_MAP_WRITE : FILE_MAP_READ, 0, 0, bytes);
  if (start == nullptr) fail_with_reason();
  return {static_cast<std::byte*>(start), &UnmapViewOfFile};
}

std::string temporary_folder() {
  return utf8(filled_by([](wchar_t* text, DWORD size) { return GetTempPathW(size, text); }));
}

}  // namespace plenor::win32
