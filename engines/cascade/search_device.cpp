// Launches kernels_cl/cascade, batch by batch. Every list has room for all of its batch's windows,
// so no survivor or hit can be dropped.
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

/// Batches that are queued together, and whose hits are read once the last is done.
using Round = std::vector<Batch>;

/// On a GPU a tile of the usual size is one round. A CPU's batch is long enough to be its own.
std::vector<Round> rounds_of(const SearchWork& work, const Device& device) {
  const bool on_gpu = plugin::wants_gpu_kernels(device);
  const Index windows = on_gpu ? 1 << 22 : Index{std::clamp(device.compute_units, 2U, 16U)} << 21;
  const std::size_t longest = on_gpu ? 8 : 1;
  std::vector<Round> rounds;
  for (std::size_t first = 0; first < work.bands.size(); first = rounds.back().back().end()) {
    if (rounds.empty() || rounds.back().size() == longest) rounds.emplace_back();
    rounds.back().emplace_back(work, first, windows, on_gpu);
  }
  return rounds;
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

/// The scratch that a tile's batches take turns with.
struct Workspace {
  Workspace(const std::vector<Round>& rounds, const Device& device) {
    for (const Round& round : rounds) {
      for (const Batch& batch : round) {
        if (plugin::wants_gpu_kernels(device)) {
          words = std::max<Index>(words, batch.table_entries());
          windows = std::max(windows, batch.windows());
        } else {
          words = std::max(words, cores_for(batch, device) * scratch_for(batch).size);
        }
      }
    }
  }

  Index words = 0;    ///< of a GPU's tables, or of all the cores' scratch
  Index windows = 1;  ///< in a GPU's verdicts, and in each of its two lists of survivors
};

/// What a batch has to itself on the device.
struct SentBatch {
  const Batch& batch;
  Buffer bands, taps, nodes, counters, hits;
};

class DeviceSearch {
 public:
  DeviceSearch(Tile& tile, const SearchWork& work, const Workspace& workspace)
      : tile_(tile),
        work_(work),
        on_gpu_(plugin::wants_gpu_kernels(tile.device())),
        program_(tile.build(on_gpu_ ? kernels::search_gpu : kernels::search_cpu,
                            plugin::Defines()("LBP", work.model.is_lbp))),
        gray_(tile.input()),
        stages_(tile.upload(device_stages(work.model))),
        words_(tile.allocate<std::uint32_t>(workspace.words)),
        verdicts_(tile.allocate<std::uint8_t>(workspace.windows)),
        from_(tile.allocate<Survivor>(workspace.windows)),
        to_(tile.allocate<Survivor>(workspace.windows)) {
    if (work.frames.channels == 1) return;
    gray_ = converted_ = tile.allocate<std::uint8_t>(work.pixels());
    const int run = on_gpu_ ? 1 : 1 << 14;
    program_.launch("to_gray", divide_up(work.pixels(), run), on_gpu_ ? 128 : 1, tile.input(),
                    gray_, work.pixels(), work.frames.channels, run);
  }

  /// Copies wait for the kernels before them, so none comes between the launches.
  void run(const Round& round, std::vector<Hit>& hits) {
    std::vector<SentBatch> batches;
    for (const Batch& batch : round) batches.push_back(send(batch));
    for (const SentBatch& sent : batches) {
      if (on_gpu_) {
        integrate_on_gpu(sent);
        classify_on_gpu(sent);
      } else {
        search_on_cpu(sent);
      }
    }
    for (const SentBatch& sent : batches) {
      const std::int32_t count = tile_.download<std::int32_t>(sent.counters, 1).front();
      if (count == 0) continue;
      for (const std::int32_t window : tile_.download<std::int32_t>(sent.hits, count)) {
        hits.push_back(sent.batch.hit(window));
      }
    }
  }

 private:
  static plugin::Local shared_words(Index count) { return {count * sizeof(std::uint32_t)}; }

  SentBatch send(const Batch& batch) {
    std::vector<Tap> taps;
    const std::vector<DeviceBand> bands = batch.describe(taps);
    std::vector<PlacedNode> nodes = batch.nodes();
    if (!on_gpu_) {
      const Scratch scratch = scratch_for(batch);
      place_nodes(work_.model, {lanes * scratch.patch_row, lanes, 0, lanes * scratch.patch_tilted},
                  nodes);
    }
    return {batch,
            tile_.upload(bands),
            tile_.upload(taps),
            tile_.upload(nodes),
            tile_.upload(std::vector<std::int32_t>(counter_count)),
            tile_.allocate<std::int32_t>(batch.windows())};
  }

  void search_on_cpu(const SentBatch& sent) {
    const auto& [batch, bands, taps, nodes, counters, hits] = sent;
    program_.launch("search", cores_for(batch, tile_.device()), 1, gray_, taps, bands, stages_,
                    nodes, batch.kernel(), scratch_for(batch), words_, counters, hits);
  }

  void integrate_on_gpu(const SentBatch& sent) {
    const Batch& batch = sent.batch;
    const DeviceBatch& shape = batch.kernel();
    const Index group = std::min<Index>(128, program_.group_limit("sum_rows"));
    program_.launch("sum_rows", {group, batch.tallest() + 1, shape.band_count}, group, gray_,
                    sent.taps, sent.bands, shape, words_, shared_words(group));
    for (int falling = 0; work_.model.has_tilted && falling < 2; ++falling) {
      program_.launch("sum_diagonals", {batch.widest() + batch.tallest() + 1, shape.band_count}, 64,
                      sent.bands, shape, words_, falling);
    }
    program_.launch("sum_columns",
                    {batch.widest() + 1, shape.band_count, work_.model.is_lbp ? 1 : 2}, 64,
                    sent.bands, shape, words_);
  }

  void classify_on_gpu(const SentBatch& sent) {
    const auto& [batch, bands, taps, nodes, counters, hits] = sent;
    const DeviceBatch& shape = batch.kernel();
    const plugin::Items windows{batch.grid().width, batch.grid().height, shape.band_count};
    program_.launch("first_stage", windows, {32, 4}, bands, stages_, nodes, shape, words_,
                    verdicts_);
    program_.launch("list_survivors", windows, {32, 4}, bands, shape, verdicts_, from_, counters);

    const Index groups = Index{32} * tile_.device().compute_units;
    const int last = shape.stage_count - 1;
    int list = 1;
    int stage = 1;
    for (const int wanted_end : {2, 3, 5, 7, 10}) {
      const int end = std::min(wanted_end, last);
      if (end <= stage) break;
      program_.launch("sift", groups * 64, 64, stages_, nodes, shape, words_, from_, to_, counters,
                      list++, std::exchange(stage, end), end);
      std::swap(from_, to_);
    }
    const Index team = std::min<Index>(64, program_.group_limit("finish"));
    program_.launch("finish", groups * team, team, stages_, nodes, shape, words_, from_, hits,
                    counters, list, std::min(stage, last), shared_words(team));
  }

  Tile& tile_;
  const SearchWork& work_;
  bool on_gpu_;
  plugin::Program program_;
  BufferRef gray_;
  Buffer converted_, stages_, words_, verdicts_, from_, to_;
};

}  // namespace

