// The commands of a queue that nobody has seen end.
#pragma once

#include <deque>
#include <mutex>

#include "errors.hpp"

namespace plenor::opencl {

/// A command that fails as it runs need not make any call fail: only its event tells. Thread-safe.
class Commands {
 public:
  /// A point in the queue: after so many commands.
  struct Mark {
    std::uint64_t count = 0;
    cl::Event last;
  };

  explicit Commands(cl::CommandQueue queue) : queue_(std::move(queue)) {}

  /// `kernel` is "" for a copy. `data` is kept for as long as the command needs it.
  void add(cl::Event event, const char* kernel, std::vector<std::byte> data = {});
  Mark mark();
  /// Whether the commands before the mark have ended. Throws Error if any has ever failed.
  bool have_ended(const Mark& mark, bool waits);
  void watch(plenor_watcher* watcher);

 private:
  struct Command {
    cl::Event event;
    std::string kernel;
    std::vector<std::byte> data;
  };

  void retire(const Command& command);

  cl::CommandQueue queue_;
  std::mutex mutex_;
  std::deque<Command> pending_;
  std::uint64_t retired_ = 0;
  cl_int failure_ = CL_SUCCESS;
  plenor_watcher* watcher_ = nullptr;
};

/// CL_COMPLETE, a failure below that, or above it a command that has not ended.
cl_int state_of(const cl::Event& event, bool waits);
/// When a command started and ended, in nanoseconds; zeros if the driver keeps no time.
std::pair<cl_ulong, cl_ulong> times_of(const cl::Event& event);

}  // namespace plenor::opencl
