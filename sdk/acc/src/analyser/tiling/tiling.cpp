#include "analyser/tiling/tiling.hpp"

#include <cmath>
#include <numeric>

#include "analyser/tiling/load.hpp"

namespace plenor {
namespace {

constexpr double mebibyte = 1 << 20;
/// Of one device.
constexpr int most_lanes = 8;

/// Finds a tile size by halving: first for speed, then for parallel work, then to fit.
class Planner {
 public:
  Planner(const Task& task, const std::vector<Device*>& devices, Context& context)
      : task_(task),
        node_(*task.chain.node),
        devices_(devices),
        context_(context),
        probed_(*std::max_element(task.regions.begin(), task.regions.end(),
                                  [](auto& a, auto& b) { return a.volume() < b.volume(); })),
        grain_(node_.grain) {
    for (const auto& sink : task.sinks) {
      if (sink && sink->block().rank() > 0) block_ = sink->block();
    }
    for (int axis = 0; axis < block_.rank(); ++axis) {
      const bool whole = std::max(grain_[axis], block_[axis]) >= node_.domain[axis];
      grain_[axis] =
          whole ? std::max<Index>(node_.domain[axis], 1) : std::lcm(grain_[axis], block_[axis]);
    }
    whole_ = probed_.aligned(grain_).size;
  }

  Tiling plan() {
    if (probed_.empty()) return {};
    if (is_one_small_tile()) return cut(whole_, {devices_.front()}, 0);
    std::vector<Device*> lanes = all_lanes();
    const Shape wanted = wanted_tile();
    Shape tile = wanted;
    // A device with its own memory gains more from a large tile than from many at once.
    const std::size_t enough = devices_.size() * (node_.pass.chunk_axis >= 0 ? 1 : 2);
    while (devices_.front()->has_own_memory() && lanes.size() > enough &&
           !fits(wanted, lanes.size())) {
      lanes.resize(lanes.size() - 1);
    }
    // Rather than fail, run fewer tiles at once.
    while (!shrink_to_fit(tile = wanted, lanes.size())) {
      if (lanes.size() == 1) return none_fits(load(tile).allocated);
      lanes.resize(lanes.size() / 2);
    }
    return cut(tile, lanes, load(tile).allocated);
  }

  Tiling adopt(const Shape& tile) {
    if (tile.rank() != whole_.rank() || legal(tile) != tile) {
      fail("tiles of ", tile, " do not suit ", node_.label);
    }
    std::vector<Device*> lanes = all_lanes();
    while (lanes.size() > 1 && !fits(tile, lanes.size())) lanes.resize(lanes.size() / 2);
    return cut(tile, lanes, load(tile).allocated);
  }

  std::optional<Shape> leaner(const Shape& coarse) const {
    Shape tile = legal(coarse);
    const double before = load(tile).touched;
    if (!halve_for_memory(tile) || load(tile).touched >= before) return std::nullopt;
    return tile;
  }

  Tiling within(const Shape& tile) const { return cut(legal(tile), devices_, 0); }

 private:
  Tiling cut(const Shape& tile, std::vector<Device*> lanes, double tile_bytes) const {
    Tiling tiling{tile, grids(tile), {}, std::move(lanes), tile_bytes, {}};
    for (Device* device : devices_) {
      if (device->is_like(*devices_.front())) continue;
      const std::optional<Shape> piece =
          Planner(task_, {device}, context_).piece_of(tile, tiling.lanes.size());
      if (piece && *piece != tile) tiling.pieces[device] = *piece;
      if (!piece)
        tiling.lanes.erase(std::remove(tiling.lanes.begin(), tiling.lanes.end(), device),
                           tiling.lanes.end());
    }
    for (const TileGrid& grid : tiling.grids) tiling.ends.push_back(tiling.count() + grid.count());
    tiling.lanes.resize(std::min<std::size_t>(tiling.lanes.size(), tiling.count()));
    return tiling;
  }

