// Passing outcomes to the sinks, in tile order where that matters.
#pragma once

#include <map>

#include "analyser/execute/scheduler.hpp"
#include "analyser/output/outcome.hpp"

namespace plenor {

class TaskLog;

/// Sums, tables, row-ordered files and checkpoints get the tiles in order, so that a result never
/// depends on timing. Where lanes differ in speed, early outcomes are set aside, as far as memory
/// allows, so that a fast lane need not wait for a slow one. Thread-safe.
class Committer {
 public:
  /// `log` may be null. The tiles before `first` are committed already.
  Committer(Scheduler& scheduler, TaskLog* log, Index first);

  bool ordered() const { return ordered_; }
  /// Waits until an outcome of that size may be handed in. False if the task was abandoned.
  bool admit(Index tile, std::size_t bytes);
  /// `admitted` is the size that admit() was given, which is needed only if ordered().
  void hand_in(Index tile, Outcome outcome, std::size_t admitted);
  /// Once all threads have stopped: the tiles that the sinks hold, unless one is half in.
  std::optional<Index> committed() const;

 private:
  void commit(const Outcome& outcome, bool to_ordered_sinks) const;

  Scheduler& scheduler_;
  TaskLog* log_;
  bool ordered_;
  double allowance_ = 0;
  std::size_t held_ = 0;
  Index turn_;
  bool committing_ = false;
  std::map<Index, std::pair<Outcome, std::size_t>> waiting_;
};

}  // namespace plenor
