#include "analyser/scheduler.hpp"

#include "analyser/committer.hpp"
#include "analyser/dispatcher.hpp"
#include "analyser/runner.hpp"
#include "checkpoint/pass_log.hpp"
#include "cluster/ranks.hpp"

namespace plenor {
namespace {

class Scheduler {
 public:
  Scheduler(Shift& shift, PassLog* log, Index first)
      : shift_(shift), log_(log), dispatcher_(shift, first), committer_(shift, log, first) {}

  void run(bool with_other_ranks) {
    const std::vector<Worker*>& lanes = shift_.tiling.lanes;
    try {
      shift_.run([&] {
        if (with_other_ranks) employ_ranks(shift_, dispatcher_, committer_);
        for (std::size_t lane = 1; lane < lanes.size(); ++lane) start_lane(*lanes[lane]);
        work(*lanes.front());
      });
    } catch (const Error&) {
      const std::optional<Index> tiles = committer_.committed();
      if (log_ != nullptr && tiles) log_->break_off(*tiles);
      throw;
    }
  }

 private:
  void start_lane(Worker& worker) {
    shift_.start(shift_.phase(), [this, &worker] { work(worker); });
  }

  void work(Worker& worker) {
    Runner runner(shift_, worker);
    Dispatcher::Taker& taker = dispatcher_.enlist();
    while (const std::optional<Index> number = dispatcher_.take(taker)) {
      const Region tile = shift_.tiling[*number];
      double reported = 0;
      const auto progress = [&](double fraction) {
        if (fraction <= reported || fraction > 1) return;
        dispatcher_.advance((fraction - reported) * static_cast<double>(tile.volume()));
        reported = fraction;
      };
      Outcome outcome = runner.compute(tile, std::cref(progress));
      const std::size_t bytes = committer_.ordered() ? bytes_of(outcome) : 0;
      if (committer_.ordered() && !committer_.admit(*number, bytes)) return;
      committer_.hand_in(*number, std::move(outcome), bytes);
      progress(1);
      if (!shift_.observer.tiles_by_rank.empty() && shift_.phase() == Phase::compute) {
        const std::lock_guard lock(shift_.mutex);
        ++shift_.observer.tiles_by_rank.front();
      }
      if (!worker.is_host() && runner.worker().is_host()) call_up_host_threads();
    }
  }

  /// The few lanes that fed a device are too few once the host does its work.
  void call_up_host_threads() {
    if (called_up_.exchange(true)) return;
    Workshop& workshop = shift_.workshop;
    const double fitting =
        0.8 * static_cast<double>(workshop.room()) / std::max(shift_.tiling.tile_bytes, 1.0);
    const auto wanted =
        static_cast<std::size_t>(std::min<double>(workshop.settings.threads, fitting));
    for (std::size_t lane = shift_.tiling.lanes.size(); lane < wanted; ++lane) {
      start_lane(workshop.crew.host());
    }
  }

  Shift& shift_;
  PassLog* log_;
  Dispatcher dispatcher_;
  Committer committer_;
  std::atomic<bool> called_up_ = false;
};

/// Where the settings allow it, the host takes a task of which no tile fits the device.
void try_the_host(const Task& task, const std::vector<Worker*>& workers, Workshop& workshop,
                  Observer& observer, Tiling& tiling) {
  Worker* host = &workshop.crew.host();
  const std::vector<Worker*> allowed = workshop.crew.standing_by();
  if (workers.front() == host || task.step.needs_device() ||
      std::count(allowed.begin(), allowed.end(), host) == 0)
    return;
  Tiling on_host = choose_tiling(task, {host}, workshop);
  if (on_host.shortfall) return;
  observer.log(Level::warning, concat("no tile for ", task.step.node->label, " fits ",
                                      workers.front()->device().name, ", so it runs on host"));
  tiling = std::move(on_host);
}

[[noreturn]] void fail_to_fit(const Task& task, const Shortfall& shortfall, const Worker& worker,
                              const Workshop& workshop) {
  const std::string tile = concat("the smallest tile for ", task.step.node->label);
  if (shortfall.of_device) {
    throw Error(Status::out_of_memory,
                concat(tile, " is too large for the memory of ", worker.device().name,
                       "; use --device host or another device"));
  }
  throw Error(
      Status::out_of_memory,
      concat(tile, " needs ", bytes_text(shortfall.bytes), ", which is more than the budget of ",
             bytes_text(workshop.budget.limit()), " has left; raise --memory"));
}

}  // namespace

bool run_task(const Task& task, const std::vector<Worker*>& workers, bool must_fit,
              Workshop& workshop, Observer& observer) {
  // A mere copy is neither worth keeping nor worth sending.
  const bool computes = task.step.node->phase != Phase::idle;
  const bool clustered = computes && workshop.ranks() > 1;
  if (clustered && workshop.follows()) return follow_task(task, workers, workshop, observer);

  Tiling tiling = choose_tiling(task, workers, workshop);
  if (tiling.shortfall && must_fit) try_the_host(task, workers, workshop, observer, tiling);
  std::optional<PassLog> log;
  if (computes && observer.checkpoint && (tiling.count() > 0 || tiling.shortfall)) {
    log.emplace(*observer.checkpoint, task, workshop, observer);
    if (const std::optional<Shape> tile = log->earlier_tile()) {
      tiling = adopt_tiling(*tile, task, workers, workshop);
    } else if (log->holds_other_work() && !must_fit) {
      // The earlier run found no tile either, and went another way.
      tiling = {};
      tiling.shortfall = Shortfall();
    }
  }
  if (tiling.shortfall && must_fit)
    fail_to_fit(task, *tiling.shortfall, *workers.front(), workshop);

  const Index first = log && !tiling.shortfall ? log->resume(tiling) : 0;
  const bool shared = clustered && announce_task(task, tiling, first, workshop, observer);
  if (first < tiling.count()) {
    Shift shift(task, tiling, workshop, observer);
    Scheduler(shift, log ? &*log : nullptr, first).run(shared);
  }
  if (clustered && !tiling.shortfall) share_results(task, workshop, observer);
  return !tiling.shortfall;
}

}  // namespace plenor