  /// The part of another device's tile that suits this one, or none if none fits it.
  std::optional<Shape> piece_of(const Shape& tile, std::size_t lanes) const {
    Shape piece = context_.settings.tile.rank() > 0 ? tile : own_tile();
    for (int axis = 0; axis < piece.rank(); ++axis) piece[axis] = std::min(piece[axis], tile[axis]);
    piece = legal(piece);
    return shrink_to_fit(piece, lanes) ? std::optional(piece) : std::nullopt;
  }

  Tiling none_fits(double bytes) const {
    Tiling tiling;
    tiling.shortfall = {static_cast<std::uint64_t>(bytes), fits_budget(bytes)};
    return tiling;
  }

  /// Tiles that were not probed may need a little more.
  bool fits_budget(double bytes) const {
    return bytes <= 0.9 * static_cast<double>(context_.room());
  }

  /// The search below would cost a tiny job a third of its time.
  bool is_one_small_tile() const {
    const Device& device = *devices_.front();
    if (task_.regions.size() > 1 || node_.pass.chunk_axis >= 0 ||
        context_.settings.tile.rank() > 0 || node_.preferred_tile(device.info()).rank() > 0 ||
        task_.chain.work() >= least_work) {
      return false;
    }
    const Load whole = load_of(task_.chain, probed_, device, context_.devices.host(), {});
    const double most = device.is_host() ? 8 * mebibyte : mebibyte;
    const std::uint64_t room =
        std::min<std::uint64_t>(context_.room(), device.info().largest_buffer);
    return whole.touched < std::min(most, 0.5 * static_cast<double>(room));
  }

  /// A device has several, so that while one computes, others read, upload, download and write.
  int lanes_of(const Device& device) const {
    const int threads = context_.settings.threads;
    if (device.is_host()) return threads;
    if (device.has_own_memory() && node_.pass.chunk_axis < 0)
      return std::clamp(threads / 2, device.is_discrete() ? 6 : 4, most_lanes);
    return node_.pullable ? std::clamp(threads / 2, 2, most_lanes) : 2;
  }

  std::vector<Device*> all_lanes() const {
    std::vector<Device*> lanes;
    for (int round = 0; round < std::max(context_.settings.threads, most_lanes); ++round) {
      for (Device* device : devices_) {
        if (round < lanes_of(*device)) lanes.push_back(device);
      }
    }
    return lanes;
  }

  Shape preferred_tile() const {
    const plenor_device& best = devices_.front()->info();
    return node_.preferred_tile(node_.maps_on(best) ? best : context_.devices.host().info());
  }

  /// The fastest size for the first device alone.
  Shape own_tile() const {
    const Shape preferred = preferred_tile();
    Shape tile = legal(preferred.rank() > 0 ? preferred : whole_);
    if (preferred.rank() == 0) shrink_for_speed(tile);
    scale(tile, context_.placement.tile_doublings(task_.chain, *devices_.front()));
    return tile;
  }

  Shape wanted_tile() const {
    if (context_.settings.tile.rank() > 0) return legal(forced_tile());
    Shape tile = own_tile();
    spread(tile, preferred_tile().rank() > 0);
    return tile;
  }

  Shape forced_tile() const {
    const Shape& forced = context_.settings.tile;
    Shape tile = whole_;
    int next = forced.rank() - 1;
    for (int axis = tile.rank() - 1; axis >= 0; --axis) {
      if (grain_[axis] < node_.domain[axis]) tile[axis] = forced[std::max(next--, 0)];
    }
    return tile;
  }

  /// The nearest size that respects the grain and a writer's order.
  Shape legal(Shape tile) const {
    for (int axis = 0; axis < tile.rank(); ++axis) {
      tile[axis] = may_cut(tile, axis)
                       ? round_up(std::clamp<Index>(tile[axis], 1, whole_[axis]), grain_[axis])
                       : whole_[axis];
    }
    return tile;
  }

  /// Tiles visit a writer's blocks in order only if they are one block thick before the cut.
  bool may_cut(const Shape& tile, int axis) const {
    for (int before = 0; before < axis && block_.rank() > 0; ++before) {
      if (std::min(tile[before], node_.domain[before]) > block_[before]) return false;
    }
    return true;
  }

