// Messages and the progress bar, on stderr.
#pragma once

#include <chrono>
#include <future>
#include <set>
#include <string>
#include <thread>

#include "plenor/core/monitor.hpp"

namespace plenor::cli {

/// Prints "plenor: " and the message on a line of stderr.
void say(const std::string& message);

/// Shows what a monitor reports, for as long as it lives.
class Console {
 public:
  /// There is no bar if `quiet`, or off a terminal.
  Console(Monitor& monitor, bool quiet);
  Console(const Console&) = delete;
  Console& operator=(const Console&) = delete;
  ~Console();

  void erase_bar();

 private:
  using Clock = std::chrono::steady_clock;

  void show_progress(const std::string& stage, double fraction);
  /// From the first on, these take the bar's place.
  void show_status(const std::string& line);
  void draw(const std::string& line);

  Monitor& monitor_;
  std::set<std::string> said_;
  std::string stage_;
  double fraction_ = 0;
  /// The rate is measured from the first progress on, so that builds do not count.
  Clock::time_point rate_start_;
  double rate_start_fraction_ = 0;
  Clock::time_point drawn_ = Clock::now();
  bool bar_visible_ = false;
  bool has_status_ = false;
};

/// Makes Ctrl-C, SIGTERM, SIGHUP and SIGXCPU cancel a monitor, for as long as it lives. A job that
/// is stuck in a driver or a library is not waited for: its unfinished files are removed, and the
/// process ends.
class Interruption {
 public:
  explicit Interruption(Monitor& monitor);
  Interruption(const Interruption&) = delete;
  Interruption& operator=(const Interruption&) = delete;
  ~Interruption();

  /// From now on the job has work to save, so only a second signal, a second later, cuts it short.
  void be_patient() { patient_ = true; }

 private:
  void watch(Monitor& monitor, const std::future<void>& ended) const;

  std::atomic<bool> patient_ = false;
  std::promise<void> ended_;
  std::thread watcher_;
};

}  // namespace plenor::cli
