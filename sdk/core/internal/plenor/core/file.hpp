// Files by offset, and mappings. Paths are UTF-8. Failures throw Error with the system's reason.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <string>

namespace plenor {

/// Reads and writes may come from many threads at once.
class File {
 public:
  enum class Mode {
    read,
    create,
    /// Makes it if need be, and keeps what it holds. Fails while another File updates it, where the
    /// file system has locks.
    update,
  };

  File(const std::string& path, Mode mode);
  /// A file of zeros with no name, in TMPDIR or /var/tmp, that goes when it is closed.
  static File temporary(std::uint64_t bytes);

  File(File&& other) noexcept;
  File(const File&) = delete;
  File& operator=(const File&) = delete;
  File& operator=(File&&) = delete;
  ~File();

  std::uint64_t size() const;
  /// Reading past the end is an error.
  void read(std::uint64_t offset, void* data, std::size_t bytes) const;
  void write(std::uint64_t offset, const void* data, std::size_t bytes) const;
  /// Cuts the file, or fills it up with zeros.
  void resize(std::uint64_t bytes) const;
  /// Returns once all that was written is on the disk.
  void sync() const;

 private:
  explicit File(int descriptor) : descriptor_(descriptor) {}
  int descriptor_;
};

/// Maps `bytes` of a file from `offset` on, for as long as the pointer is held. Mapped pages count
/// as resident, and touching them after the file has shrunk kills the process.
std::shared_ptr<std::byte> map_file(const std::string& path, std::uint64_t offset,
                                    std::size_t bytes, bool writable);

/// Throws Error unless `bytes` more can be written to `folder`.
void require_room(const std::string& folder, std::uint64_t bytes);

}  // namespace plenor
