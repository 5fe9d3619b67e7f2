#include "analyser/committer.hpp"

#include "checkpoint/pass_log.hpp"

namespace plenor {

Committer::Committer(Shift& shift, PassLog* log, Index first)
    : shift_(shift), log_(log), ordered_(log != nullptr), turn_(first) {
  for (const auto& sink : shift.task.sinks) ordered_ = ordered_ || (sink && sink->ordered());
  const std::vector<Worker*>& lanes = shift.tiling.lanes;
  const bool alike =
      shift.workshop.ranks() == 1 && std::equal(lanes.begin() + 1, lanes.end(), lanes.begin());
  if (alike) return;
  const double in_flight = shift.tiling.tile_bytes * static_cast<double>(lanes.size());
  allowance_ = std::min(0.8 * static_cast<double>(shift.workshop.room()) - in_flight, 1e9);
}

bool Committer::admit(Index tile, std::size_t bytes) {
  const Monitor::Timed waiting(shift_.observer, Phase::idle, shift_.phase());
  std::unique_lock lock(shift_.mutex);
  const auto may_go = [&] {
    return shift_.abandoned || (ordered_ ? turn_ == tile : held_ == 0) ||
           static_cast<double>(held_ + bytes) < allowance_;
  };
  while (!shift_.changed.wait_for(lock, std::chrono::milliseconds(50), may_go)) {
    lock.unlock();
    shift_.observer.throw_if_cancelled();
    lock.lock();
  }
  held_ += bytes;
  return !shift_.abandoned;
}

void Committer::hand_in(Index tile, Outcome outcome, std::size_t admitted) {
  commit(outcome, false);
  if (!ordered_ && admitted == 0) return;
  std::unique_lock lock(shift_.mutex);
  if (!ordered_) {
    held_ -= admitted;
    shift_.changed.notify_all();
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
      const Monitor::Timed timed(shift_.observer, Phase::write, shift_.phase());
      log_->record(number, next);
    }
    next.clear();
    lock.lock();
    committing_ = false;
    held_ -= bytes;
    ++turn_;
    shift_.changed.notify_all();
  }
}

std::optional<Index> Committer::committed() const {
  return committing_ ? std::nullopt : std::optional(turn_);
}

void Committer::commit(const Outcome& outcome, bool to_ordered_sinks) const {
  for (std::size_t i = 0; i < outcome.size(); ++i) {
    Sink* sink = shift_.task.sinks[i].get();
    if (sink == nullptr || sink->ordered() != to_ordered_sinks || outcome[i].in_place) continue;
    const Monitor::Timed timed(shift_.observer, sink->is_file() ? Phase::write : shift_.phase(),
                               shift_.phase());
    outcome[i].commit_to(*sink);
  }
}

}  // namespace plenor
