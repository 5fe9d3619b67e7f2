// Outputs that appear whole or not at all.
#pragma once

#include <string>
#include <string_view>

namespace plenor {

/// A file or folder that is written under a hidden name beside its target, and takes the target's
/// place on commit. Without a commit it is removed, and the target stays as it was.
class PendingFile {
 public:
  enum class Type { file, folder };
  /// What becomes of a folder: an output that a later run may replace, or the user's to edit.
  enum class Later { replaceable, users };

  /// Throws Error if the target cannot be written. A folder is only ever replaced if it is empty,
  /// or holds nothing but what an earlier PendingFile put there.
  ///
  /// The hidden name is random, or else follows from `job`, so that a job which was killed and runs
  /// again clears away what it left.
  PendingFile(const std::string& target, Type type, const std::string& job = {});
  PendingFile(const PendingFile&) = delete;
  PendingFile& operator=(const PendingFile&) = delete;
  ~PendingFile();

  /// Where to write. Nothing is there at first.
  const std::string& path() const { return temporary_; }
  /// The folder that holds the target.
  std::string folder() const;
  void commit(Later later = Later::replaceable);

 private:
  std::string target_;
  std::string temporary_;
  Type type_;
};

/// Throws Error, naming the path, if a file could not be written there. Leaves nothing behind.
void require_writable(const std::string& path);

/// Writes a file through a PendingFile. Throws Error, naming the path.
void write_whole_file(const std::string& path, std::string_view content);

}  // namespace plenor
