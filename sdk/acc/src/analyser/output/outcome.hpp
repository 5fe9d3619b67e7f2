// What a tile has computed, on its way to the sinks.
#pragma once

#include "analyser/output/task.hpp"
#include "plenor/core/memory.hpp"

namespace plenor {

/// A tile's share of one output.
struct Part {
  Region region;
  /// Dense, on the host. Null for a table.
  std::shared_ptr<std::byte> data;
  std::size_t bytes = 0;
  Attributes rows;
  /// In place of `data`, for a sink that adds on that device.
  Pool::Lease lease;
  const Accelerator* device = nullptr;
  /// It lies in its sink already.
  bool in_place = false;

  void commit_to(Sink& sink) const;
};

/// A part for each output. Those without a sink are empty.
using Outcome = std::vector<Part>;

std::size_t bytes_of(const Outcome& outcome);

/// Whether the parts of summed outputs go along.
enum class Sums { included, left_out };

void put_outcome(const Put& put, const Task& task, const Outcome& outcome, Sums sums);
/// Reads straight into the sinks that allow it. Throws Error if a part is outside its output.
Outcome get_outcome(const Get& get, const Task& task, const MemoryBudget& budget, Sums sums);

}  // namespace plenor
