// One tile of one pass: fetching its inputs, serving its map, and holding its results.
#pragma once

#include "analyser/execute/scheduler.hpp"
#include "analyser/output/outcome.hpp"
#include "devices/buffer.hpp"

namespace plenor {

class Tile : public plenor_tile {
 public:
  using Progress = std::function<void(double fraction)>;
  /// What the passes of one chain share.
  struct Means {
    Lane& lane;
    /// For passes that have no device map.
    Lane& host;
    Scheduler& scheduler;
    Index chunk_length;
  };

  Tile(const Means& means, const Chain& chain, const Region& tile, Progress progress = {});

  /// Runs the map. Outputs go straight into those of `sinks` that allow it.
  void map(const Sinks& sinks);
  /// Waits for the device, and brings to the host the results that do not stay there.
  Outcome collect(const Sinks& sinks);

  // What the map calls, through the host's table.

  bool next_chunk();
  void append(std::size_t output, const Attributes& rows);
  void report(double fraction);
  Buffer* allocate(std::size_t bytes);
  void free(const plenor_buffer* buffer);
  void* build(const char* source, const char* options);
  void tune(const std::string& name, const std::vector<Index>& choices, Index& value) const;
  void launch(const plenor_launch& launch);
  Queue& queue() const { return lane_.queue(); }

 private:
  struct Result {
    std::unique_ptr<Buffer> buffer;
    Region region;
    std::byte* place = nullptr;    ///< in the sink, if the tile may write there itself
    Resident* resident = nullptr;  ///< the same on the device
    Attributes rows;
  };

  void throw_if_stopped() const;
  void fetch_inputs(const Footprint& footprint);
  Region block_for(const Feed& feed, const Region& read) const;
  std::unique_ptr<Buffer> pull(const Feed& feed, const Region& wanted) const;
  std::unique_ptr<Buffer> fetch(const Value& array, const Region& wanted) const;
  std::unique_ptr<Buffer> crop(DType dtype, const Place& from, const Region& wanted) const;
  void make_outputs(const Footprint& footprint, const Sinks& sinks);

  const Means& means_;
  Observer& observer_;
  const Chain& chain_;
  const Node& node_;
  Lane& lane_;
  Region region_;
  Progress progress_;
  Index next_chunk_start_ = 0;
  /// The fence before the kernels of the current chunk.
  Index chunk_fence_ = 0;
  std::vector<std::unique_ptr<Buffer>> input_buffers_;
  std::vector<plenor_block> input_blocks_;
  std::vector<Result> results_;
  std::vector<plenor_block> output_blocks_;
  std::list<Buffer> scratch_;
};

}  // namespace plenor
