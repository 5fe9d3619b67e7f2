// Waiting for something that may hang.
#pragma once

#include <algorithm>
#include <chrono>

namespace plenor {

/// A time limit that leaves out the time for which this process was suspended.
class Timeout {
 public:
  explicit Timeout(double seconds) : left_(seconds) {}

  /// Call it at least ten times a second.
  bool has_run_out() {
    const auto now = std::chrono::steady_clock::now();
    left_ -= std::min(std::chrono::duration<double>(now - last_).count(), 0.25);
    last_ = now;
    return left_ < 0;
  }

 private:
  double left_;
  std::chrono::steady_clock::time_point last_ = std::chrono::steady_clock::now();
};

}  // namespace plenor
