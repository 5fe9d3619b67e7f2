#include "plenor/core/monitor.hpp"

#include "plenor/abi/error.hpp"

namespace plenor {
namespace {

std::size_t number(Phase phase) { return static_cast<std::size_t>(phase); }

}  // namespace

void Monitor::log(Level level, const std::string& message) {
  const std::lock_guard lock(callback_mutex_);
  if (on_message) on_message(level, message);
}

void Monitor::progress(const std::string& stage, double fraction) {
  const std::lock_guard lock(callback_mutex_);
  if (on_progress) on_progress(stage, std::clamp(fraction, 0.0, 1.0));
}

void Monitor::status(const std::string& line) {
  const std::lock_guard lock(callback_mutex_);
  if (on_status) on_status(line);
}

void Monitor::throw_if_cancelled() const {
  if (on_poll) on_poll();
  if (cancelled()) throw Error(Status::cancelled, "interrupted");
}

double Monitor::seconds(Phase phase) const {
  const std::lock_guard lock(timing_mutex_);
  return tallies_[number(phase)].seconds;
}

void Monitor::rebook(double seconds, Phase from, Phase to) {
  const std::lock_guard lock(timing_mutex_);
  tallies_[number(from)].seconds -= seconds;
  tallies_[number(to)].seconds += seconds;
}

void Monitor::move_thread(Phase from, Phase to) {
  const std::lock_guard lock(timing_mutex_);
  const auto now = std::chrono::steady_clock::now();
  for (Tally& tally : tallies_) {
    if (tally.threads > 0) tally.seconds += std::chrono::duration<double>(now - last_move_).count();
  }
  last_move_ = now;
  --tallies_[number(from)].threads;
  ++tallies_[number(to)].threads;
}

Monitor::Timed::Timed(Monitor& monitor, Phase phase, Phase instead_of)
    : monitor_(monitor), phase_(phase), instead_of_(instead_of) {
  monitor_.move_thread(instead_of_, phase_);
}

Monitor::Timed::~Timed() { monitor_.move_thread(phase_, instead_of_); }

}  // namespace plenor
