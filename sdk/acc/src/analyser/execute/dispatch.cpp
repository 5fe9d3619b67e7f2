// Handing out a task's tiles to lanes of unequal speed.
#include <utility>

#include "analyser/execute/scheduler.hpp"

namespace plenor {

void Scheduler::prepare_shares(Index first) {
  const Sinks& sinks = task.sinks;
  for (const Device* device : tiling.lanes) {
    const auto sums = [&](const auto& sink) {
      return sink && sink->adds_on(device->accelerator());
    };
    if (std::count(summing_.begin(), summing_.end(), device) == 0 &&
        std::any_of(sinks.begin(), sinks.end(), sums))
      summing_.push_back(device);
  }
  do {
    next_.push_back(first + static_cast<Index>(next_.size()));
  } while (next_.size() < summing_.size());
  for (const Region& region : task.regions) volume_ += static_cast<double>(region.volume());
  for (Index tile = 0; tile < first; ++tile) done_ += static_cast<double>(tiling[tile].volume());
}

std::size_t Scheduler::add_lane(const Device* device) {
  const std::lock_guard lock(mutex_);
  const auto place = std::find(summing_.begin(), summing_.end(), device) - summing_.begin();
  paces_.push_back({place % next_.size()});
  return paces_.size() - 1;
}

std::optional<Index> Scheduler::take(std::size_t lane) {
  const std::lock_guard lock(mutex_);
  Pace& pace = paces_[lane];
  Index& next = next_[pace.share];
  if (abandoned_ || next >= tiling.count()) return std::nullopt;
  const auto now = std::chrono::steady_clock::now();
  if (pace.taken == 1) pace.first_return = now;
  if (pace.taken > 1 && next_.size() == 1) {
    pace.seconds = std::chrono::duration<double>(now - pace.first_return).count() /
                   static_cast<double>(pace.taken - 1);
    if (would_hold_up(pace)) {
      pace.seconds = 0;
      return std::nullopt;
    }
  }
  ++pace.taken;
  return std::exchange(next, next + static_cast<Index>(next_.size()));
}

Index Scheduler::tiles_left() {
  const std::lock_guard lock(mutex_);
  return tiling.count() - next_.front();
}

bool Scheduler::would_hold_up(const Pace& lane) const {
  double rate = 0;
  double slowest = 0;
  for (const Pace& other : paces_) {
    if (other.seconds == 0 || 2 * other.seconds > lane.seconds) continue;
    rate += 1 / other.seconds;
    slowest = std::max(slowest, other.seconds);
  }
  const auto left = static_cast<double>(tiling.count() - next_.front());
  return rate > 0 && slowest + left / rate < lane.seconds;
}

void Scheduler::advance(double volume) {
  if (observer.plan_reports || !observer.on_progress) return;
  const std::lock_guard lock(mutex_);
  done_ += volume;
  observer.progress(task.chain.node->label, done_ / volume_);
}

}  // namespace plenor
