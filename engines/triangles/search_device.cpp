// Launches kernels_cl/triangles. The triangles stay on the device while they are placed, and come
// back once for each sweep, whose batches the host plans.
#include "kernels.hpp"
#include "plenor/math/random.hpp"
#include "search.hpp"

namespace plenor::triangles {
namespace {

using plugin::Buffer;
using plugin::Tile;

// As in the kernels.
constexpr Index pack = 16;
constexpr Index most_work_items = 256;
constexpr Index most_in_row = 64;
using Cell = std::array<float, 16>;
using Pixel = std::array<float, 8>;

/// The queue is let run dry after so many placements or batches, to notice Ctrl-C.
constexpr int steps_between_waits = 32;

/// The tables of one batch of refits share as many cells as this.
Index cell_count(const Rules& rules) { return Index{2} * (rules.width + 1) * rules.height; }

/// That variant needs a work-item for each candidate of a pack, and local memory for a swarm.
bool runs_gpu_variant(Tile& tile) {
  const plugin::Device& device = tile.device();
  if (!plugin::wants_gpu_kernels(device) || device.local_memory < 24 << 10) return false;
  const plugin::Program program = tile.build(kernels::search_gpu);
  const std::array names{"fly_swarms", "place_best", "tabulate_windows", "refit"};
  return std::all_of(names.begin(), names.end(),
                     [&](const char* name) { return program.group_limit(name) >= pack; });
}

/// Triangles that are refitted at the same time, each as if the others stood still.
struct Batch {
  std::int32_t begin, end;
  std::int32_t tallest;  ///< of their windows
};

/// Gives each window its cells. A batch is kept to a small share of the triangles, and does not
/// depend on the device's number of cores.
std::vector<Batch> into_batches(std::vector<Window>& windows, Index most_cells) {
  const auto count = static_cast<std::int32_t>(windows.size());
  const std::int32_t longest = std::clamp(count / 12, 1, 255) | 1;
  std::vector<Batch> batches;
  Index used = 0;
  for (std::int32_t number = 0; number < count; ++number) {
    Window& window = windows[number];
    const Index cells = Index{window.width + 1} * window.height;
    if (number == 0 || number - batches.back().begin == longest || used + cells > most_cells) {
      batches.push_back({number, number, 0});
      used = 0;
    }
    window.first_cell = static_cast<std::int32_t>(std::exchange(used, used + cells));
    ++batches.back().end;
    batches.back().tallest = std::max(batches.back().tallest, window.height);
  }
  return batches;
}

class DeviceSearch {
 public:
  DeviceSearch(Tile& tile, const Stretch& stretch, const std::vector<Facet>& facets)
      : tile_(tile),
        stretch_(stretch),
        rules_(stretch.rules),
        gpu_(runs_gpu_variant(tile)),
        program_(tile.build(gpu_ ? kernels::search_gpu : kernels::search_cpu)),
        random_(stretch.seed),
        count_(static_cast<std::int32_t>(facets.size())),
        total_(count_ + stretch.placements),
        facets_(tile.allocate<Facet>(total_)),
        pixels_(tile.allocate<Pixel>(Index{rules_.width} * rules_.height)),
        cells_(tile.allocate<Cell>(cell_count(rules_))) {
    if (count_ > 0) tile.upload(facets_, facets.data(), count_);
  }

  void place() {
    const Buffer found = tile_.allocate<Facet>(stretch_.swarms);
    const Buffer row_errors = tile_.allocate<float>(rules_.height);
    const Index group = pack_group("fly_swarms");
    repaint(false);
    place_best(found, 0, row_errors);
    for (; count_ < total_; ++count_) {
      program_.launch("fly_swarms", stretch_.swarms * group, group, cells_, row_errors, rules_,
                      stretch_.swarm, stretch_.bounds(), stretch_.size_after(count_), next_seed(),
                      found);
      place_best(found, static_cast<std::int32_t>(stretch_.swarms), row_errors);
      count_step();
    }
  }

  /// From the bottom up.
  void sweep(float temperature) {
    std::vector<Window> windows;
    for (const Facet& facet : facets()) windows.push_back(stretch_.window_of(facet));
    const std::vector<Batch> batches = into_batches(windows, cell_count(rules_));
    const Buffer rooms = tile_.upload(windows);
    Buffer refitted = tile_.allocate<Facet>(total_);
    repaint(true);
    for (const Batch& batch : batches) {
      refit(batch, rooms, temperature, refitted);
      launch_on_runs("replace", facets_, refitted, batch.begin, batch.end);
      count_step();
    }
    std::swap(facets_, refitted);
  }

