#include "analyser/execute/scheduler.hpp"

#include "analyser/execute/attachments.hpp"
#include "analyser/execute/runner.hpp"

namespace plenor {

Scheduler::Scheduler(const Task& given, const Tiling& cut, Context& shared, Observer& watching,
                     TaskLog* log, Index first)
    : task(given),
      tiling(cut),
      context(shared),
      observer(watching),
      log_(log),
      ordered_(log != nullptr),
      allowance_(room_for_early_outcomes()),
      turn_(first) {
  for (const auto& sink : task.sinks) ordered_ = ordered_ || (sink && sink->ordered());
  prepare_shares(first);
}

void Scheduler::run(const std::function<void()>& body) {
  attempt(body);
  std::unique_lock lock(mutex_);
  if (running_ > 0) {
    const Monitor::Timed waiting(observer, Phase::idle, phase());
    while (!changed_.wait_for(lock, std::chrono::milliseconds(50), [&] { return running_ == 0; })) {
      // A host may poll for Ctrl-C on this thread alone.
      lock.unlock();
      attempt([&] { observer.throw_if_cancelled(); });
      lock.lock();
    }
  }
  if (!failure_) return;
  // A tile that is half in the sinks must not be saved.
  if (log_ != nullptr && !committing_) log_->break_off(turn_);
  std::rethrow_exception(failure_);
}

void Scheduler::start(std::function<void()> body) {
  const std::lock_guard lock(mutex_);
  context.threads.start([this, body = std::move(body)] {
    attempt([&] {
      const Monitor::Timed timed(observer, phase());
      body();
    });
    const std::lock_guard ending(mutex_);
    if (--running_ == 0) changed_.notify_all();
  });
  ++running_;
}

void Scheduler::attempt(const std::function<void()>& body) {
  try {
    body();
  } catch (...) {
    const std::lock_guard lock(mutex_);
    if (!failure_) failure_ = std::current_exception();
    abandoned_ = true;
    changed_.notify_all();
  }
}

void Scheduler::work_on_lanes() {
  for (std::size_t lane = 1; lane < tiling.lanes.size(); ++lane)
    start([this, lane] { work(*tiling.lanes[lane]); });
  work(*tiling.lanes.front());
}

void Scheduler::work(Device& device) {
  Runner runner(*this, device);
  const std::size_t lane = add_lane(&device);
  while (const std::optional<Index> number = take(lane)) {
    const Region tile = tiling[*number];
    double reported = 0;
    const auto progress = [&](double fraction) {
      if (fraction <= reported || fraction > 1) return;
      advance((fraction - reported) * static_cast<double>(tile.volume()));
      reported = fraction;
    };
    Outcome outcome = runner.compute(tile, std::cref(progress));
    const std::size_t bytes = ordered_ ? bytes_of(outcome) : 0;
    if (ordered_ && !admit(*number, bytes)) return;
    hand_in(*number, std::move(outcome), bytes);
    progress(1);
    if (!observer.tiles_by_rank.empty() && phase() == Phase::compute) note_tile_of(0);
    if (!device.is_host() && runner.device().is_host()) add_host_lanes();
  }
}

/// The few lanes that fed a device are too few once the host does its work.
void Scheduler::add_host_lanes() {
  if (has_host_lanes_.exchange(true)) return;
  const double fitting =
      0.8 * static_cast<double>(context.room()) / std::max(tiling.tile_bytes, 1.0);
  const auto wanted = static_cast<std::size_t>(std::min<double>(context.settings.threads, fitting));
  for (std::size_t lane = tiling.lanes.size(); lane < wanted; ++lane) {
    start([this] { work(context.devices.host()); });
  }
}

void Scheduler::note_use(const Accelerator& accelerator) {
  const std::lock_guard lock(mutex_);
  observer.accelerators.insert(&accelerator);
}

void Scheduler::note_tile_of(int rank) {
  const std::lock_guard lock(mutex_);
  ++observer.tiles_by_rank[rank];
}

}  // namespace plenor
