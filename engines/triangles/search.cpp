#include "search.hpp"

#include <cmath>

#include "kernels.hpp"
#include "plenor/math/random.hpp"

namespace plenor::triangles {
namespace {

using plugin::Buffer;
using plugin::Tile;

constexpr Index floats_per_facet = sizeof(Facet) / sizeof(float);
constexpr Index pack = 16;

using Cell = std::array<float, 16>;
using Pixel = std::array<float, 8>;

/// The tables of one batch of refits share as many cells as this.
Index cell_count(const Rules& rules) { return Index{2} * (rules.width + 1) * rules.height; }

/// That variant needs a work-item for each candidate of a pack.
bool runs_gpu_variant(Tile& tile) {
  if (!plugin::wants_gpu_kernels(tile.device())) return false;
  const plugin::Program program = tile.build(kernels::search, plugin::Defines()("GPU", true));
  return std::min(program.group_limit("fly_swarms"), program.group_limit("refit")) >= pack;
}

/// Drives kernels_cl/triangles/search.cl.
class DeviceSearch {
 public:
  DeviceSearch(Tile& tile, const Stretch& stretch, const std::vector<Facet>& facets)
      : tile_(tile),
        stretch_(stretch),
        rules_(stretch.rules),
        gpu_(runs_gpu_variant(tile)),
        program_(tile.build(kernels::search, plugin::Defines()("GPU", gpu_))),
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
    const auto place_best = [&](Index finds) {
      program_.launch("place_best", rules_.height, gpu_ ? 32 : 4, found,
                      static_cast<std::int32_t>(finds), facets_, count_, pixels_, tile_.input(0),
                      tile_.input(1), rules_, cells_, row_errors);
    };
    const Index group = group_of("fly_swarms");
    repaint(false);
    place_best(0);
    for (; count_ < total_; ++count_) {
      program_.launch("fly_swarms", stretch_.swarms * group, group, cells_, row_errors, rules_,
                      stretch_.swarm, stretch_.bounds(), stretch_.size_after(count_), next_seed(),
                      found, board(group));
      place_best(stretch_.swarms);
      if (count_ % 16 == 15) tile_.report(0);
    }
  }

  /// From the bottom up, in batches. The triangles of a batch move at the same time, so a batch
  /// is kept to a small share of them. It does not depend on the device's number of cores.
  void sweep(float temperature) {
    const std::int32_t longest_batch = std::clamp(count_ / 12, 1, 255) | 1;
    std::vector<Window> windows;
    std::vector<std::int32_t> starts;
    Index used = 0;
    for (const Facet& facet : facets()) {
      Window window = stretch_.window_of(facet);
      const Index cells = Index{window.width + 1} * window.height;
      const auto number = static_cast<std::int32_t>(windows.size());
      if (number == 0 || number - starts.back() == longest_batch ||
          used + cells > cell_count(rules_)) {
        starts.push_back(number);
        used = 0;
      }
      window.first_cell = static_cast<std::int32_t>(used);
      used += cells;
      windows.push_back(window);
    }
    starts.push_back(count_);

    const Buffer rooms = tile_.upload(windows);
    Buffer refitted = tile_.allocate<Facet>(total_);
    const Index group = group_of("refit");
    repaint(true);
    for (std::size_t batch = 0; batch + 1 < starts.size(); ++batch) {
      const std::int32_t begin = starts[batch];
      const std::int32_t end = starts[batch + 1];
      program_.launch("refit", (end - begin) * group, group, facets_, rooms, begin, pixels_,
                      tile_.input(0), tile_.input(1), rules_, stretch_.steps, temperature,
                      next_seed(), cells_, refitted, board(group));
      launch_on_runs("replace", facets_, refitted, begin, end);
      if (batch % 16 == 15) tile_.report(0);
    }
    std::swap(facets_, refitted);
  }

  std::vector<Facet> facets() { return tile_.download<Facet>(facets_, count_); }

 private:
  std::uint32_t next_seed() { return static_cast<std::uint32_t>(random_.bits()); }

  /// On a GPU each candidate of a pack has up to eight work-items.
  Index group_of(const char* kernel) const {
    if (!gpu_) return 1;
    return std::min<Index>(program_.group_limit(kernel) / pack, 8) * pack;
  }

  static plugin::Local board(Index group) { return {12 * sizeof(float) * group}; }