void declare_device_scratch(const SearchWork& work, const Device& device,
                            plugin::Footprint& footprint) {
  const std::vector<Round> rounds = rounds_of(work, device);
  const Workspace workspace(rounds, device);
  if (work.frames.channels > 1) footprint.allocates<std::uint8_t>(work.pixels());
  footprint.allocates<DeviceStage>(static_cast<Index>(work.model.stages.size()));
  footprint.allocates<std::uint32_t>(workspace.words);
  footprint.allocates<std::uint8_t>(workspace.windows);
  footprint.allocates<Survivor>(workspace.windows);
  footprint.allocates<Survivor>(workspace.windows);
  footprint.allocates<DeviceBand>(static_cast<Index>(work.bands.size()));
  // The first round is the longest. Each place in it needs room for the largest batch there.
  for (std::size_t place = 0; !rounds.empty() && place < rounds.front().size(); ++place) {
    Index windows = 0;
    Index taps = 0;
    for (const Round& round : rounds) {
      if (place >= round.size()) continue;
      windows = std::max(windows, round[place].windows());
      taps = std::max(taps, round[place].tap_bound());
    }
    footprint.allocates<Tap>(taps);
    footprint.allocates<PlacedNode>(3 * static_cast<Index>(work.model.nodes.size()));
    footprint.allocates<std::int32_t>(counter_count);
    footprint.allocates<std::int32_t>(windows);
  }
}

std::vector<Hit> search_on_device(const SearchWork& work, Tile& tile) {
  const std::vector<Round> rounds = rounds_of(work, tile.device());
  DeviceSearch search(tile, work, Workspace(rounds, tile.device()));
  std::vector<Hit> hits;
  for (const Round& round : rounds) {
    search.run(round, hits);
    tile.report(static_cast<double>(round.back().end()) / static_cast<double>(work.bands.size()));
  }
  return hits;
}

}  // namespace plenor::cascade