  std::optional<Shape> halved(Shape tile, int axis) const {
    if (tile[axis] <= grain_[axis] || !may_cut(tile, axis)) return std::nullopt;
    tile[axis] = round_up(divide_up(tile[axis], 2), grain_[axis]);
    return tile;
  }

  /// Halves the slowest axis for which `helps(smaller)`.
  template <class Helps>
  bool halve_first(Shape& tile, const Helps& helps) const {
    for (int axis = 0; axis < tile.rank(); ++axis) {
      const std::optional<Shape> smaller = halved(tile, axis);
      if (smaller && helps(*smaller)) {
        tile = *smaller;
        return true;
      }
    }
    return false;
  }

  /// Modest tiles stay in the caches, keep the resident size low and let Ctrl-C through. On their
  /// way to a device with its own memory, several must be in flight for the copies to be hidden.
  void shrink_for_speed(Shape& tile) const {
    const Device& device = *devices_.front();
    const double most_work = device.is_host() ? 2e8 : 2e9;
    const double own_memory = device.is_discrete() ? 1024 : 128;
    while (true) {
      const Load now = load(tile);
      const double for_device = device.has_own_memory() ? own_memory : now.allocated > 0 ? 32 : 256;
      const bool too_large = now.touched > (device.is_host() ? 8 : for_device) * mebibyte;
      const bool too_long = now.work > most_work;
      const bool too_far = now.moved > 16 * mebibyte;
      // Stop where halos, not the tile, make up the load.
      const auto helps = [&](const Shape& smaller) {
        const Load then = load(smaller);
        return (too_large && then.touched <= 0.76 * now.touched) ||
               (too_long && then.work <= 0.76 * now.work) ||
               (too_far && then.moved <= 0.55 * now.moved && then.work <= 0.55 * now.work);
      };
      if (!(too_large || too_long || too_far) || !halve_first(tile, helps)) return;
    }
  }

  /// Halves as the other steps do, from the slowest axis on, and doubles in the reverse order.
  void scale(Shape& tile, int doublings) const {
    const auto more_tiles = [&](const Shape& smaller) { return count(smaller) > count(tile); };
    for (; doublings < 0 && load(tile).work * chunks(tile) >= 2 * least_work; ++doublings) {
      halve_first(tile, more_tiles);
    }
    for (int axis = tile.rank() - 1; axis >= 0; --axis) {
      for (; doublings > 0 && axis != node_.pass.chunk_axis && tile[axis] < whole_[axis];
           --doublings) {
        tile[axis] = std::min(2 * tile[axis], whole_[axis]);
      }
    }
    tile = legal(tile);
  }

  /// Gives every host thread and device something to do; several tiles each even out their speeds.
  void spread(Shape& tile, bool preferred) const {
    Index takers = 0;
    for (const Device* device : devices_)
      takers += device->is_host() ? context_.settings.threads : 1;
    takers *= context_.ranks();
    const bool may_be_unequal = devices_.size() > 1 || context_.ranks() > 1;
    // Tiles below a pass's preference cost it more in all, as they read their inputs more often.
    const Index each = (may_be_unequal ? 2 : 1) * (takers == 1 || preferred ? 1 : 2);
    while (count(tile) < takers * each && load(tile).work * chunks(tile) >= 2 * least_work) {
      double least = std::numeric_limits<double>::infinity();
      const auto more_tiles = [&](const Shape& smaller) { return count(smaller) > count(tile); };
      for (int axis = 0; preferred && may_be_unequal && axis < tile.rank(); ++axis) {
        const std::optional<Shape> smaller = halved(tile, axis);
        if (smaller && more_tiles(*smaller)) least = std::min(least, load(*smaller).touched);
      }
      const auto helps = [&](const Shape& smaller) {
        return more_tiles(smaller) && (std::isinf(least) || load(smaller).touched <= least);
      };
      if (!halve_first(tile, helps)) return;
    }
  }

