// A file that lets a job which was killed go on where it was.
#pragma once

#include <memory>
#include <string>

namespace plenor {

class Journal;
class Observer;
class RecordFile;
struct Context;

/// Give it to the job's Observer. To resume, make the same calls again with the same file: what it
/// holds is read back, and the rest is computed. The Analyser throws Error, and leaves the file as
/// it is, if an operation, a parameter or the content of an input is not what it was.
class Checkpoint {
 public:
  /// The file is made with the job's first call. Throws Error if one is there that is no
  /// checkpoint, is from a later version, or is in use.
  explicit Checkpoint(const std::string& path);
  Checkpoint(const Checkpoint&) = delete;
  Checkpoint& operator=(const Checkpoint&) = delete;
  /// Removes a file that it made and that holds no work.
  ~Checkpoint();

  const std::string& path() const;
  /// Once the job's results are safe.
  void remove();

  /// For the Analyser.
  std::unique_ptr<Journal> journal(Context& context, Observer& observer) const;
  RecordFile& records() const { return *records_; }

 private:
  std::unique_ptr<RecordFile> records_;
};

}  // namespace plenor
