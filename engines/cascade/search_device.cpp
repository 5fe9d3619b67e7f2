// Launches the kernels, batch by batch. Every list has room for all of its batch's windows, so no
// survivor or hit can be dropped.
#include "batch.hpp"
#include "kernels.hpp"

namespace plenor::cascade {
namespace {

using plugin::Buffer;
using plugin::BufferRef;
using plugin::Device;
using plugin::Tile;

constexpr Index counter_count = 16;

struct DeviceStage {
  Stage stage;
  std::int32_t pack_at;    ///< with this many neighbours alive or fewer, they queue for a patch
  std::int32_t repack_at;  ///< the same for the lanes of a patch
};

/// Where the parts of one core's scratch start, in words.
struct Scratch {
  std::int32_t pixels, blended, diagonals, patch, queues, size;
  std::int32_t pixel_row, diagonal_count, patch_row, patch_tilted;
};

struct Survivor {
  std::uint32_t window, place;
};

std::vector<Batch> batches_of(const SearchWork& work, const Device& device) {
  const bool on_gpu = plugin::wants_gpu_kernels(device);
  const Index windows = on_gpu ? 1 << 22 : Index{std::clamp(device.compute_units, 2U, 16U)} << 21;
  std::vector<Batch> batches;
  for (std::size_t first = 0; first < work.bands.size(); first = batches.back().end()) {
    batches.emplace_back(work, first, windows, on_gpu);
  }
  return batches;
}

/// Packing pays when the lanes' share of making a patch and of running the stage on it is less than
/// running the stage where they are. The costs are relative, and fitted on photographs.
std::vector<DeviceStage> device_stages(const Model& model) {
  const double patch = model.window.width * model.window.height * (model.has_tilted ? 3 : 1.5);
  const double packed_node = model.is_lbp ? 14 : 5;
  const double unaligned_node = model.is_lbp ? 18 : 9;
  std::vector<DeviceStage> stages;
  for (const Stage& stage : model.stages) {
    const double nodes = stage.end - stage.first;
    const auto break_even = [&](double node) {
      const double share = nodes * node / (patch + nodes * packed_node);
      return std::min(lanes - 1, static_cast<int>(lanes * share));
    };
    stages.push_back({stage, break_even(unaligned_node), break_even(packed_node)});
  }
  return stages;
}

Scratch scratch_for(const Batch& batch) {
  constexpr int queue_words = 64;
  const DeviceBatch& shape = batch.kernel();
  Scratch scratch{};
  scratch.pixel_row = 4 * static_cast<int>(round_up(batch.widest() / 4 + lanes, 2 * lanes) + lanes);
  scratch.diagonal_count = (batch.widest() + batch.tallest()) / 2 + 2 * lanes;
  scratch.patch_row = static_cast<int>(round_up(shape.window_width, 4)) + 1;
  scratch.patch_tilted = scratch.patch_row * (shape.window_height + 1);
  // Each part is followed by room for the idle lanes of its last vector.
  const auto reserve = [&](int words) {
    return std::exchange(scratch.size,
                         scratch.size + static_cast<int>(round_up(words, lanes)) + lanes);
  };
  reserve(batch.table_entries());
  scratch.pixels = reserve(batch.tallest() * (scratch.pixel_row / 4));
  scratch.blended = reserve(shape.image_width / 2);
  scratch.diagonals = reserve(4 * scratch.diagonal_count);
  scratch.patch = reserve(lanes * scratch.patch_tilted * (shape.tilted != 0 ? 2 : 1));
  scratch.queues = reserve(queue_words * (shape.stage_count + 1));
  return scratch;
}

Index cores_for(const Batch& batch, const Device& device) {
  return std::clamp<Index>(device.compute_units, 1, batch.kernel().band_count);
}

/// One batch on the device.
class BatchRun {
 public:
  BatchRun(Tile& tile, const plugin::Program& program, const Model& model, const Batch& batch)
      : tile_(tile), program_(program), model_(model), batch_(batch), shape_(batch.kernel()) {
    std::vector<Tap> taps;
    bands_ = tile.upload(batch.describe(taps));
    taps_ = tile.upload(taps);
    stages_ = tile.upload(device_stages(model));
    counters_ = tile.upload(std::vector<std::int32_t>(counter_count));
    hits_ = tile.allocate<std::int32_t>(batch.windows());
  }

  void run_on_cpu(BufferRef gray) {
    const Scratch scratch = scratch_for(batch_);
    std::vector<PlacedNode> placed = batch_.nodes();
    place_nodes(model_, {lanes * scratch.patch_row, lanes, 0, lanes * scratch.patch_tilted},
                placed);
    const Buffer nodes = tile_.upload(placed);
    const Index cores = cores_for(batch_, tile_.device());
    const Buffer memory = tile_.allocate<std::uint32_t>(cores * scratch.size);
    program_.launch("search", cores, 1, gray, taps_, bands_, stages_, nodes, shape_, scratch,
                    memory, counters_, hits_);
  }

