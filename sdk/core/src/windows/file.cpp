#include "plenor/core/file.hpp"

#include <random>
#include <utility>

#include "file_handles.hpp"
#include "plenor/abi/error.hpp"
#include "plenor/core/system.hpp"

namespace plenor {
namespace {

using namespace win32;

Handle open_for(const std::string& path, File::Mode mode) {
  if (mode == File::Mode::read) return open_handle(path, GENERIC_READ, OPEN_EXISTING);
  return open_handle(path, read_and_write,
                     mode == File::Mode::create ? CREATE_ALWAYS : OPEN_ALWAYS);
}

// Windows promises that a handle fits 32 bits.
int descriptor_of(Handle handle) { return HandleToLong(handle.release()); }
HANDLE handle_of(int descriptor) { return LongToHandle(descriptor); }

/// Repeats ReadFile or WriteFile until all is moved.
template <class Transfer, class Byte>
void transfer_all(Transfer transfer, HANDLE file, std::uint64_t offset, Byte* data,
                  std::size_t bytes) {
  constexpr std::size_t most_at_once = std::size_t{1} << 30U;
  const Handle finished = checked(CreateEventW(nullptr, TRUE, FALSE, nullptr));
  for (std::size_t done = 0; done < bytes;) {
    OVERLAPPED place = at_offset(offset + done, finished.get());
    const auto asked = static_cast<DWORD>(std::min(bytes - done, most_at_once));
    const bool started =
        transfer(file, data + done, asked, nullptr, &place) || GetLastError() == ERROR_IO_PENDING;
    DWORD moved = 0;
    const bool ended = started && GetOverlappedResult(file, &place, &moved, TRUE);
    if (!ended && GetLastError() != ERROR_HANDLE_EOF) fail_with_reason();
    if (moved == 0) {
      fail("the file is cut off: it has ", size_of(file), " bytes, but ", offset + bytes,
           " are needed");
    }
    done += moved;
  }
}

}  // namespace

File::File(const std::string& path, Mode mode) : File(descriptor_of(open_for(path, mode))) {
  if (mode == Mode::update && !lock(handle_of(descriptor_), 0, /*alone=*/true) &&
      GetLastError() == ERROR_LOCK_VIOLATION) {
    fail("another job is using the file");
  }
}

File File::temporary(std::uint64_t bytes) {
  std::string folder = environment("TMPDIR");
  if (folder.empty()) folder = temporary_folder();
  return about(concat("a temporary file in ", folder, " (TMPDIR chooses the folder)"), [&] {
    require_room(folder, bytes);
    std::random_device random;
    File file(descriptor_of(open_handle(concat(folder, "/plenor-", random(), random()),
                                        read_and_write, CREATE_NEW, FILE_FLAG_DELETE_ON_CLOSE)));
    file.resize(bytes);
    return file;
  });
}

File::File(File&& other) noexcept : descriptor_(std::exchange(other.descriptor_, -1)) {}

File::~File() {
  if (descriptor_ != -1) CloseHandle(handle_of(descriptor_));
}

std::uint64_t File::size() const { return size_of(handle_of(descriptor_)); }

void File::read(std::uint64_t offset, void* data, std::size_t bytes) const {
  transfer_all(&ReadFile, handle_of(descriptor_), offset, static_cast<char*>(data), bytes);
}

void File::write(std::uint64_t offset, const void* data, std::size_t bytes) const {
  transfer_all(&WriteFile, handle_of(descriptor_), offset, static_cast<const char*>(data), bytes);
}

void File::resize(std::uint64_t bytes) const { set_size(handle_of(descriptor_), bytes); }

void File::sync() const {
  if (!FlushFileBuffers(handle_of(descriptor_))) fail_with_reason();
}

std::shared_ptr<std::byte> map_file(const std::string& path, std::uint64_t offset,
                                    std::size_t bytes, bool writable) {
  return about(path, [&] {
    const Handle file = open_handle(path, writable ? read_and_write : GENERIC_READ, OPEN_EXISTING);
    const std::size_t length = offset + bytes;
    if (size_of(file.get()) < length) {
      fail("the file has ", size_of(file.get()), " bytes, but ", length, " are to be mapped");
    }
    const std::shared_ptr<std::byte> view = map_view(file.get(), length, writable);
    return std::shared_ptr<std::byte>(view, view.get() + offset);
  });
}

void require_room(const std::string& folder, std::uint64_t bytes) {
  ULARGE_INTEGER room;
  if (!GetDiskFreeSpaceExW(system_path(folder + '/').c_str(), &room, nullptr, nullptr)) return;
  if (room.QuadPart < bytes) {
    fail("not enough space on the disk: ", bytes_text(bytes), " are needed, and ",
         bytes_text(room.QuadPart), " are free");
  }
}

}  // namespace plenor
