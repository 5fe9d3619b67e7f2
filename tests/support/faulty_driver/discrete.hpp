// The timing of a discrete GPU, laid over PoCL: each command waits behind a gate, which opens when
// the command would have ended. So it is done late, and a missing fence gives a wrong result.
#pragma once

#include <CL/cl_icd.h>

#include <array>
#include <chrono>
#include <condition_variable>
#include <deque>
#include <map>
#include <mutex>
#include <thread>
#include <vector>

namespace faulty {

/// They work side by side, each on one command at a time.
enum class Engine { upload, download, compute };

class Discrete {
 public:
  using Clock = std::chrono::steady_clock;

  /// An event for a command to wait for. It is the caller's to release.
  cl_event gate(const cl_icd_dispatch& real, cl_command_queue queue, Engine engine, double seconds,
                std::vector<cl_event> before) {
    cl_context context = nullptr;
    real.clGetCommandQueueInfo(queue, CL_QUEUE_CONTEXT, sizeof(cl_context), &context, nullptr);
    cl_event gate = real.clCreateUserEvent(context, nullptr);
    real.clRetainEvent(gate);
    for (cl_event event : before) real.clRetainEvent(event);
    const std::lock_guard lock(mutex_);
    const auto [waiting, is_new] = queues_.try_emplace(queue);
    if (is_new)
      std::thread(&Discrete::serve, this, std::cref(real), std::ref(waiting->second)).detach();
    const auto length =
        std::chrono::duration_cast<Clock::duration>(std::chrono::duration<double>(seconds));
    waiting->second.push_back({gate, std::move(before), engine, length, Clock::now()});
    changed_.notify_all();
    return gate;
  }

 private:
  struct Command {
    cl_event gate;
    std::vector<cl_event> before;
    Engine engine;
    Clock::duration length;
    Clock::time_point queued;
  };

  [[noreturn]] void serve(const cl_icd_dispatch& real, std::deque<Command>& waiting) {
    Clock::time_point ended;
    while (true) {
      std::unique_lock lock(mutex_);
      changed_.wait(lock, [&] { return !waiting.empty(); });
      const Command command = std::move(waiting.front());
      waiting.pop_front();
      lock.unlock();
      Clock::time_point ready = std::max(ended, command.queued);
      for (cl_event event : command.before) {
        cl_int state = CL_COMPLETE;
        real.clGetEventInfo(event, CL_EVENT_COMMAND_EXECUTION_STATUS, sizeof(state), &state,
                            nullptr);
        if (state > CL_COMPLETE && real.clWaitForEvents(1, &event) == CL_SUCCESS)
          ready = Clock::now();
        real.clReleaseEvent(event);
      }
      lock.lock();
      Clock::time_point& free = engines_.at(static_cast<std::size_t>(command.engine));
      ended = free = std::max(free, ready) + command.length;
      lock.unlock();
      std::this_thread::sleep_until(ended);
      real.clSetUserEventStatus(command.gate, CL_COMPLETE);
      real.clReleaseEvent(command.gate);
    }
  }

  std::mutex mutex_;
  std::condition_variable changed_;
  std::map<cl_command_queue, std::deque<Command>> queues_;
  /// When each is free again.
  std::array<Clock::time_point, 3> engines_{};
};

}  // namespace faulty