  bool fits(const Shape& tile, std::size_t lanes) const {
    const auto at_once = static_cast<double>(std::min<Index>(lanes, count(tile)));
    const Load need = load(tile);
    if (!fits_budget(need.allocated * at_once)) return false;
    const double on_each = std::ceil(at_once / static_cast<double>(devices_.size()));
    return std::all_of(devices_.begin(), devices_.end(), [&](const Device* device) {
      return device->is_host() || !device->is_like(*devices_.front()) ||
             (need.largest <= static_cast<double>(device->info().largest_buffer) &&
              need.touched * on_each <= static_cast<double>(device->pool().room()));
    });
  }

  /// Halves the axis that saves the most, preferring slow ones, whose tiles are unbroken in memory.
  bool halve_for_memory(Shape& tile) const {
    const double now = load(tile).touched;
    double best = 0;
    for (int axis = 0; axis < tile.rank(); ++axis) {
      if (const auto smaller = halved(tile, axis))
        best = std::max(best, now - load(*smaller).touched);
    }
    return halve_first(
        tile, [&](const Shape& smaller) { return now - load(smaller).touched >= 0.7 * best; });
  }

  bool shrink_to_fit(Shape& tile, std::size_t lanes) const {
    while (!fits(tile, lanes)) {
      if (!halve_for_memory(tile)) return false;
    }
    return true;
  }

  std::vector<TileGrid> grids(Shape tile) const {
    std::vector<TileGrid> grids;
    if (node_.pass.chunk_axis >= 0) tile[node_.pass.chunk_axis] = max_elements;
    grids.reserve(task_.regions.size());
    for (const Region& region : task_.regions) {
      grids.emplace_back(region, tile, region.aligned(grain_).start);
    }
    return grids;
  }

  Index count(const Shape& tile) const {
    Index tiles = 0;
    for (const TileGrid& grid : grids(tile)) tiles += grid.count();
    return tiles;
  }

  double chunks(const Shape& tile) const {
    const int axis = node_.pass.chunk_axis;
    return axis < 0 ? 1 : static_cast<double>(divide_up(whole_[axis], tile[axis]));
  }

  /// The most of the first, a middle and the last tile, on the first device.
  Load load(const Shape& tile) const {
    const Shape origin = probed_.aligned(grain_).start;
    const TileGrid grid(probed_, tile, origin);
    Region middle{origin, tile};
    for (int axis = 0; axis < tile.rank(); ++axis) {
      middle.start[axis] += (divide_up(whole_[axis], tile[axis]) - 1) / 2 * tile[axis];
    }
    Load most;
    const auto probe = [&](const Region& region) {
      most.raise_to(
          load_of(task_.chain, region, *devices_.front(), context_.devices.host(), task_.sinks));
    };
    probe(grid[0]);
    if (grid.count() > 1) probe(grid[grid.count() - 1]);
    if (grid.count() > 2) probe(middle.intersection(probed_));
    return most;
  }

  const Task& task_;
  const Node& node_;
  const std::vector<Device*>& devices_;
  Context& context_;
  Region probed_;
  Shape grain_;
  Shape block_;
  Shape whole_;
};

}  // namespace

Tiling choose_tiling(const Task& task, const std::vector<Device*>& devices, Context& context) {
  return Planner(task, devices, context).plan();
}

Tiling adopt_tiling(const Shape& tile, const Task& task, const std::vector<Device*>& devices,
                    Context& context) {
  return Planner(task, devices, context).adopt(tile);
}

std::optional<Shape> leaner_tile(const Shape& tile, const Task& task, Device& device,
                                 Context& context) {
  return Planner(task, {&device}, context).leaner(tile);
}

Tiling tiling_within(const Shape& tile, const Task& task, Device& device, Context& context) {
  return Planner(task, {&device}, context).within(tile);
}

Region Tiling::operator[](Index number) const {
  const auto grid = std::upper_bound(ends.begin(), ends.end(), number) - ends.begin();
  return grids.at(grid)[number - (grid == 0 ? 0 : ends[grid - 1])];
}

}  // namespace plenor
