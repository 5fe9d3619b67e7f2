// A seeded watershed that does not depend on tiles.
//
// Each pixel finds the lowest level at which water from a seed reaches it, and the steps that the
// water has taken at that level. Tiles flood from their seeds and margins, round after round, until
// nothing changes at a seam. A pixel then points to the neighbour that was flooded first, and the
// arrows lead to its seed.
#include <queue>

#include "distribution.hpp"
#include "kernels.hpp"
#include "objects/neighbours.hpp"
#include "objects/objects.hpp"
#include "operations.hpp"
#include "plenor/plugin/point.hpp"

namespace plenor::improc {
namespace {

using namespace plugin;

constexpr std::uint32_t dry = std::numeric_limits<std::uint32_t>::max();
/// The arrows to the neighbours across sides. The last two lead across planes.
constexpr std::array sides{11, 13, 15, 17, 5, 23};

/// As in flood.cl.
template <class Real>
struct Cell {
  Real height = std::numeric_limits<Real>::quiet_NaN();  ///< NaN if the flood cannot change it
  Real level = std::numeric_limits<Real>::infinity();
  std::uint32_t steps = dry;

  bool is_before(const Cell& other) const {
    return level < other.level || (level == other.level && steps < other.steps);
  }
  /// This cell, if its water came from a wet neighbour.
  Cell fed_by(const Cell& from) const {
    return height > from.level ? Cell{height, height, 0} : Cell{height, from.level, from.steps + 1};
  }
  bool gains_from(const Cell& from) const {
    return !std::isnan(height) && fed_by(from).is_before(*this);
  }
};

/// A Grid's cells, with a rim of one all around.
template <class Real>
class Basin {
 public:
  explicit Basin(const Grid& grid)
      : grid_(grid),
        rim_{1, 1, grid.is_volume},
        strides_{1, grid.size[0] + 2, (grid.size[0] + 2) * (grid.size[1] + 2)},
        cells_(strides_[2] * (grid.size[2] + 2 * rim_[2])) {
    for (std::size_t side = 0; side < (rim_[2] > 0 ? 6 : 4); ++side) {
      steps_.push_back(place(offset_of_arrow(sides[side])) - place({}));
    }
  }

  Cell<Real>& operator[](const Offset& at) { return cells_[place(at)]; }

  /// Dijkstra's method, from every cell that can wet a neighbour sooner.
  void flood(Tile& tile) {
    struct Entry {
      Real level;
      std::uint32_t steps;
      Index place;
      bool operator<(const Entry& other) const {
        return level > other.level || (level == other.level && steps > other.steps);
      }
    };
    std::priority_queue<Entry> queue;
    const auto count = static_cast<Index>(cells_.size());
    const auto gains = [&](Index to, const Cell<Real>& from) {
      return to >= 0 && to < count && cells_[to].gains_from(from);
    };
    for (Index i = 0; i < count; ++i) {
      const Cell<Real>& cell = cells_[i];
      const auto feeds = [&](Index step) { return gains(i + step, cell); };
      if (cell.steps != dry && std::any_of(steps_.begin(), steps_.end(), feeds)) {
        queue.push({cell.level, cell.steps, i});
      }
    }
    for (Index done = 1; !queue.empty(); ++done) {
      const Index from = queue.top().place;
      queue.pop();
      for (const Index step : steps_) {
        if (!gains(from + step, cells_[from])) continue;
        Cell<Real>& cell = cells_[from + step];
        cell = cell.fed_by(cells_[from]);
        queue.push({cell.level, cell.steps, from + step});
      }
      if (done % (1 << 19) == 0)
        tile.report(static_cast<double>(done) / static_cast<double>(count));
    }
  }

  /// The same on a GPU, by sweeps along the axes in turn.
  void sweep(Tile& tile) {
    const SharedWork work(tile, kernels::flood, Defines()("REAL", dtype_of<Real>()));
    const Buffer cells = tile.upload(cells_);
    const Buffer changed = tile.allocate<std::int32_t>(1);
    do {
      tile.clear(changed);
      for (std::size_t axis = 0; axis < steps_.size() / 2; ++axis) {
        const std::size_t across = axis == 0 ? 1 : 0;
        const std::size_t beyond = axis == 2 ? 1 : 2;
        work.launch("sweep_lines", {grid_.size[across], grid_.size[beyond]}, 64, cells, place({}),
                    strides_[across], strides_[beyond], grid_.size[across], strides_[axis],
                    grid_.size[axis], changed);
      }
      tile.report(0);
    } while (tile.download<std::int32_t>(changed, 1).front() != 0);
    cells_ = tile.download<Cell<Real>>(cells, static_cast<Index>(cells_.size()));
  }

