// A pass says how work splits into tiles. The host decides their size and where they run.
#pragma once

#include <string>
#include <vector>

#include "plenor/plugin/tile.hpp"

namespace plenor::plugin {

enum class Combine {
  place = PLENOR_PLACE,    ///< tiles fill regions that cover the output once
  add = PLENOR_ADD,        ///< tiles add into zeroed blocks, which are summed in tile order
  append = PLENOR_APPEND,  ///< tiles append rows to a table, in tile order
  reduce = PLENOR_REDUCE,  ///< each tile fills a whole output; Pass::reduce folds them in order
};

struct PassOutput {
  Spec spec;
  Combine combine = Combine::place;
  Attributes columns{};  ///< for append: the table without rows
};

struct Layout {
  std::string label;  ///< for progress: "correlating"
  /// The index space that is cut into tiles; often the output's shape.
  Shape domain;
  /// Tiles and chunks start at multiples of it. An axis's own extent keeps that axis whole.
  /// Rank 0 means all ones.
  Shape grain;
  /// The parts of the domain to work on. None means all of it.
  std::vector<Region> regions;
  /// A tile spans this axis whole, and takes its inputs chunk by chunk: see Tile::next_chunk.
  int chunk_axis = -1;
  /// Every output is placed, has the domain's shape and costs no more by region than whole. A
  /// later pass or a file then pulls just the regions it needs, and the output is never held.
  /// Keep the grain at 1 along axes that others may cut.
  bool pullable = false;
  /// Work per point of the domain; 1 is about one pixel copied. Small work stays in one tile.
  double cost = 1;
  bool has_host_map = true;
  bool has_device_map = false;
  std::vector<PassOutput> outputs;
  /// What the device map needs, such as "cl_khr_fp64". On a device without it, the host map runs.
  std::string extension;
  /// Lets the host fuse this pass with its neighbours. It lives in the pass: see point.hpp.
  const plenor_point* point = nullptr;
  /// The maps find their part of an input by Block::region. Where that saves a copy, a block then
  /// spans all of every axis but the first.
  bool takes_wider_inputs = false;
};

/// What a tile touches. It arrives filled in: an array of the domain's shape has the tile's own
/// region, and any other its whole extent.
class Footprint {
 public:
  explicit Footprint(plenor_footprint* footprint) : footprint_(footprint) {}
  /// Only collects the named buffers.
  explicit Footprint(std::vector<ScratchSize>& named) : named_(&named) {}

  /// The region must lie inside the array. It may be empty.
  void reads(std::size_t input, const Region& region) {
    if (footprint_ != nullptr) footprint_->inputs[input] = abi::lend(region);
  }
  void writes(std::size_t output, const Region& region) {
    if (footprint_ != nullptr) footprint_->outputs[output] = abi::lend(region);
  }
  /// Declares a buffer of `count` elements, which the map gets from `tile.scratch(name)`.
  template <class T>
  void scratch(std::string_view name, Index count) {
    if (named_ != nullptr) {
      named_->push_back({std::string(name), static_cast<std::size_t>(count) * sizeof(T)});
    }
    allocates<T>(count);
  }
  /// Leaves room for a buffer whose size only the map knows, such as a table that it uploads.
  template <class T>
  void allocates(Index most) {
    if (footprint_ == nullptr) return;
    const std::uint64_t bytes = static_cast<std::uint64_t>(most) * sizeof(T);
    footprint_->scratch += bytes;
    footprint_->largest_scratch = std::max(footprint_->largest_scratch, bytes);
  }

 private:
  plenor_footprint* footprint_ = nullptr;
  std::vector<ScratchSize>* named_ = nullptr;
};

/// The host owns a pass once it is added, and calls it from many threads at once, perhaps after
/// the plan has returned: so it holds copies, never the Job or references into the plan.
class Pass {
 public:
  virtual ~Pass() = default;

  /// Asked for once.
  virtual Layout layout() const = 0;
  /// The tile (and chunk) size that suits `device`; the host may go smaller. Rank 0 leaves it to
  /// the host, which cuts the slowest axes first into bands of a few megabytes.
  virtual Shape preferred_tile(const Device& /*device*/) const { return {}; }
  /// Pure. In a pass with a chunk axis, `region` is one chunk of a tile, and only the inputs may
  /// depend on its place along that axis.
  virtual void footprint(const Region& /*region*/, const Device& /*device*/,
                         Footprint& /*footprint*/) const {}
  /// Plain C++ on one thread.
  virtual void map_host(Tile& /*tile*/) const { fail("this pass has no host map"); }
  /// Launches kernels.
  virtual void map_device(Tile& /*tile*/) const { fail("this pass has no device map"); }
  /// For Combine::reduce: folds `part` into `total`, which starts as the first tile's part.
  virtual void reduce(std::size_t /*output*/, void* /*total*/, const void* /*part*/) const {
    fail("this pass has no reduce");
  }
};

inline Buffer Tile::scratch(std::string_view name) {
  if (named_.empty()) {
    Footprint footprint(named_);
    pass_->footprint(chunk(), device(), footprint);
  }
  for (const ScratchSize& buffer : named_) {
    if (buffer.name == name) return {tile_, buffer.bytes};
  }
  fail("the pass's footprint declares no scratch buffer named '", name, "'");
}

}  // namespace plenor::plugin
