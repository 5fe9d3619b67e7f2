#include "output/console.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <csignal>
#include <cstdlib>

#include "plenor/core/system.hpp"

namespace plenor::cli {
namespace {

// A signal handler can reach nothing but globals.
std::atomic<Monitor*> interruptible = nullptr;
std::atomic<int> signals = 0;

void on_signal(int number) {
  std::signal(number, &on_signal);  // Windows forgets a handler once it has called it.
#ifdef SIGXCPU
  // The first comes again every second, and the second from both the terminal and the shell.
  if ((number == SIGXCPU || number == SIGHUP) && signals > 0) return;
#endif
  ++signals;
  Monitor* const monitor = interruptible;
  if (monitor == nullptr) std::_Exit(130);
  monitor->cancel();
}

void install_handlers() {
  for (const int number : {SIGINT, SIGTERM}) std::signal(number, &on_signal);
#ifdef SIGXFSZ
  // A closed terminal and a used-up allowance of processor time. nohup has the first ignored.
  for (const int number : {SIGHUP, SIGXCPU}) {
    struct sigaction inherited {};
    sigaction(number, nullptr, &inherited);
    if (inherited.sa_handler != SIG_IGN) std::signal(number, &on_signal);
  }
  // Going over a limit on file sizes is then an ordinary error.
  std::signal(SIGXFSZ, SIG_IGN);
#endif
}

std::string duration_text(double seconds) {
  const auto whole = static_cast<long long>(std::ceil(seconds));
  if (whole < 60) return fmt::format("{} s", whole);
  if (whole < 3600) return fmt::format("{} min {:02} s", whole / 60, whole % 60);
  return fmt::format("{} h {:02} min", whole / 3600, whole / 60 % 60);
}

}  // namespace

// Unlike fmt::print, fputs does not throw once the terminal has gone.
void say(const std::string& message) { std::fputs(("plenor: " + message + '\n').c_str(), stderr); }

Console::Console(Monitor& monitor, bool quiet) : monitor_(monitor) {
  monitor.on_message = [this](Level level, const std::string& message) {
    if (!said_.insert(message).second) return;
    erase_bar();
    say(level == Level::warning ? "warning: " + message : message);
  };
  if (!quiet && terminal_width() > 0) {
    monitor.on_progress = [this](const std::string& stage, double fraction) {
      show_progress(stage, fraction);
    };
    monitor.on_status = [this](const std::string& line) { show_status(line); };
  }
}

Console::~Console() {
  erase_bar();
  monitor_.on_message = nullptr;
  monitor_.on_progress = nullptr;
  monitor_.on_status = nullptr;
}

void Console::erase_bar() {
  if (bar_visible_) std::fputs("\r\x1b[K", stderr);
  bar_visible_ = false;
}

void Console::draw(const std::string& line) {
  std::fputs(fmt::format("\r{:.{}}\x1b[K", line, std::max(terminal_width() - 1, 1)).c_str(),
             stderr);
  bar_visible_ = true;
}

void Console::show_status(const std::string& line) {
  has_status_ = true;
  const Clock::time_point now = Clock::now();
  if (now - drawn_ < std::chrono::milliseconds(90)) return;
  drawn_ = now;
  draw(fraction_ > 0 ? fmt::format("{:3.0f}%  {}", 100 * fraction_, line) : line);
}

void Console::show_progress(const std::string& stage, double fraction) {
  const Clock::time_point now = Clock::now();
  if (stage != stage_ || fraction < fraction_ || rate_start_fraction_ == 0) {
    stage_ = stage;
    rate_start_ = now;
    rate_start_fraction_ = fraction;
  }
  fraction_ = fraction;
  if (has_status_ || now - drawn_ < std::chrono::milliseconds(100)) return;
  drawn_ = now;

  std::string left;
  if (fraction > rate_start_fraction_) {
    const double taken = std::chrono::duration<double>(now - rate_start_).count();
    left = duration_text(taken * (1 - fraction) / (fraction - rate_start_fraction_)) + " left";
  }
  const int columns = terminal_width();
  const int width = std::clamp(columns - static_cast<int>(stage.size()) - 30, 0, 40);
  const std::string done(static_cast<std::size_t>(fraction * width), '#');
  draw(fmt::format("{} [{:<{}}] {:3.0f}%  {}", stage, done, width, 100 * fraction, left));
}

Interruption::Interruption(Monitor& monitor) {
  interruptible = &monitor;
  install_handlers();
  watcher_ = std::thread([this, &monitor, ended = ended_.get_future()] { watch(monitor, ended); });
}

Interruption::~Interruption() {
  ended_.set_value();
  watcher_.join();
  interruptible = nullptr;
}

void Interruption::watch(Monitor& monitor, const std::future<void>& ended) const {
  using namespace std::chrono_literals;
  const auto ends_within = [&](std::chrono::milliseconds time) {
    return ended.wait_for(time) == std::future_status::ready;
  };
  while (signals == 0) {
    if (ends_within(50ms)) return;
  }
  if (ends_within(400ms)) return;
  if (patient_) {
    // A launcher such as mpirun may pass one Ctrl-C on several times.
    if (ends_within(600ms)) return;
    for (const int so_far = signals; signals == so_far;) {
      if (ends_within(50ms)) return;
    }
  }
  monitor.drafts.discard([] {
    if (terminal_width() > 0) std::fputs("\r\x1b[K", stderr);
    say("interrupted");
    std::_Exit(130);
  });
}

}  // namespace plenor::cli
