#include "analyser/execute/run_task.hpp"

#include "analyser/execute/attachments.hpp"
#include "analyser/execute/committer.hpp"
#include "analyser/execute/dispatcher.hpp"
#include "analyser/execute/runner.hpp"

namespace plenor {
namespace {

class TaskRun {
 public:
  TaskRun(Scheduler& scheduler, TaskLog* log, Index first)
      : scheduler_(scheduler),
        log_(log),
        dispatcher_(scheduler, first),
        committer_(scheduler, log, first) {}

  /// `peers` is null unless other ranks take tiles.
  void run(Peers* peers) {
    const std::vector<Device*>& lanes = scheduler_.tiling.lanes;
    try {
      scheduler_.run([&] {
        if (peers != nullptr) peers->employ(scheduler_, dispatcher_, committer_);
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
  void start_lane(Device& device) {
    scheduler_.start(scheduler_.phase(), [this, &device] { work(device); });
  }

  void work(Device& device) {
    Runner runner(scheduler_, device);
    Dispatcher::Taker& taker = dispatcher_.enlist(&device);
    while (const std::optional<Index> number = dispatcher_.take(taker)) {
      const Region tile = scheduler_.tiling[*number];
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
      if (!scheduler_.observer.tiles_by_rank.empty() && scheduler_.phase() == Phase::compute) {
        const std::lock_guard lock(scheduler_.mutex);
        ++scheduler_.observer.tiles_by_rank.front();
      }
      if (!device.is_host() && runner.device().is_host()) call_up_host_threads();
    }
  }

  /// The few lanes that fed a device are too few once the host does its work.
  void call_up_host_threads() {
    if (called_up_.exchange(true)) return;
    Context& context = scheduler_.context;
    const double fitting =
        0.8 * static_cast<double>(context.room()) / std::max(scheduler_.tiling.tile_bytes, 1.0);
    const auto wanted =
        static_cast<std::size_t>(std::min<double>(context.settings.threads, fitting));
    for (std::size_t lane = scheduler_.tiling.lanes.size(); lane < wanted; ++lane) {
      start_lane(context.devices.host());
    }
  }

  Scheduler& scheduler_;
  TaskLog* log_;
  Dispatcher dispatcher_;
  Committer committer_;
  std::atomic<bool> called_up_ = false;
};

/// Where the settings allow it, another device or the host takes a task of which no tile fits.
void try_elsewhere(const Task& task, const std::vector<Device*>& devices, Context& context,
                   Observer& observer, Tiling& tiling) {
  if (devices.front()->is_host()) return;
  std::vector<const Device*> tried{devices.front()};
  while (Device* other = context.placement.stand_in(task.chain, tried)) {
    tried.push_back(other);
    Tiling there = choose_tiling(task, {other}, context);
    if (there.shortfall) continue;
    observer.log(Level::warning,
                 concat("no tile for ", task.chain.node->label, " fits ",
                        devices.front()->info().name, ", so it runs on ", other->info().name));
    tiling = std::move(there);
    return;
  }
}

[[noreturn]] void fail_to_fit(const Task& task, const Shortfall& shortfall, const Device& device,
                              const Context& context) {
  const std::string tile = concat("the smallest tile for ", task.chain.node->label);
  if (shortfall.of_device) {
    throw Error(Status::out_of_memory,
                concat(tile, " is too large for the memory of ", device.info().name,
                       "; use --device host or another device"));
  }
  throw Error(
      Status::out_of_memory,
      concat(tile, " needs ", bytes_text(shortfall.bytes), ", which is more than the budget of ",
             bytes_text(context.budget.limit()), " has left; raise --memory"));
}

}  // namespace

bool run_task(const Task& task, const std::vector<Device*>& devices, bool must_fit,
              Context& context, Observer& observer) {
  // A mere copy is neither worth keeping nor worth sending.
  const bool computes = task.chain.node->phase != Phase::idle;
  const std::unique_ptr<Peers> peers = computes ? peers_of(context, observer) : nullptr;
  if (peers && context.follows()) return peers->follow(task, devices);

  Tiling tiling = choose_tiling(task, devices, context);
  if (tiling.shortfall && must_fit) try_elsewhere(task, devices, context, observer, tiling);
  std::unique_ptr<TaskLog> log;
  if (computes && observer.checkpoint && (tiling.count() > 0 || tiling.shortfall)) {
    log = journal_of(context, observer)->open(task);
    if (const std::optional<Shape> tile = log->earlier_tile()) {
      tiling = adopt_tiling(*tile, task, devices, context);
    } else if (log->holds_other_work() && !must_fit) {
      // The earlier run found no tile either, and went another way.
      tiling = {};
      tiling.shortfall = Shortfall();
    }
  }
  if (tiling.shortfall && must_fit) fail_to_fit(task, *tiling.shortfall, *devices.front(), context);

  const Index first = log && !tiling.shortfall ? log->resume(tiling) : 0;
  const bool shared = peers && peers->announce(task, tiling, first);
  if (first < tiling.count()) {
    Scheduler scheduler(task, tiling, context, observer);
    TaskRun(scheduler, log.get(), first).run(shared ? peers.get() : nullptr);
  }
  if (peers && !tiling.shortfall) peers->share_results(task);
  return !tiling.shortfall;
}

}  // namespace plenor
