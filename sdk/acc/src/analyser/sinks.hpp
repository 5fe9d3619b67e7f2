// Where tiles' results go, and how they combine.
#pragma once

#include <functional>

#include "analyser/node.hpp"

namespace plenor {

class Sink {
 public:
  virtual ~Sink() = default;

  /// Where a tile may write a region itself, so that it need not be committed; or null.
  virtual std::byte* address(const Region& /*region*/) const { return nullptr; }
  /// Whether results must come one at a time in tile order, and not from many threads at once.
  virtual bool ordered() const { return true; }
  /// The blocks that regions must be made of and visit in row-major order, or rank 0.
  virtual Shape block() const { return {}; }
  /// Whether a commit's time counts as writing.
  virtual bool is_file() const { return false; }
  virtual void commit(const Region& region, const void* data) = 0;
};

using Sinks = std::vector<std::shared_ptr<Sink>>;

std::shared_ptr<Sink> placing_sink(std::shared_ptr<Storage> storage);

/// Adds into `sum`, which starts as zeros, and calls `on_change` after each tile.
std::shared_ptr<Sink> adding_sink(const Value& sum, std::function<void()> on_change);

/// Folds into `total`, which is dense in memory, with the pass's own reduce.
std::shared_ptr<Sink> reducing_sink(const Node& node, std::size_t output, const Value& total);

/// Its `data` is a table of Attributes, whose rows it appends to `table`.
std::shared_ptr<Sink> appending_sink(Attributes& table);

}  // namespace plenor
