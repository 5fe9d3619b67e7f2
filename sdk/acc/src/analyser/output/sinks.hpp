// Where tiles' results go, and how they combine.
#pragma once

#include <functional>

#include "analyser/graph/node.hpp"
#include "analyser/output/wire.hpp"
#include "devices/resident.hpp"

namespace plenor {

class Sink {
 public:
  virtual ~Sink() = default;

  /// Where a tile may write a region itself, so that it need not be committed; or null.
  virtual std::byte* address(const Region& /*region*/) const { return nullptr; }
  /// The array on that device in which a tile may place a region itself; or null.
  virtual Resident* resident_on(const Accelerator& /*device*/) const { return nullptr; }
  /// Whether it takes a result that is still on that device, through `add`.
  virtual bool adds_on(const Accelerator& /*device*/) const { return false; }
  virtual void add(const Accelerator& /*device*/, const Place& /*part*/) {}
  /// Whether results must come one at a time in tile order, and not from many threads at once.
  virtual bool ordered() const { return true; }
  /// The blocks that regions must be made of and visit in row-major order, or rank 0.
  virtual Shape block() const { return {}; }
  /// Whether a commit's time counts as writing.
  virtual bool is_file() const { return false; }
  virtual void commit(const Region& region, const void* data) = 0;

  /// Gives out all that it has gathered. A file has nothing to give.
  virtual void save(const Put& /*put*/) const {}
  /// Takes over what a sink of the same kind saved.
  virtual void restore(const Get& /*get*/) {}
};

using Sinks = std::vector<std::shared_ptr<Sink>>;

/// The storage of a region of an array, which a sink fills.
struct Holder {
  std::shared_ptr<Storage> storage;
  DType dtype;
  Region region;

  static Holder of(const Value& array) {
    return {array.storage(), array.dtype(), Region::whole(array.shape())};
  }
};

std::shared_ptr<Sink> placing_sink(Holder holder);

/// Adds into `sum`, which starts as zeros, and calls `on_change`, if any, after each tile.
std::shared_ptr<Sink> adding_sink(Holder sum, std::function<void()> on_change = {});

/// Folds into `total`, which is dense in memory, with the pass's own reduce.
std::shared_ptr<Sink> reducing_sink(const Node& node, std::size_t output, Holder total);

/// Its `data` is a table of Attributes, whose rows it appends to `table`.
std::shared_ptr<Sink> appending_sink(Attributes& table);

/// Stands for a file that another rank writes, in blocks of that shape.
std::shared_ptr<Sink> absent_file_sink(const Shape& block);

}  // namespace plenor
