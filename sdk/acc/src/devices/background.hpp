// Calls into a driver that take long and cannot be interrupted.
#pragma once

#include <future>
#include <thread>

#include "plenor/abi/error.hpp"
#include "plenor/core/monitor.hpp"
#include "plenor/core/surroundings.hpp"

namespace plenor {

/// Runs a task on a thread that nobody has to wait for, so the task must own all that it uses.
/// Copies share the result. Thread-safe.
template <class Result>
class Background {
 public:
  template <class Task, class = std::invoke_result_t<Task>>
  explicit Background(Task task) {
    std::packaged_task<Result()> packaged(std::move(task));
    result_ = packaged.get_future();
    std::thread(std::move(packaged)).detach();
  }

  bool is_ready() const { return ends_within(0); }

  /// Throws what the task threw, or at once if the monitor is cancelled.
  Result get(const Monitor& monitor) const {
    while (!is_ready()) {
      if (process_id() != process_) {
        throw Error(Status::device_failed, "this process was forked while a driver was at work");
      }
      if (!ends_within(20)) monitor.throw_if_cancelled();
    }
    return result_.get();
  }

  void finish() const {
    if (process_id() == process_) result_.wait();
  }

 private:
  bool ends_within(int milliseconds) const {
    return result_.wait_for(std::chrono::milliseconds(milliseconds)) == std::future_status::ready;
  }

  std::shared_future<Result> result_;
  std::int64_t process_ = process_id();
};

}  // namespace plenor