  /// From a wet pixel to the neighbour that was wet first, if any was before the pixel itself.
  std::uint8_t arrow_at(const Offset& at) const {
    const Cell<Real>* here = &cells_[place(at)];
    const Cell<Real>* first = here;
    int arrow = 0;
    for (std::size_t side = 0; side < steps_.size(); ++side) {
      if (!here[steps_[side]].is_before(*first)) continue;
      first = here + steps_[side];
      arrow = sides[side];
    }
    return static_cast<std::uint8_t>(arrow);
  }

  /// Whether another tile reads that pixel.
  bool is_at_seam(const Offset& at) const {
    for (std::size_t i = 0; i < at.size(); ++i) {
      if (at[i] == 0 && grid_.low[i] < 0) return true;
      if (at[i] + 1 == grid_.size[i] && grid_.high[i] > grid_.size[i]) return true;
    }
    return false;
  }

 private:
  Index place(const Offset& at) const {
    return at[0] + 1 + (at[1] + 1) * strides_[1] + (at[2] + rim_[2]) * strides_[2];
  }

  Grid grid_;
  Offset rim_;
  Offset strides_;
  std::vector<Cell<Real>> cells_;
  std::vector<Index> steps_;
};

/// From heights, levels and steps, it gives levels, steps, arrows, and not 0 if a seam has changed.
class Flooding final : public NeighbourPass {
 public:
  Flooding(const Spec& heights, int z)
      : NeighbourPass("flooding", heights, z, 3), real_(heights.dtype) {
    keep_tiles_thick();
    layout_.cost = 100;
    if (real_ == DType::float64) layout_.extension = "cl_khr_fp64";
    layout_.outputs = {{heights},
                       {derived(heights, DType::uint32)},
                       {derived(heights, DType::uint8)},
                       {Spec::array(DType::int64, {1}), Combine::add}};
  }

  /// A queue is far quicker on cells that stay in the caches.
  Shape preferred_tile(const Device& device) const override {
    if (!is_host(device) && wants_gpu_kernels(device)) return large_tile();
    return large_tile(Index{1} << 20, 128, 1024);
  }

  void footprint(const Region& region, const Device& device, Footprint& footprint) const override {
    NeighbourPass::footprint(region, device, footprint);
    footprint.writes(3, Region::whole({1}));
    // The cells with their rim, and the host's copies of the blocks.
    Shape rimmed = region.size;
    for (int axis = 0; axis < rimmed.rank(); ++axis)
      rimmed[axis] += layout_.grain[axis] > 1 ? 2 : 0;
    const Index cell_bytes = Index{3} * traits(real_).bytes;
    for (int copy = 0; copy < 3; ++copy)
      footprint.allocates<std::byte>(rimmed.volume() * cell_bytes);
  }

  void map_host(Tile& tile) const override { map(tile, false); }
  /// On a CPU a queue does far less work than sweeps, so there the tile's own thread floods.
  void map_device(Tile& tile) const override { map(tile, wants_gpu_kernels(tile.device())); }

 private:
  void map(Tile& tile, bool by_sweeps) const {
    real_ == DType::float32 ? flood<float>(tile, by_sweeps) : flood<double>(tile, by_sweeps);
  }

  template <class Real>
  void flood(Tile& tile, bool by_sweeps) const {
    const Index given = tile.input().region.volume();
    const auto heights = tile.download<Real>(tile.input(0), given);
    const auto old_levels = tile.download<Real>(tile.input(1), given);
    const auto old_steps = tile.download<std::uint32_t>(tile.input(2), given);
    const Index count = tile.region().volume();
    std::vector<Real> levels(count);
    std::vector<std::uint32_t> steps(count, dry);
    std::vector<std::uint8_t> arrows(count);
    std::int64_t changed = 0;
    const auto cell_at = [&](Index i) {
      return old_steps[i] == dry ? Cell<Real>{heights[i]}
                                 : Cell<Real>{heights[i], old_levels[i], old_steps[i]};
    };
    for_each_grid(tile.region(), [&](const Grid grid, const Shape& /*corner*/) {
      Basin<Real> basin(grid);
      Grid block = grid;
      for (std::size_t i = 0; i < 3; ++i) block.size[i] = grid.high[i] - grid.low[i];
      block.for_each_row([&](const Offset& in_block) {
        const Offset first = moved(in_block, grid.low);
        const bool is_margin = !grid.has_output({0, first[1], first[2]});
        Cell<Real>* cells = &basin[first];
        for (Index x = 0, i = grid.in(first); x < block.size[0]; ++x, i += grid.strides[0]) {
          if (std::isnan(heights[i])) continue;
          cells[x] = cell_at(i);
          const Index column = first[0] + x;
          if (is_margin || column < 0 || column == grid.size[0])
            cells[x].height = Cell<Real>().height;
        }
      });
      by_sweeps ? basin.sweep(tile) : basin.flood(tile);
      grid.for_each_row([&](Offset at) {
        const Cell<Real>* cell = &basin[at];
        for (Index i = grid.out(at); at[0] < grid.size[0];
             ++at[0], ++cell, i += grid.out_strides[0]) {
          if (cell->steps == dry) continue;
          levels[i] = cell->level;
          steps[i] = cell->steps;
          arrows[i] = basin.arrow_at(at);
          if (basin.is_at_seam(at) && cell->is_before(cell_at(grid.in(at)))) changed = 1;
        }
      });
    });
    tile.upload(tile.output(0), levels.data(), count);
    tile.upload(tile.output(1), steps.data(), count);
    tile.upload(tile.output(2), arrows.data(), count);
    tile.upload(tile.output(3), &changed, 1);
  }

