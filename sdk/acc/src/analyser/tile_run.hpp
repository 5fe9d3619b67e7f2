// One tile of one step: fetching its inputs, serving its map, and holding its results.
#pragma once

#include <atomic>
#include <list>

#include "analyser/buffer.hpp"
#include "analyser/outcome.hpp"

namespace plenor {

/// What one thread runs its tiles with.
struct Lane {
  Station station;
  /// For steps that have no device map.
  Station host;
  Observer& observer;
  /// Set when another lane has failed.
  const std::atomic<bool>& abandoned;
  /// What the thread's time counts as.
  Phase phase;
  Index chunk_length;
};

class TileRun : public plenor_tile {
 public:
  using Progress = std::function<void(double fraction)>;

  TileRun(const Lane& lane, const Step& step, const Region& tile, Progress progress = {});

  /// Runs the map. Outputs go straight into those of `sinks` that allow it.
  void map(const Sinks& sinks);
  /// Waits for the device and brings the results to the host.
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
  Queue& queue() const { return station_.queue; }

 private:
  struct Result {
    std::unique_ptr<Buffer> buffer;
    Region region;
    std::byte* place = nullptr;  ///< in the sink, if the tile may write there itself
    bool resident = false;       ///< the buffer is the sink's own, on the device
    Attributes rows;
  };

  void throw_if_stopped() const;
  void fetch_inputs(const Touch& touch);
  Region block_for(const Feed& feed, const Region& read) const;
  std::unique_ptr<Buffer> fetch(const Feed& feed, const Region& wanted) const;
  void make_outputs(const Touch& touch, const Sinks& sinks);

  const Lane& lane_;
  const Step& step_;
  const Node& node_;
  const Station& station_;
  Region region_;
  Progress progress_;
  Index next_chunk_start_ = 0;
  std::vector<std::unique_ptr<Buffer>> input_buffers_;
  std::vector<plenor_block> input_blocks_;
  std::vector<Result> results_;
  std::vector<plenor_block> output_blocks_;
  std::list<Buffer> scratch_;
};

}  // namespace plenor
