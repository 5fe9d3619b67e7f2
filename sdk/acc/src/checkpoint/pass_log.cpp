#include "checkpoint/pass_log.hpp"

#include "plenor/acc/checkpoint.hpp"

namespace plenor {

using Clock = std::chrono::steady_clock;

PassLog::PassLog(const Checkpoint& checkpoint, const Task& task, Context& context,
                 Observer& observer)
    : file_(checkpoint.records()),
      task_(task),
      context_(context),
      observer_(observer),
      found_(file_.at(file_.cursor)) {
  for (std::size_t i = 0; i < task.sinks.size(); ++i) {
    logs_tiles_ = logs_tiles_ || (task.sinks[i] && !task.sums(i));
    if (!task.sums(i)) continue;
    if (slot_bytes_ == 0) slot_bytes_ = RecordFile::head_bytes + sizeof(std::int64_t);
    slot_bytes_ += task.chain.node->outputs[i].spec.bytes();
  }
  if (!found_ || found_->kind != RecordFile::Kind::pass) return;
  about(file_.path(), [&] {
    const Get get = file_.reader(*found_);
    if (get_number(get) == task.signature()) earlier_tile_ = get_shape(get);
  });
}

Index PassLog::resume(const Tiling& tiling) {
  const std::string& label = task_.chain.node->label;
  if (holds_other_work() && file_.of_another_release) {
    observer_.log(Level::note, concat(file_.path(), " is from another release, so the work from ",
                                      label, " on is done anew"));
    found_.reset();
  }
  if (holds_other_work()) {
    refuse(file_.path(), ": this checkpoint holds other work in place of ", label,
           ". It needs the files, outputs and --memory of the first run, and no time limit; ",
           "delete it to start again");
  }
  count_ = tiling.count();
  if (!found_) file_.end_at(file_.cursor);
  slots_ =
      found_ ? found_->end : file_.write(file_.cursor, RecordFile::Kind::pass, [&](const Put& put) {
        put_number(put, task_.signature());
        put_shape(put, tiling.tile);
      });
  file_.cursor = slot(2);

  if (found_) {
    const Monitor::Timed timed(observer_, Phase::read, task_.chain.node->phase);
    about(file_.path(), [&] {
      saved_ = logs_tiles_ ? logged_tiles() : count_;
      if (slot_bytes_ > 0) saved_ = restore_sums(saved_);
    });
    if (logs_tiles_) replay(saved_);
  }
  if (saved_ < count_) file_.end_at(file_.cursor);
  if (saved_ > 0 && saved_ < count_) {
    observer_.log(Level::note,
                  concat("resuming ", label, " after ", saved_, " of ", count_, " tiles"));
  }
  return saved_;
}

Index PassLog::logged_tiles() const {
  Index tiles = 0;
  for (std::uint64_t offset = file_.cursor; tiles < count_; ++tiles) {
    observer_.throw_if_cancelled();
    const std::optional<RecordFile::Record> record = file_.at(offset);
    if (!record || record->kind != RecordFile::Kind::tile) break;
    offset = record->end;
  }
  return tiles;
}

Index PassLog::restore_sums(Index most_tiles) {
  Index best = 0;
  Get rest;
  for (const int index : {0, 1}) {
    const std::optional<RecordFile::Record> record = file_.at(slot(index));
    if (!record || record->kind != RecordFile::Kind::sums) continue;
    Get get = file_.reader(*record);
    const Index tiles = get_number(get);
    if (tiles <= best || tiles > most_tiles) continue;
    best = tiles;
    rest = std::move(get);
    next_slot_ = 1 - index;
  }
  for (std::size_t i = 0; i < task_.sinks.size() && best > 0; ++i) {
    if (task_.sums(i)) task_.sinks[i]->restore(rest);
  }
  return best;
}

void PassLog::replay(Index tiles) {
  for (Index tile = 0; tile < tiles; ++tile) {
    observer_.throw_if_cancelled();
    const Outcome outcome = about(file_.path(), [&] {
      const std::optional<RecordFile::Record> record = file_.at(file_.cursor);
      if (!record) fail("it changed while it was read");
      file_.cursor = record->end;
      return get_outcome(file_.reader(*record), task_, context_.budget, Sums::left_out);
    });
    for (std::size_t i = 0; i < outcome.size(); ++i) {
      if (task_.sinks[i]) outcome[i].commit_to(*task_.sinks[i]);
    }
  }
}

void PassLog::record(Index tile, const Outcome& outcome) {
  if (logs_tiles_) {
    file_.cursor = file_.write(file_.cursor, RecordFile::Kind::tile, [&](const Put& put) {
      put_outcome(put, task_, outcome, Sums::left_out);
    });
  }
  file_.worth_keeping = true;
  const Clock::time_point start = Clock::now();
  if (start >= file_.due || tile + 1 == count_) save_sums(tile + 1);
  if (start < file_.due) return;
  file_.sync();
  // At most a twentieth of the time goes into saving, and a long job spares the disk.
  const Clock::time_point end = Clock::now();
  const Clock::duration by_age =
      std::min<Clock::duration>((end - file_.opened) / 20, std::chrono::minutes(1));
  file_.due = end + std::max(20 * (end - start), by_age);
}

void PassLog::save_sums(Index tiles) {
  if (slot_bytes_ == 0 || tiles == saved_) return;
  file_.write(slot(next_slot_), RecordFile::Kind::sums, [&](const Put& put) {
    put_number(put, tiles);
    for (std::size_t i = 0; i < task_.sinks.size(); ++i) {
      if (task_.sums(i)) task_.sinks[i]->save(put);
    }
  });
  next_slot_ = 1 - next_slot_;
  saved_ = tiles;
}

void PassLog::break_off(Index tiles) noexcept {
  try {
    save_sums(tiles);
  } catch (const std::exception&) {
    // The other slot stands, and the job's own failure is the one to report.
  }
}

}  // namespace plenor
