// Threads that last from pass to pass, since starting one costs as much as a small tile.
#pragma once

#include <atomic>
#include <cstdint>
#include <functional>

namespace plenor {

/// Thread-safe. The child of a fork starts threads of its own.
class Threads {
 public:
  Threads();
  Threads(const Threads&) = delete;
  Threads& operator=(const Threads&) = delete;
  ~Threads();

  /// Runs `body`, which must not throw, on an idle thread or a new one.
  void start(std::function<void()> body);
  /// Calls `body` with each number below `count`, on this thread and up to `threads` in all.
  /// Returns once all have ended, or throws the first failure.
  void for_each(std::int64_t count, int threads, const std::function<void(std::int64_t)>& body);

 private:
  struct State;
  std::atomic<State*> state_;
};

}  // namespace plenor
