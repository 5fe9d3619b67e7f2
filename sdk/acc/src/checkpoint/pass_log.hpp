// One task in a checkpoint.
#pragma once

#include "analyser/execute/attachments.hpp"
#include "checkpoint/record_file.hpp"

namespace plenor {

/// Placed and appended results are logged tile by tile. Sums would be far too large that way, so
/// they are saved whole, now and then, into two slots in turn: one is always intact.
class PassLog : public TaskLog {
 public:
  PassLog(const Checkpoint& checkpoint, const Task& task, Context& context, Observer& observer);

  const std::optional<Shape>& earlier_tile() const override { return earlier_tile_; }
  bool holds_other_work() const override { return found_ && !earlier_tile_; }
  Index resume(const Tiling& tiling) override;
  void record(Index tile, const Outcome& outcome) override;
  void break_off(Index tiles) noexcept override;

 private:
  std::uint64_t slot(int index) const { return slots_ + index * slot_bytes_; }
  Index logged_tiles() const;
  Index restore_sums(Index most_tiles);
  void replay(Index tiles);
  void save_sums(Index tiles);

  RecordFile& file_;
  const Task& task_;
  Context& context_;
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