  std::vector<Facet> facets() { return tile_.download<Facet>(facets_, count_); }

 private:
  std::uint32_t next_seed() { return static_cast<std::uint32_t>(random_.bits()); }

  void count_step() {
    if (++steps_ % steps_between_waits == 0) tile_.report(0);
  }

  Index pack_group(const char* kernel) const {
    return gpu_ ? std::min(program_.group_limit(kernel), most_work_items) / pack * pack : 1;
  }
  Index row_group(const char* kernel) const {
    return std::min(program_.group_limit(kernel), most_in_row);
  }

  void place_best(const Buffer& found, std::int32_t finds, const Buffer& row_errors) {
    if (!gpu_) {
      program_.launch("place_best", rules_.height, 4, found, finds, facets_, count_, pixels_,
                      tile_.input(0), tile_.input(1), rules_, cells_, row_errors);
      return;
    }
    const Index row = row_group("place_best");
    program_.launch("place_best", rules_.height * row, row, found, finds, facets_, count_, pixels_,
                    tile_.input(0), tile_.input(1), rules_, cells_);
    const Index group = row_group("sum_row_errors");
    program_.launch("sum_row_errors", group, group, cells_, rules_, row_errors);
  }

  void refit(const Batch& batch, const Buffer& windows, float temperature, const Buffer& refitted) {
    const Index count = batch.end - batch.begin;
    if (!gpu_) {
      program_.launch("refit", count, 1, facets_, windows, batch.begin, pixels_, tile_.input(0),
                      tile_.input(1), rules_, cells_, stretch_.steps, temperature, next_seed(),
                      refitted);
      return;
    }
    const Index row = row_group("tabulate_windows");
    program_.launch("tabulate_windows", {batch.tallest * row, count}, row, facets_, windows,
                    batch.begin, pixels_, tile_.input(0), tile_.input(1), rules_, cells_);
    const Index group = pack_group("refit");
    program_.launch("refit", count * group, group, facets_, windows, batch.begin, rules_, cells_,
                    stretch_.steps, temperature, next_seed(), refitted);
  }

  /// A work-item has a whole row on a CPU, and one pixel on a GPU.
  template <class... Arguments>
  void launch_on_runs(const char* kernel, const Arguments&... arguments) {
    const std::int32_t run = gpu_ ? 1 : rules_.width;
    program_.launch(kernel, {rules_.width / run, rules_.height}, {gpu_ ? 32 : 1, 4}, arguments...,
                    rules_, run, pixels_);
  }

  /// On a GPU every pixel looks at every triangle, so very many take several short launches.
  void repaint(bool for_sweep) {
    const Colour& colour = stretch_.background;
    const Index slice = (Index{1} << 31) / (Index{rules_.width} * rules_.height);
    std::int32_t end = 0;
    do {
      const std::int32_t begin = end;
      end = static_cast<std::int32_t>(std::min<Index>(begin + slice, count_));
      launch_on_runs("repaint", facets_, begin, end, count_,
                     Texel{colour[0], colour[1], colour[2], 0}, std::int32_t{for_sweep ? 1 : 0},
                     tile_.input(1));
    } while (end < count_);
  }

  Tile& tile_;
  const Stretch& stretch_;
  Rules rules_;
  bool gpu_;
  plugin::Program program_;
  Random random_;
  std::int32_t count_;
  Index total_;
  Buffer facets_;
  Buffer pixels_;
  Buffer cells_;
  Index steps_ = 0;
};

}  // namespace

void declare_device_scratch(const Stretch& stretch, Index total, plugin::Footprint& footprint) {
  const Rules& rules = stretch.rules;
  footprint.allocates<Cell>(cell_count(rules));
  footprint.allocates<Pixel>(Index{rules.width} * rules.height);
  footprint.allocates<Facet>(2 * total + stretch.swarms);
  footprint.allocates<Window>(total);
  footprint.allocates<float>(rules.height);
}

std::vector<Facet> search_on_device(Tile& tile, const Stretch& stretch,
                                    const std::vector<Facet>& facets) {
  DeviceSearch search(tile, stretch, facets);
  if (stretch.placements > 0) search.place();
  for (const float temperature : stretch.temperatures) search.sweep(temperature);
  return search.facets();
}

}  // namespace plenor::triangles
