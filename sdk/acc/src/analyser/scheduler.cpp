#include "analyser/scheduler.hpp"

#include <condition_variable>
#include <thread>

#include "analyser/tile_run.hpp"

namespace plenor {
namespace {

/// Lanes take the tiles in order, each as soon as it is free, and commit in that order too where a
/// sink needs it. So a result never depends on timing.
class Scheduler {
 public:
  Scheduler(const Task& task, const Tiling& tiling, Workshop& workshop, Observer& observer)
      : task_(task),
        tiling_(tiling),
        workshop_(workshop),
        observer_(observer),
        phase_(task.step.node->phase),
        ordered_(std::any_of(task.sinks.begin(), task.sinks.end(),
                             [](const auto& sink) { return sink && sink->ordered(); })) {
    for (const Region& region : task.regions) volume_ += static_cast<double>(region.volume());
  }

  void run() {
    advance(0);
    std::vector<std::thread> threads;
    attempt([&] {
      for (std::size_t lane = 1; lane < tiling_.lanes.size(); ++lane) {
        threads.emplace_back([this, lane] {
          const Monitor::Timed timed(observer_, phase_);
          attempt([&] { work(*tiling_.lanes[lane]); });
        });
      }
      work(*tiling_.lanes.front());
    });
    const Monitor::Timed waiting(observer_, Phase::idle, phase_);
    for (std::thread& thread : threads) thread.join();
    if (failure_) std::rethrow_exception(failure_);
  }

 private:
  struct Ticket {
    Index number;
    Region region;
  };

  template <class Body>
  void attempt(const Body& body) {
    try {
      body();
    } catch (...) {
      const std::lock_guard lock(mutex_);
      if (!failure_) failure_ = std::current_exception();
      abandoned_ = true;
      turn_changed_.notify_all();
    }
  }

  void work(Worker& worker) {
    Worker& host = workshop_.crew.host();
    worker.accelerator().start(observer_);
    std::unique_ptr<Queue> queue = worker.borrow_queue();
    const std::unique_ptr<Queue> host_queue = host.accelerator().open_queue();
    const Lane lane{{worker, worker.is_host() ? *host_queue : *queue, workshop_.budget},
                    {host, *host_queue, workshop_.budget},
                    observer_,
                    abandoned_,
                    phase_,
                    tiling_.chunk};
    while (const std::optional<Ticket> ticket = take(worker)) run_tile(lane, *ticket);
    worker.give_back(std::move(queue));
  }

  std::optional<Ticket> take(const Worker& worker) {
    const std::lock_guard lock(mutex_);
    for (; grid_ < tiling_.grids.size() && !abandoned_; ++grid_, in_grid_ = 0) {
      if (in_grid_ == tiling_.grids[grid_].count()) continue;
      if (const Node& node = *task_.step.node; node.pass.map_device != nullptr) {
        const Worker& runner = node.maps_on(worker.device()) ? worker : workshop_.crew.host();
        observer_.accelerators.insert(&runner.accelerator());
      } else if (!worker.is_host()) {
        observer_.accelerators.insert(&worker.accelerator());
      }
      return Ticket{taken_++, tiling_.grids[grid_][in_grid_++]};
    }
    return std::nullopt;
  }

  void run_tile(const Lane& lane, const Ticket& ticket) {
    double reported = 0;
    const auto progress = [&](double fraction) {
      if (fraction <= reported || fraction > 1) return;
      advance((fraction - reported) * static_cast<double>(ticket.region.volume()));
      reported = fraction;
    };
    TileRun tile(lane, task_.step, ticket.region, progress);
    tile.map(task_.sinks);
    tile.collect(task_.sinks);
    commit(tile, false);
    if (ordered_) {
      if (!wait_for_turn(ticket.number)) return;
      commit(tile, true);
      const std::lock_guard lock(mutex_);
      ++turn_;
      turn_changed_.notify_all();
    }
    progress(1);
  }

  void commit(TileRun& tile, bool ordered) const {
    for (std::size_t i = 0; i < task_.sinks.size(); ++i) {
      Sink* sink = task_.sinks[i].get();
      if (sink == nullptr || sink->ordered() != ordered) continue;
      const Monitor::Timed timed(observer_, sink->is_file() ? Phase::write : phase_, phase_);
      tile.commit(i, *sink);
    }
  }

  bool wait_for_turn(Index number) {
    const Monitor::Timed waiting(observer_, Phase::idle, phase_);
    std::unique_lock lock(mutex_);
    turn_changed_.wait(lock, [&] { return turn_ == number || abandoned_; });
    return !abandoned_;
  }

  void advance(double volume) {
    if (observer_.plan_reports || !observer_.on_progress) return;
    const std::lock_guard lock(mutex_);
    done_ += volume;
    observer_.progress(task_.step.node->label, done_ / volume_);
  }

  const Task& task_;
  const Tiling& tiling_;
  Workshop& workshop_;
  Observer& observer_;
  const Phase phase_;
  const bool ordered_;
  double volume_ = 0;

  std::mutex mutex_;
  std::condition_variable turn_changed_;
  std::atomic<bool> abandoned_ = false;
  std::exception_ptr failure_;
  std::size_t grid_ = 0;
  Index in_grid_ = 0;
  Index taken_ = 0;
  Index turn_ = 0;
  double done_ = 0;
};

}  // namespace

void run_tiles(const Task& task, const Tiling& tiling, Workshop& workshop, Observer& observer) {
  if (!tiling.lanes.empty()) Scheduler(task, tiling, workshop, observer).run();
}

}  // namespace plenor
