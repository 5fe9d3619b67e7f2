// How a checkpoint and a cluster take part in a job. Each object serves one job's Observer.
#pragma once

#include "analyser/output/outcome.hpp"
#include "analyser/tiling/tiling.hpp"
#include "plenor/acc/checkpoint.hpp"

namespace plenor {

class Scheduler;

/// One task in a checkpoint.
class TaskLog {
 public:
  virtual ~TaskLog() = default;

  /// The tile with which an earlier run began this task. It must be used again.
  virtual const std::optional<Shape>& earlier_tile() const = 0;
  /// Whether an earlier run did something else at this point.
  virtual bool holds_other_work() const = 0;
  /// Gives the sinks what an earlier run did, and returns the number of its tiles. Throws Error if
  /// the checkpoint holds other work.
  virtual Index resume(const Tiling& tiling) = 0;
  /// After each tile is committed, in order.
  virtual void record(Index tile, const Outcome& outcome) = 0;
  /// The job is failing or was cancelled, and the sinks hold so many tiles.
  virtual void break_off(Index tiles) noexcept = 0;
};

/// A checkpoint, from Checkpoint::journal.
class Journal {
 public:
  virtual ~Journal() = default;

  /// Notes a call. Throws Error, naming the first difference, if an earlier run made another.
  virtual void note(const Call& call) = 0;
  /// Numbers the job's passes as they are added, which is the same in every run.
  virtual Index next_serial() = 0;
  virtual std::unique_ptr<TaskLog> open(const Task& task) = 0;
};

/// The other ranks of a cluster, from Cluster::peers. cluster/ranks.hpp tells how they work.
class Peers {
 public:
  virtual ~Peers() = default;

  /// Throws Error, naming the first difference, if rank 0 makes another call.
  virtual void compare(const Call& call) = 0;
  /// Rank 0's answer, on every rank.
  virtual bool agree(bool choice) = 0;
  /// Rank 0's sink of a file there, and on the others a stand-in that asks for the same order.
  virtual std::shared_ptr<Sink> agree(const std::shared_ptr<Sink>& file) = 0;

  /// On rank 0. Whether the others are to take tiles; the tiles before `first` are done.
  virtual bool announce(const Task& task, const Tiling& tiling, Index first) = 0;
  /// On rank 0, inside Scheduler::run: starts a thread to serve each lane of the other ranks.
  virtual void serve(Scheduler& scheduler) = 0;
  /// On rank 0, once the task is done.
  virtual void share_results(const Task& task) = 0;
  /// The whole of a task on the other ranks. False if rank 0 found no tile that fits.
  virtual bool follow(const Task& task, const std::vector<Device*>& devices) = 0;
};

/// Null for a job without one.
inline std::unique_ptr<Journal> journal_of(Context& context, Observer& observer) {
  return observer.checkpoint ? observer.checkpoint->journal(context, observer) : nullptr;
}
inline std::unique_ptr<Peers> peers_of(Context& context, Observer& observer) {
  return context.ranks() > 1 ? Cluster::peers(context, observer) : nullptr;
}

}  // namespace plenor
