// The checkpoint's file: a stamp, then records. docs/clusters.md gives the layout.
#pragma once

#include <chrono>
#include <optional>

#include "analyser/output/wire.hpp"
#include "plenor/core/checksum.hpp"
#include "plenor/core/file.hpp"

namespace plenor {

/// A record counts only if its checksum holds, so a process may die at any moment.
class RecordFile {
 public:
  enum class Kind : std::int64_t { call = 1, pass, tile, sums };

  struct Record {
    Kind kind;
    std::uint64_t start;  ///< of its content
    std::uint64_t end;
  };

  static constexpr std::uint64_t head_bytes = 24;

  explicit RecordFile(std::string path);

  const std::string& path() const { return path_; }

  /// The record at that offset, if it is whole.
  std::optional<Record> at(std::uint64_t offset) const;
  Get reader(const Record& record) const;
  /// Gives the offset of the record's end.
  std::uint64_t write(std::uint64_t offset, Kind kind,
                      const std::function<void(const Put&)>& content);
  /// Drops what follows `end`, or fills up to it with zeros.
  void end_at(std::uint64_t end);
  void sync() const;
  void remove();

  /// Where the job has got to.
  std::uint64_t cursor;
  /// How many its plans have added so far.
  Index passes = 0;
  /// False for a new file, until a tile is in it.
  bool worth_keeping = false;
  /// Its calls were noted by another release, whose passes may differ from this one's.
  bool of_another_release = false;
  /// When this run began, and when it is next to make its work safe.
  const std::chrono::steady_clock::time_point opened = std::chrono::steady_clock::now();
  std::chrono::steady_clock::time_point due = opened;

 private:
  void read_stamp();
  void write_stamp();

  std::string path_;
  std::optional<File> file_;
  bool stamped_ = false;
};

}  // namespace plenor