  DType real_;
};

/// The image as floats, with NaN outside the mask.
Value heights_of(Job& job, const Value& image) {
  const Attributes sign = Attributes::group({{"way", job.parameter("invert").boolean() ? -1 : 1}});
  const DType real = float_for(image.dtype());
  if (!job.has_input("mask")) {
    return add_point(job, {"a * way", on_host(std::multiplies<>()), sign, real}, {{"a", image}});
  }
  const auto masked = [](auto a, auto b, auto way) {
    return b != 0 && !std::isnan(b) ? a * way : NAN;
  };
  return add_point(job, {"b != 0 && b == b ? a * way : NAN", on_host(masked), sign, real},
                   {{"a", image}, {"b", image_input(job, "mask")}});
}

Value seeds_input(Job& job, const Value& image) {
  Value seeds = image_input(job, "seeds");
  if (seeds.shape() != image.shape()) {
    fail(seeds.origin("the seeds"), " is ", seeds.shape(), ", but ", image.origin("the image"),
         " is ", image.shape());
  }
  if (traits(seeds.dtype()).is_float) {
    fail(seeds.origin("the seeds"), " is ", seeds.dtype(),
         ", but seeds are integer labels: give the ", "image first and the seeds second");
  }
  const double most = range_of(DType::int32).high;
  if (range_of(seeds.dtype()).high > most && moments_of(job, seeds).max > most) {
    fail(seeds.origin("the seeds"), " has labels beyond ", most,
         "; improc.label numbers them anew");
  }
  return seeds;
}

void plan_watershed(Job& job) {
  const Value image = intensity_input(job);
  row_axis(image);
  const Value seeds = seeds_input(job, image);
  const int z = depth_axis(job, seeds.spec().axes == image.spec().axes ? seeds : image);
  require_labels_of_volume(seeds, z);
  const Value heights = heights_of(job, image);
  if (heights.shape() != image.shape()) fail("the mask is larger than ", image.origin("the image"));
  const PointStep planting{
      "seed > 0 && height == height ? seed : 0",
      on_host([](auto height, auto seed) { return seed > 0 && !std::isnan(height) ? seed : 0; }),
      {},
      DType::int32};
  const Value planted =
      job.keep(job.relabel(add_point(job, planting, {{"height", heights}, {"seed", seeds}}),
                           labels_like(heights.spec(), z)));
  const PointStep wetting{"seed > 0 ? 0 : INFINITY",
                          on_host([](auto seed) { return seed > 0 ? 0 : INFINITY; }),
                          {},
                          DType::uint32,
                          DType::float32};
  std::vector<Value> water{heights, add_point(job, wetting, {{"seed", planted}})};
  do {
    water =
        job.add_pass(std::make_unique<Flooding>(heights.spec(), z), {heights, water[0], water[1]});
  } while (job.read<std::int64_t>(water[3]).front() != 0);
  const Value arrows = job.keep(water[2]);
  water.clear();
  job.set_output("labels", followed(job, arrows, planted, z));
}

}  // namespace

Operation watershed() {
  OperationDescriptor about;
  about.name = "improc.watershed";
  about.summary = "Grows labelled seeds over an image, from its low values to its high ones";
  about.details =
      "Water spreads across the sides of pixels. Where it arrives from two seeds at one level, the "
      "nearer seed wins. NaN, and what lies outside the mask or beyond reach, gets 0.";
  about.inputs = {{"image", "The heights to flood"},
                  {"seeds", "Positive labels, as improc.maxima or improc.label gives"},
                  {"mask", "Where the water may go", Input::Use::named}};
  about.outputs = {{"labels", "int32: the label of each pixel's seed"}};
  about.parameters = {Parameter::flag("invert", "Flood from the high values, as for a distance"),
                      volume_flag("Flood across planes too")};
  const std::vector<Spec> inputs(2, Spec::array(DType::uint8, {21, 43}));
  about.example = {"distance.tif peaks.tif --invert --mask mask.tif -o labels.tif", inputs};
  about.trials = {
      {"far from a seed", std::vector(2, Spec::array(DType::uint8, {3, 400})), {}, 0.004}};
  return {about, plan_watershed};
}

}  // namespace plenor::improc
