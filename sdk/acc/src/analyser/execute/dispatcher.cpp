#include "analyser/execute/dispatcher.hpp"

#include <utility>

namespace plenor {

Dispatcher::Dispatcher(Scheduler& scheduler, Index first) : scheduler_(scheduler) {
  const Sinks& sinks = scheduler.task.sinks;
  for (const Device* device : scheduler.tiling.lanes) {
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
  for (const Region& region : scheduler.task.regions)
    volume_ += static_cast<double>(region.volume());
  for (Index tile = 0; tile < first; ++tile)
    done_ += static_cast<double>(scheduler.tiling[tile].volume());
  advance(0);
}

Dispatcher::Taker& Dispatcher::enlist(const Device* device) {
  const std::lock_guard lock(scheduler_.mutex);
  Taker& taker = takers_.emplace_back();
  taker.share_ =
      (std::find(summing_.begin(), summing_.end(), device) - summing_.begin()) % next_.size();
  return taker;
}

std::optional<Index> Dispatcher::take(Taker& taker) {
  const std::lock_guard lock(scheduler_.mutex);
  Index& next = next_[taker.share_];
  if (scheduler_.abandoned || next >= scheduler_.tiling.count()) return std::nullopt;
  const auto now = std::chrono::steady_clock::now();
  if (taker.taken_ == 1) taker.first_return_ = now;
  if (taker.taken_ > 1 && next_.size() == 1) {
    taker.pace_ = std::chrono::duration<double>(now - taker.first_return_).count() /
                  static_cast<double>(taker.taken_ - 1);
    if (would_hold_up(taker)) {
      taker.pace_ = 0;
      return std::nullopt;
    }
  }
  ++taker.taken_;
  return std::exchange(next, next + static_cast<Index>(next_.size()));
}

Index Dispatcher::left() const {
  const std::lock_guard lock(scheduler_.mutex);
  return scheduler_.tiling.count() - next_.front();
}

bool Dispatcher::would_hold_up(const Taker& taker) const {
  double rate = 0;
  double slowest = 0;
  for (const Taker& other : takers_) {
    if (other.pace_ == 0 || 2 * other.pace_ > taker.pace_) continue;
    rate += 1 / other.pace_;
    slowest = std::max(slowest, other.pace_);
  }
  const auto left = static_cast<double>(scheduler_.tiling.count() - next_.front());
  return rate > 0 && slowest + left / rate < taker.pace_;
}

void Dispatcher::advance(double volume) {
  Observer& observer = scheduler_.observer;
  if (observer.plan_reports || !observer.on_progress) return;
  const std::lock_guard lock(scheduler_.mutex);
  done_ += volume;
  observer.progress(scheduler_.task.chain.node->label, done_ / volume_);
}

}  // namespace plenor
