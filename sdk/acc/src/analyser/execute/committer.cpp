#include "analyser/execute/committer.hpp"

#include "analyser/execute/attachments.hpp"

namespace plenor {

Committer::Committer(Scheduler& scheduler, TaskLog* log, Index first)
    : scheduler_(scheduler), log_(log), ordered_(log != nullptr), turn_(first) {
  for (const auto& sink : scheduler.task.sinks) ordered_ = ordered_ || (sink && sink->ordered());
  const std::vector<Device*>& lanes = scheduler.tiling.lanes;
  const bool alike =
      scheduler.context.ranks() == 1 && std::equal(lanes.begin() + 1, lanes.end(), lanes.begin());
  if (alike) return;
  const double in_flight = scheduler.tiling.tile_bytes * static_cast<double>(lanes.size());
  allowance_ = std::min(0.8 * static_cast<double>(scheduler.context.room()) - in_flight, 1e9);
}

bool Committer::admit(Index tile, std::size_t bytes) {
  const Monitor::Timed waiting(scheduler_.observer, Phase::idle, scheduler_.phase());
  std::unique_lock lock(scheduler_.mutex);
  const auto may_go = [&] {
    return scheduler_.abandoned || (ordered_ ? turn_ == tile : held_ == 0) ||
           static_cast<double>(held_ + bytes) < allowance_;
  };
  while (!scheduler_.changed.wait_for(lock, std::chrono::milliseconds(50), may_go)) {
    lock.unlock();
    scheduler_.observer.throw_if_cancelled();
    lock.lock();
  }
  held_ += bytes;
  return !scheduler_.abandoned;
}

void Committer::hand_in(Index tile, Outcome outcome, std::size_t admitted) {
  commit(outcome, false);
  if (!ordered_ && admitted == 0) return;
  std::unique_lock lock(scheduler_.mutex);
  if (!ordered_) {
    held_ -= admitted;
    scheduler_.changed.notify_all();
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
      const Monitor::Timed timed(scheduler_.observer, Phase::write, scheduler_.phase());
      log_->record(number, next);
    }
    next.clear();
    lock.lock();
    committing_ = false;
    held_ -= bytes;
    ++turn_;
    scheduler_.changed.notify_all();
  }
}

std::optional<Index> Committer::committed() const {
  return committing_ ? std::nullopt : std::optional(turn_);
}

void Committer::commit(const Outcome& outcome, bool to_ordered_sinks) const {
  for (std::size_t i = 0; i < outcome.size(); ++i) {
    Sink* sink = scheduler_.task.sinks[i].get();
    if (sink == nullptr || sink->ordered() != to_ordered_sinks || outcome[i].in_place) continue;
    const Monitor::Timed timed(scheduler_.observer,
                               sink->is_file() ? Phase::write : scheduler_.phase(),
                               scheduler_.phase());
    outcome[i].commit_to(*sink);
  }
}

}  // namespace plenor
