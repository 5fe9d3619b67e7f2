// One task in a checkpoint.
#pragma once

#include "analyser/outcome.hpp"
#include "analyser/tiling.hpp"
#include "checkpoint/record_file.hpp"

namespace plenor {

/// Placed and appended results are logged tile by tile. Sums would be far too large that way, so
/// they are saved whole, now and then, into two slots in turn: one is always intact.
class PassLog {
 public:
  PassLog(const Checkpoint& checkpoint, const Task& task, Workshop& workshop, Observer& observer);

  /// The tile with which an earlier run began this task. It must be used again.
  const std::optional<Shape>& earlier_tile() const { return earlier_tile_; }
  /// Whether an earlier run did something else at this point.
  bool holds_other_work() const { return found_ && !earlier_tile_; }

  /// Gives the sinks what an earlier run did, and returns the number of its tiles. Throws Error if
  /// the checkpoint holds other work.
  Index resume(const Tiling& tiling);
  /// After each tile is committed, in order.
  void record(Index tile, const Outcome& outcome);
  /// The job is failing or was cancelled, and the sinks hold so many tiles.
  void break_off(Index tiles) noexcept;

 private:
  std::uint64_t slot(int index) const { return slots_ + index * slot_bytes_; }
  Index logged_tiles() const;
  Index restore_sums(Index most_tiles);
  void replay(Index tiles);
  void save_sums(Index tiles);

  RecordFile& file_;
  const Task& task_;
  Workshop& workshop_;
  Observer& observer_;
  std::optional<RecordFile::Record> found_;
  std::optional<Shape> earlier_tile_;
  bool logs_tiles_ = false;
  /// 0 if nothing is summed.
  std::uint64_t slot_bytes_ = 0;
  std::uint64_t slots_ = 0;
  int next_slot_ = 0;
  Index count_ = 0;
  Index saved_ = 0;
};

}  // namespace plenor
