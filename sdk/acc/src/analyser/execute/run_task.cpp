#include "analyser/execute/run_task.hpp"

#include "analyser/execute/attachments.hpp"
#include "analyser/execute/scheduler.hpp"

namespace plenor {
namespace {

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
    Scheduler scheduler(task, tiling, context, observer, log.get(), first);
    scheduler.advance(0);
    scheduler.run([&] {
      if (shared) peers->serve(scheduler);
      scheduler.work_on_lanes();
    });
  }
  if (peers && !tiling.shortfall) peers->share_results(task);
  return !tiling.shortfall;
}

}  // namespace plenor
