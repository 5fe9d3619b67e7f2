#include "plenor/core/file.hpp"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include <cerrno>
#include <system_error>
#include <utility>

#include "plenor/abi/error.hpp"
#include "plenor/core/system.hpp"

namespace plenor {
namespace {

[[noreturn]] void fail_with_reason() { fail(std::generic_category().message(errno)); }

int open_descriptor(const std::string& path, int flags) {
  const int descriptor = open(path.c_str(), flags | O_CLOEXEC, 0666);
  if (descriptor < 0) fail_with_reason();
  return descriptor;
}

int flags_of(File::Mode mode) {
  if (mode == File::Mode::read) return O_RDONLY;
  return O_RDWR | O_CREAT | (mode == File::Mode::create ? O_TRUNC : 0);
}

std::uint64_t size_of(int descriptor) {
  struct stat status {};
  if (fstat(descriptor, &status) != 0) fail_with_reason();
  return static_cast<std::uint64_t>(status.st_size);
}

/// Repeats pread or pwrite until all is moved.
template <class Transfer, class Byte>
void transfer_all(Transfer transfer, int descriptor, std::uint64_t offset, Byte* data,
                  std::size_t bytes) {
  for (std::size_t done = 0; done < bytes;) {
    const ssize_t moved =
        transfer(descriptor, data + done, bytes - done, static_cast<off_t>(offset + done));
    if (moved == 0) {
      fail("the file is cut off: it has ", size_of(descriptor), " bytes, but ", offset + bytes,
           " are needed");
    }
    if (moved < 0 && errno != EINTR) fail_with_reason();
    if (moved > 0) done += static_cast<std::size_t>(moved);
  }
}

}  // namespace

File::File(const std::string& path, Mode mode) : File(open_descriptor(path, flags_of(mode))) {
  if (mode == Mode::update && flock(descriptor_, LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK) {
    fail("another job is using the file");
  }
}

File File::temporary(std::uint64_t bytes) {
  // /tmp often lives in memory, which is what a temporary file is meant to spare.
  std::string folder = environment("TMPDIR");
  if (folder.empty()) folder = access("/var/tmp", W_OK) == 0 ? "/var/tmp" : "/tmp";
  return about(concat("a temporary file in ", folder, " (TMPDIR chooses the folder)"), [&] {
    require_room(folder, bytes);
    std::string path = folder + "/plenor-XXXXXX";
    File file(mkostemp(path.data(), O_CLOEXEC));
    if (file.descriptor_ < 0 || unlink(path.c_str()) != 0 ||
        ftruncate(file.descriptor_, static_cast<off_t>(bytes)) != 0) {
      fail_with_reason();
    }
    return file;
  });
}

File::File(File&& other) noexcept : descriptor_(std::exchange(other.descriptor_, -1)) {}

File::~File() {
  if (descriptor_ >= 0) close(descriptor_);
}

std::uint64_t File::size() const { return size_of(descriptor_); }

void File::read(std::uint64_t offset, void* data, std::size_t bytes) const {
  transfer_all(&pread, descriptor_, offset, static_cast<char*>(data), bytes);
}

void File::write(std::uint64_t offset, const void* data, std::size_t bytes) const {
  transfer_all(&pwrite, descriptor_, offset, static_cast<const char*>(data), bytes);
}

void File::resize(std::uint64_t bytes) const {
  if (ftruncate(descriptor_, static_cast<off_t>(bytes)) != 0) fail_with_reason();
}

void File::sync() const {
  if (fsync(descriptor_) != 0) fail_with_reason();
}

std::shared_ptr<std::byte> map_file(const std::string& path, std::uint64_t offset,
                                    std::size_t bytes, bool writable) {
  return about(path, [&] {
    const int descriptor = open_descriptor(path, writable ? O_RDWR : O_RDONLY);
    const std::shared_ptr<void> closer(nullptr, [descriptor](void*) { close(descriptor); });
    const std::size_t length = offset + bytes;
    if (size_of(descriptor) < length) {
      fail("the file has ", size_of(descriptor), " bytes, but ", length, " are to be mapped");
    }
    void* start =
        mmap(nullptr, length, PROT_READ | (writable ? PROT_WRITE : 0), MAP_SHARED, descriptor, 0);
    if (start == MAP_FAILED) fail_with_reason();  // NOLINT(performance-no-int-to-ptr): the system's
    return std::shared_ptr<std::byte>(static_cast<std::byte*>(start) + offset,
                                      [start, length](std::byte*) { munmap(start, length); });
  });
}

void require_room(const std::string& folder, std::uint64_t bytes) {
  struct statvfs disk {};
  // Some network file systems report no blocks at all.
  if (statvfs(folder.c_str(), &disk) != 0 || disk.f_blocks == 0) return;
  const std::uint64_t room = static_cast<std::uint64_t>(disk.f_bavail) * disk.f_frsize;
  if (room < bytes) {
    fail("not enough space on the disk: ", bytes_text(bytes), " are needed, and ", bytes_text(room),
         " are free");
  }
}

}  // namespace plenor
