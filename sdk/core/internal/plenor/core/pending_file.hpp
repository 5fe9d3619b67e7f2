// Outputs that appear whole or not at all.
#pragma once

#include <functional>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

namespace plenor {

class DraftLock;

/// A file or folder that is written under a hidden name beside its target, and takes the target's
/// place on commit. Without a commit it is removed, and the target stays as it was. What it
/// replaces hands on its owner, group, mode and access lists, as far as the system allows.
class PendingFile {
 public:
  enum class Type { file, folder };
  /// What becomes of a folder: an output that a later run may replace, or the user's to edit.
  enum class Later { replaceable, users };

  /// Throws Error if the target cannot be written. A folder is only ever replaced if it is empty,
  /// or holds nothing but what an earlier PendingFile put there.
  ///
  /// Drafts that killed jobs left in the target's folder are removed.
  PendingFile(const std::string& target, Type type);
  PendingFile(const PendingFile&) = delete;
  PendingFile& operator=(const PendingFile&) = delete;
  ~PendingFile();

  /// Where to write. Nothing is there at first, or something empty if the target exists.
  const std::string& path() const { return temporary_; }
  /// All that it may leave beside the target.
  std::vector<std::string> hidden_paths() const;
  /// The folder that holds the target.
  std::string folder() const;

  /// Starts from a copy of the target, if there is one. Jobs that do so take turns, and `poll` is
  /// called while this one waits. The commit then fails if another program has changed the target.
  void start_from_target(const std::function<void()>& poll);
  void commit(Later later = Later::replaceable);

 private:
  std::string hidden(std::string_view ending) const;

  std::string target_;
  std::string temporary_;
  Type type_;
  std::unique_ptr<DraftLock> lock_;
  std::unique_ptr<DraftLock> turn_;
  std::string copied_state_;
};

/// The one spelling of the file that a path leads to, through any links, even if it is not there.
std::string resolved_path(const std::string& path);

/// Throws Error, naming the path, if a file could not be written there. Leaves nothing behind.
void require_writable(const std::string& path);

/// Writes a file through a PendingFile. Throws Error, naming the path.
void write_whole_file(const std::string& path, std::string_view content);

}  // namespace plenor
