// The threads that work on one task, and what they share.
#pragma once

#include <condition_variable>
#include <list>
#include <thread>

#include "analyser/tiling.hpp"

namespace plenor {

class Shift {
 public:
  Shift(const Task& given, const Tiling& cut, Workshop& shared, Observer& watching)
      : task(given), tiling(cut), workshop(shared), observer(watching) {}

  Phase phase() const { return task.step.node->phase; }

  /// Runs `body` on this thread, and waits for the threads that were started. Throws the first
  /// failure of any of them.
  void run(const std::function<void()>& body);
  /// From any thread inside run(). The new thread's time counts as `counted`.
  void start(Phase counted, std::function<void()> body);

  const Task& task;
  const Tiling& tiling;
  Workshop& workshop;
  Observer& observer;

  /// Guards all that the threads share.
  std::mutex mutex;
  /// Also notified when a thread fails.
  std::condition_variable changed;
  /// Set once a thread has failed.
  std::atomic<bool> abandoned = false;

 private:
  void attempt(const std::function<void()>& body);

  std::list<std::thread> threads_;
  std::size_t running_ = 0;
  std::exception_ptr failure_;
};

}  // namespace plenor
