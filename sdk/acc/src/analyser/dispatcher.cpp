#include "analyser/dispatcher.hpp"

namespace plenor {

Dispatcher::Dispatcher(Shift& shift, Index first) : shift_(shift), next_(first) {
  for (const Region& region : shift.task.regions) volume_ += static_cast<double>(region.volume());
  for (Index tile = 0; tile < first; ++tile)
    done_ += static_cast<double>(shift.tiling[tile].volume());
  advance(0);
}

Dispatcher::Taker& Dispatcher::enlist() {
  const std::lock_guard lock(shift_.mutex);
  return takers_.emplace_back();
}

std::optional<Index> Dispatcher::take(Taker& taker) {
  const std::lock_guard lock(shift_.mutex);
  if (shift_.abandoned || next_ == shift_.tiling.count()) return std::nullopt;
  const auto now = std::chrono::steady_clock::now();
  if (taker.taken_ == 1) taker.first_return_ = now;
  if (taker.taken_ > 1) {
    taker.pace_ = std::chrono::duration<double>(now - taker.first_return_).count() /
                  static_cast<double>(taker.taken_ - 1);
    if (would_hold_up(taker)) {
      taker.pace_ = 0;
      return std::nullopt;
    }
  }
  ++taker.taken_;
  return next_++;
}

Index Dispatcher::left() const {
  const std::lock_guard lock(shift_.mutex);
  return shift_.tiling.count() - next_;
}

bool Dispatcher::would_hold_up(const Taker& taker) const {
  double rate = 0;
  double slowest = 0;
  for (const Taker& other : takers_) {
    if (other.pace_ == 0 || 2 * other.pace_ > taker.pace_) continue;
    rate += 1 / other.pace_;
    slowest = std::max(slowest, other.pace_);
  }
  const auto left = static_cast<double>(shift_.tiling.count() - next_);
  return rate > 0 && slowest + left / rate < taker.pace_;
}

void Dispatcher::advance(double volume) {
  Observer& observer = shift_.observer;
  if (observer.plan_reports || !observer.on_progress) return;
  const std::lock_guard lock(shift_.mutex);
  done_ += volume;
  observer.progress(shift_.task.step.node->label, done_ / volume_);
}

}  // namespace plenor
