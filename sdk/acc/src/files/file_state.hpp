// Arrays are read lazily, so another program may cut or rewrite a file between two reads.
#pragma once

#include <filesystem>
#include <string>

#include "plenor/abi/error.hpp"

namespace plenor {

/// The size and date of a file. Of a folder or a wildcard it knows nothing.
class FileState {
 public:
  explicit FileState(const std::string& path) : FileState(std::filesystem::u8path(path)) {}

  /// Some libraries read zeros beyond a file's end, and none notices new content. A file that has
  /// grown is taken to be a recording that goes on.
  void require_unchanged() const {
    if (fault_) return;
    const FileState now(path_);
    if (now.fault_ || now.size_ > size_) return;
    if (now.size_ < size_) {
      fail("the file was cut off while it was read: it had ", size_, " bytes, and has ", now.size_);
    }
    if (now.date_ != date_) fail("the file was changed while it was read");
  }

 private:
  explicit FileState(std::filesystem::path path)
      : path_(std::move(path)), size_(std::filesystem::file_size(path_, fault_)) {
    if (!fault_) date_ = std::filesystem::last_write_time(path_, fault_);
  }

  std::filesystem::path path_;
  std::error_code fault_;
  std::uintmax_t size_;
  std::filesystem::file_time_type date_;
};

}  // namespace plenor
