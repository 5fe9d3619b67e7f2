// A job's messages, progress, cancelling and timing.
#pragma once

#include <array>
#include <atomic>
#include <chrono>
#include <functional>
#include <mutex>
#include <string>

#include "plenor/core/drafts.hpp"

namespace plenor {

enum class Level { note, warning };

enum class Phase { read, build, compute, write, idle };

/// Thread-safe, once the callbacks are set. They come one at a time, on any of the job's threads.
class Monitor {
 public:
  /// Without it, messages are dropped.
  std::function<void(Level, const std::string& message)> on_message;
  /// A job has one or more stages, each of which runs from 0 to 1.
  std::function<void(const std::string& stage, double fraction)> on_progress;
  /// Called whenever the job looks whether it is cancelled, and may cancel it: for a host that must
  /// poll, as Python does for Ctrl-C. Unlike the others it may come on several threads at once.
  std::function<void()> on_poll;
  /// How a job with no known end is doing, in one line that replaces the last.
  std::function<void(const std::string& line)> on_status;
  /// The files that the job has begun to write.
  Drafts drafts;

  void log(Level level, const std::string& message);
  void progress(const std::string& stage, double fraction);
  void status(const std::string& line);

  /// Safe in a signal handler. The job ends soon after, by throwing Error with Status::cancelled.
  void cancel() noexcept { cancelled_ = true; }
  bool cancelled() const noexcept { return cancelled_; }
  void throw_if_cancelled() const;

  /// The wall time during which at least one thread was in a phase. Phases may overlap.
  double seconds(Phase phase) const;
  /// Books time that turned out to belong to another phase.
  void rebook(double seconds, Phase from, Phase to);

  /// Puts its thread in a phase, and out of the one that it was in, until it is destroyed.
  class Timed {
   public:
    Timed(Monitor& monitor, Phase phase, Phase instead_of = Phase::idle);
    Timed(const Timed&) = delete;
    Timed& operator=(const Timed&) = delete;
    ~Timed();

   private:
    Monitor& monitor_;
    Phase phase_;
    Phase instead_of_;
  };

 private:
  struct Tally {
    int threads = 0;
    double seconds = 0;
  };

  void move_thread(Phase from, Phase to);

  std::atomic<bool> cancelled_ = false;
  std::mutex callback_mutex_;
  mutable std::mutex timing_mutex_;
  std::array<Tally, 5> tallies_{};
  std::chrono::steady_clock::time_point last_move_;
};

}  // namespace plenor
