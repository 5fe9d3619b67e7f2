// The file that tells a running job's draft from one that a killed job left behind.
#pragma once

#include <filesystem>
#include <optional>

#include "plenor/core/file.hpp"

namespace plenor {

/// The system frees a lock when its process ends, however it ends. The file names the draft.
class DraftLock {
 public:
  /// Null while a running job holds it. Removes the draft of a job that was killed, and notes
  /// `draft` in its place. Throws Error if the folder cannot be written.
  static std::unique_ptr<DraftLock> take(const std::filesystem::path& file,
                                         const std::string& draft);
  /// Removes what killed jobs of this machine left beside `held`.
  static void clear_folder(const DraftLock& held);

  DraftLock(const DraftLock&) = delete;
  DraftLock& operator=(const DraftLock&) = delete;
  ~DraftLock();

  const std::filesystem::path& path() const { return path_; }

 private:
  DraftLock(std::filesystem::path path, File file)
      : path_(std::move(path)), file_(std::move(file)) {}

  std::filesystem::path path_;
  std::optional<File> file_;
};

}  // namespace plenor
