// The hidden files that a job is writing, for a program that must end without waiting for the job.
#pragma once

#include <functional>
#include <mutex>
#include <string>
#include <vector>

namespace plenor {

/// Thread-safe.
class Drafts {
 public:
  /// Notes a file or folder before it is written.
  void add(const std::string& path);
  /// Runs `rename`, which puts the drafts in place, and forgets them.
  void publish(const std::function<void()>& rename);
  /// Lets a publishing end, removes the drafts, and runs `end`. None is added or published
  /// meanwhile.
  void discard(const std::function<void()>& end);

 private:
  std::mutex mutex_;
  std::vector<std::string> paths_;
};

}  // namespace plenor