  void run_on_gpu(BufferRef gray) {
    const Buffer nodes = tile_.upload(batch_.nodes());
    const Buffer tables = tile_.allocate<std::uint32_t>(batch_.table_entries());
    const Buffer verdicts = tile_.allocate<std::uint8_t>(batch_.windows());
    Buffer from = tile_.allocate<Survivor>(batch_.windows());
    Buffer to = tile_.allocate<Survivor>(batch_.windows());
    integrate_on_gpu(gray, tables);

    const plugin::Items windows{batch_.widest(), batch_.tallest(), shape_.band_count};
    program_.launch("first_stage", windows, {32, 4}, bands_, stages_, nodes, shape_, tables,
                    verdicts);
    program_.launch("list_survivors", windows, {32, 4}, bands_, shape_, verdicts, from, counters_);

    const Index groups = Index{32} * tile_.device().compute_units;
    const int last = shape_.stage_count - 1;
    int list = 1;
    int stage = 1;
    for (const int wanted_end : {2, 3, 5, 7, 10}) {
      const int end = std::min(wanted_end, last);
      if (end <= stage) break;
      program_.launch("sift", groups * 64, 64, stages_, nodes, shape_, tables, from, to, counters_,
                      list++, std::exchange(stage, end), end);
      std::swap(from, to);
    }
    const Index team = std::min<Index>(64, program_.group_limit("finish"));
    program_.launch("finish", groups * team, team, stages_, nodes, shape_, tables, from, hits_,
                    counters_, list, std::min(stage, last), shared_words(team));
  }

  void collect(std::vector<Hit>& hits) {
    const std::int32_t count = tile_.download<std::int32_t>(counters_, 1).front();
    if (count == 0) return;
    for (const std::int32_t window : tile_.download<std::int32_t>(hits_, count)) {
      hits.push_back(batch_.hit(window));
    }
  }

 private:
  static plugin::Local shared_words(Index count) { return {count * sizeof(std::uint32_t)}; }

  void integrate_on_gpu(BufferRef gray, const Buffer& tables) {
    const Index group = std::min<Index>(128, program_.group_limit("sum_rows"));
    program_.launch("sum_rows", {group, batch_.tallest() + 1, shape_.band_count}, group, gray,
                    taps_, bands_, shape_, tables, shared_words(group));
    for (int falling = 0; model_.has_tilted && falling < 2; ++falling) {
      program_.launch("sum_diagonals", {batch_.widest() + batch_.tallest() + 1, shape_.band_count},
                      64, bands_, shape_, tables, falling);
    }
    program_.launch("sum_columns", {batch_.widest() + 1, shape_.band_count, model_.is_lbp ? 1 : 2},
                    64, bands_, shape_, tables);
  }

  Tile& tile_;
  const plugin::Program& program_;
  const Model& model_;
  const Batch& batch_;
  DeviceBatch shape_;
  Buffer bands_, taps_, stages_, counters_, hits_;
};

}  // namespace

void declare_device_scratch(const SearchWork& work, const Device& device,
                            plugin::Footprint& footprint) {
  const bool on_gpu = plugin::wants_gpu_kernels(device);
  Index windows = 0;
  Index words = 0;
  Index taps = 0;
  for (const Batch& batch : batches_of(work, device)) {
    windows = std::max(windows, batch.windows());
    words = std::max(
        words, on_gpu ? batch.table_entries() : cores_for(batch, device) * scratch_for(batch).size);
    taps = std::max(taps, batch.tap_bound());
  }
  if (work.frames.channels > 1) footprint.allocates<std::uint8_t>(work.pixels());
  footprint.allocates<DeviceBand>(static_cast<Index>(work.bands.size()));
  footprint.allocates<Tap>(taps);
  footprint.allocates<DeviceStage>(static_cast<Index>(work.model.stages.size()));
  footprint.allocates<PlacedNode>(3 * static_cast<Index>(work.model.nodes.size()));
  footprint.allocates<std::int32_t>(counter_count);
  footprint.allocates<std::int32_t>(windows);
  footprint.allocates<std::uint32_t>(words);
  if (on_gpu) {
    footprint.allocates<std::uint8_t>(windows);
    footprint.allocates<Survivor>(windows);
    footprint.allocates<Survivor>(windows);
  }
}

std::vector<Hit> search_on_device(const SearchWork& work, Tile& tile) {
  const bool on_gpu = plugin::wants_gpu_kernels(tile.device());
  const plugin::Program program =
      tile.build(on_gpu ? kernels::gpu : kernels::cpu, plugin::Defines()("LBP", work.model.is_lbp));
  BufferRef gray = tile.input();
  Buffer converted;
  if (work.frames.channels > 1) {
    gray = converted = tile.allocate<std::uint8_t>(work.pixels());
    const int run = on_gpu ? 1 : 1 << 14;
    program.launch("to_gray", divide_up(work.pixels(), run), on_gpu ? 128 : 1, tile.input(), gray,
                   work.pixels(), work.frames.channels, run);
  }
  std::vector<Hit> hits;
  for (const Batch& batch : batches_of(work, tile.device())) {
    BatchRun run(tile, program, work.model, batch);
    if (on_gpu) {
      run.run_on_gpu(gray);
    } else {
      run.run_on_cpu(gray);
    }
    run.collect(hits);
    tile.report(static_cast<double>(batch.end()) / static_cast<double>(work.bands.size()));
  }
  return hits;
}

}  // namespace plenor::cascade
