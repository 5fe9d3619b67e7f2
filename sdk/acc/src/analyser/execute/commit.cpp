// Passing outcomes to the sinks, in tile order where that matters.
#include "analyser/execute/attachments.hpp"
#include "analyser/execute/scheduler.hpp"

namespace plenor {

double Scheduler::room_for_early_outcomes() const {
  const std::vector<Device*>& lanes = tiling.lanes;
  if (context.ranks() == 1 && std::equal(lanes.begin() + 1, lanes.end(), lanes.begin())) return 0;
  const double in_flight = tiling.tile_bytes * static_cast<double>(lanes.size());
  return std::min(0.8 * static_cast<double>(context.room()) - in_flight, 1e9);
}

bool Scheduler::admit(Index tile, std::size_t bytes) {
  const Monitor::Timed waiting(observer, Phase::idle, phase());
  std::unique_lock lock(mutex_);
  const auto may_go = [&] {
    return abandoned_ || (ordered_ ? turn_ == tile : held_ == 0) ||
           static_cast<double>(held_ + bytes) < allowance_;
  };
  while (!changed_.wait_for(lock, std::chrono::milliseconds(50), may_go)) {
    lock.unlock();
    observer.throw_if_cancelled();
    lock.lock();
  }
  held_ += bytes;
  return !abandoned_;
}

void Scheduler::hand_in(Index tile, Outcome outcome, std::size_t admitted) {
  commit(outcome, false);
  if (!ordered_ && admitted == 0) return;
  std::unique_lock lock(mutex_);
  if (!ordered_) {
    held_ -= admitted;
    changed_.notify_all();
    return;
  }
  waiting_[tile].first = std::move(outcome);
  waiting_[tile].second = admitted;
  if (committing_) return;
  while (!waiting_.empty() && waiting_.begin()->first == turn_) {
    auto [next, bytes] = std::move(waiting_.extract(waiting_.begin()).mapped());
    const Index number = turn_;
    committing_ = true;
    lock.unlock();
    commit(next, true);
    if (log_ != nullptr) {
      const Monitor::Timed timed(observer, Phase::write, phase());
      log_->record(number, next);
    }
    next.clear();
    lock.lock();
    committing_ = false;
    held_ -= bytes;
    ++turn_;
    changed_.notify_all();
  }
}

void Scheduler::commit(const Outcome& outcome, bool to_ordered_sinks) const {
  for (std::size_t i = 0; i < outcome.size(); ++i) {
    Sink* sink = task.sinks[i].get();
    if (sink == nullptr || sink->ordered() != to_ordered_sinks || outcome[i].in_place) continue;
    const Monitor::Timed timed(observer, sink->is_file() ? Phase::write : phase(), phase());
    outcome[i].commit_to(*sink);
  }
}

}  // namespace plenor
