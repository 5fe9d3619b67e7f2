// The threads that work on one task, and what they share.
#pragma once

#include <condition_variable>
#include <list>

#include "analyser/tiling/tiling.hpp"

namespace plenor {

class Scheduler {
 public:
  Scheduler(const Task& given, const Tiling& cut, Context& shared, Observer& watching)
      : task(given), tiling(cut), context(shared), observer(watching) {}

  Phase phase() const { return task.chain.node->phase; }

  /// Runs `body` on this thread, and waits for the threads that were started. Throws the first
  /// failure of any of them.
  void run(const std::function<void()>& body);
  /// From any thread inside run(). That thread's time counts as `counted`.
  void start(Phase counted, std::function<void()> body);

  const Task& task;
  const Tiling& tiling;
  Context& context;
  Observer& observer;

  /// Guards all that the threads share.
  std::mutex mutex;
  /// Also notified when a thread fails.
  std::condition_variable changed;
  /// Set once a thread has failed.
  std::atomic<bool> abandoned = false;

 private:
  void attempt(const std::function<void()>& body);

  std::size_t running_ = 0;
  std::exception_ptr failure_;
};

}  // namespace plenor
