#include "commands.hpp"

#include <chrono>
#include <thread>

namespace plenor::opencl {

cl_int state_of(const cl::Event& event, bool waits) {
  try {
    cl_int state = event.getInfo<CL_EVENT_COMMAND_EXECUTION_STATUS>();
    // Waking a thread that sleeps takes as long as a small kernel.
    const auto until = std::chrono::steady_clock::now() + std::chrono::microseconds(100);
    while (waits && state > CL_COMPLETE && std::chrono::steady_clock::now() < until) {
      std::this_thread::yield();
      state = event.getInfo<CL_EVENT_COMMAND_EXECUTION_STATUS>();
    }
    if (state <= CL_COMPLETE || !waits) return state;
    event.wait();
    return CL_COMPLETE;
  } catch (const cl::Error& error) {
    const bool tells_more = waits && error.err() == CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST;
    const cl_int state = tells_more ? state_of(event, false) : 0;
    return state < 0 ? state : error.err();
  }
}

std::pair<cl_ulong, cl_ulong> times_of(const cl::Event& event) {
  try {
    return {event.getProfilingInfo<CL_PROFILING_COMMAND_START>(),
            event.getProfilingInfo<CL_PROFILING_COMMAND_END>()};
  } catch (const cl::Error&) {
    return {};
  }
}

void Commands::add(cl::Event event, const char* kernel, std::vector<std::byte> data) {
  constexpr std::size_t most_pending = 2048;
  std::unique_lock lock(mutex_);
  pending_.push_back({std::move(event), watcher_ != nullptr ? kernel : "", std::move(data)});
  if (pending_.size() < most_pending) return;
  const Mark half{retired_ + most_pending / 2, pending_[most_pending / 2 - 1].event};
  lock.unlock();
  have_ended(half, true);
}

Commands::Mark Commands::mark() {
  const std::lock_guard lock(mutex_);
  return {retired_ + pending_.size(), pending_.empty() ? cl::Event() : pending_.back().event};
}

bool Commands::have_ended(const Mark& mark, bool waits) {
  if (mark.last() != nullptr && state_of(mark.last, waits) > CL_COMPLETE) return false;
  const std::lock_guard lock(mutex_);
  for (; retired_ < mark.count; ++retired_, pending_.pop_front()) retire(pending_.front());
  if (failure_ == CL_SUCCESS) return true;
  // The caller will now free the memory that later commands use.
  clFinish(queue_());
  throw_late_failure(failure_);
}

void Commands::retire(const Command& command) {
  const cl_int state = state_of(command.event, true);
  if (failure_ == CL_SUCCESS) failure_ = state;
  if (watcher_ == nullptr || state != CL_COMPLETE) return;
  const auto [start, end] = times_of(command.event);
  watcher_->ran(watcher_, command.kernel.empty() ? nullptr : command.kernel.c_str(), start, end);
}

void Commands::watch(plenor_watcher* watcher) {
  const std::lock_guard lock(mutex_);
  watcher_ = watcher;
}

}  // namespace plenor::opencl