  /// A work-item has a whole row on a CPU, and a few pixels on a GPU.
  template <class... Arguments>
  void launch_on_runs(const char* kernel, const Arguments&... arguments) {
    const std::int32_t run = gpu_ ? 4 : rules_.width;
    program_.launch(kernel, {divide_up(rules_.width, run), rules_.height}, {gpu_ ? 16 : 1, 4},
                    arguments..., rules_, run, pixels_);
  }

  void repaint(bool for_sweep) {
    const Colour& colour = stretch_.background;
    launch_on_runs("repaint", facets_, count_, Texel{colour[0], colour[1], colour[2], 0},
                   std::int32_t{for_sweep ? 1 : 0}, tile_.input(1));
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
};

/// Each triangle depends on the last, so the domain is a single point.
class Search : public plugin::Pass {
 public:
  Search(Stretch stretch, std::vector<Facet> facets)
      : stretch_(std::move(stretch)),
        facets_(std::move(facets)),
        total_(static_cast<Index>(facets_.size()) + stretch_.placements) {}

  plugin::Layout layout() const override {
    plugin::Layout layout;
    layout.label = "searching";
    layout.domain = {1};
    layout.cost = 1e9;
    layout.has_device_map = true;
    layout.outputs = {{Spec::array(DType::float32, {total_, floats_per_facet})}};
    return layout;
  }

  void footprint(const Region& /*region*/, const plugin::Device& device,
                 plugin::Footprint& footprint) const override {
    const Rules& rules = stretch_.rules;
    const Index pixels = Index{rules.width + 1} * rules.height;
    if (plugin::is_host(device)) return footprint.allocates<char>(pixels * host_bytes_per_pixel);
    footprint.allocates<Cell>(cell_count(rules));
    footprint.allocates<Pixel>(pixels);
    footprint.allocates<Facet>(2 * total_ + stretch_.swarms);
    footprint.allocates<Window>(total_);
    footprint.allocates<float>(rules.height);
  }

  void map_host(Tile& tile) const override {
    std::vector<Facet> facets = facets_;
    search_on_host(tile, stretch_, facets);
    std::memcpy(tile.output().data<float>(), facets.data(), tile.output().bytes());
  }

  void map_device(Tile& tile) const override {
    DeviceSearch search(tile, stretch_, facets_);
    if (stretch_.placements > 0) search.place();
    for (const float temperature : stretch_.temperatures) search.sweep(temperature);
    tile.upload(tile.output(), search.facets().data(), total_);
  }

 private:
  Stretch stretch_;
  std::vector<Facet> facets_;
  Index total_;
};

}  // namespace

Bounds Stretch::bounds() const {
  const auto width = static_cast<float>(rules.width);
  const auto height = static_cast<float>(rules.height);
  return {-width / 2 - 1, -height / 2 - 1, 1.5F * width + 1, 1.5F * height + 1};
}

float Stretch::size_after(std::size_t placed) const {
  const float share =
      static_cast<float>(rules.width * rules.height) / static_cast<float>(placed + 1);
  return std::max(std::sqrt(share), 2.0F);
}

Window Stretch::window_of(const Facet& facet) const {
  const Corners& c = facet.corners;
  const auto [left, right] = std::minmax({c[0], c[2], c[4]});
  const auto [top, bottom] = std::minmax({c[1], c[3], c[5]});
  const float reach = 5 + 0.15F * std::max(right - left, bottom - top);
  const Bounds all = bounds();
  const auto across = [&](float x) { return std::clamp(x, all.left, all.right); };
  const auto down = [&](float y) { return std::clamp(y, all.top, all.bottom); };
  const Bounds room{across(left - reach), down(top - reach), across(right + reach),
                    down(bottom + reach)};
  const int x = std::clamp(static_cast<int>(room.left), 0, rules.width - 1);
  const int y = std::clamp(static_cast<int>(room.top), 0, rules.height - 1);
  const int width = std::clamp(static_cast<int>(room.right) + 1, x + 1, rules.width) - x;
  const int height = std::clamp(static_cast<int>(room.bottom) + 1, y + 1, rules.height) - y;
  return {room, reach, x, y, width, height, 0};
}

std::vector<Facet> search(plugin::Job& job, const Stretch& stretch, std::vector<Facet> facets,
                          const plugin::Value& target, const plugin::Value& goal) {
  if (facets.empty() && stretch.placements == 0) return facets;
  const std::vector<float> numbers =
      job.read<float>(job.add<Search>({target, goal}, stretch, std::move(facets)));
  std::vector<Facet> found(numbers.size() / floats_per_facet);
  std::memcpy(static_cast<void*>(found.data()), numbers.data(), numbers.size() * sizeof(float));
  return found;
}

}  // namespace plenor::triangles
