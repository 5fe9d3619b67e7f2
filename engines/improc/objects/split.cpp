// Splitting objects that touch, at their necks.
//
// Every pixel climbs the distance to the background up to a peak, which gives a basin for each
// peak. Basins are then joined, from the highest saddle down, unless both peaks stand out above the
// saddle. That is a watershed from the prominent maxima, without any flood that tiles would have to
// wait for.
#include <numeric>
#include <unordered_map>

#include "kernels.hpp"
#include "objects/neighbours.hpp"
#include "objects/objects.hpp"
#include "operations.hpp"

namespace plenor::improc {
namespace {

using namespace plugin;

/// Gives each pixel of an object an arrow up the steepest slope, or at a peak to itself.
class Ascending final : public NeighbourPass {
 public:
  Ascending(const Spec& heights, int z, const Xyz& spacing)
      : NeighbourPass("climbing", heights, z, 1) {
    layout_.cost = 10;
    layout_.outputs = {{derived(heights, DType::uint8)}};
    for (int arrow = 1; arrow <= last_arrow; ++arrow) {
      double square = 0;
      for (std::size_t i = 0; i < spacing.size(); ++i) {
        if (offset_of_arrow(arrow)[i] != 0) square += std::pow(spacing[i] / spacing[0], 2);
      }
      if (square > 0) inverse_lengths_[arrow] = static_cast<float>(1 / std::sqrt(square));
    }
  }

  void map_host(Tile& tile) const override {
    const float* heights = tile.input().data<float>();
    auto* arrows = tile.output().data<std::uint8_t>();
    for_each_grid(tile.region(), [&](const Grid grid, const Shape& /*corner*/) {
      std::vector<float> slopes(grid.size[0]);
      std::vector<int> best(grid.size[0]);
      grid.for_each_row([&](const Offset& start) {
        const float* row = heights + grid.in(start);
        std::fill(best.begin(), best.end(), 0);
        for (Index x = 0, end = 0; x < grid.size[0]; x = ++end) {
          while (end < grid.size[0] && row[end * grid.strides[0]] > 0) ++end;
          if (end > x) climb(grid, start, row, x, end, slopes.data(), best.data());
        }
        std::uint8_t* out = arrows + grid.out(start);
        for (Index x = 0; x < grid.size[0]; ++x)
          out[x * grid.out_strides[0]] = static_cast<std::uint8_t>(best[x]);
      });
    });
  }

  void map_device(Tile& tile) const override {
    launch_on_grids(SharedWork(tile, kernels::arrows, {}), "ascend", tile.region(), tile.input(),
                    tile.output(), tile.upload(inverse_lengths_));
  }

 private:
  /// For a row's pixels from `first` up to `end`. On a level, later pixels count as higher, so that
  /// arrows never run in a circle.
  void climb(const Grid grid, const Offset& start, const float* row, Index first, Index end,
             float* slopes, int* best) const {
    std::fill(slopes + first, slopes + end, -1);
    std::fill(best + first, best + end, arrow_to_itself);
    for (int arrow = grid.first_arrow(); arrow <= grid.final_arrow(); ++arrow) {
      const Offset by = offset_of_arrow(arrow);
      if (!grid.has_input(moved(start, {0, by[1], by[2]}))) continue;
      const Index step = grid.step(by);
      const float weight = inverse_lengths_[arrow];
      const float level = arrow > arrow_to_itself ? 0 : -1;
      const Index last = std::min(end, grid.high[0] - by[0]);
      for (Index x = std::max(first, grid.low[0] - by[0]); x < last; ++x) {
        const float here = row[x * grid.strides[0]];
        const float there = row[x * grid.strides[0] + step];
        const float slope = there == here ? level : (there - here) * weight;
        const int steeper = static_cast<int>(there >= here) & static_cast<int>(slope > slopes[x]);
        best[x] += steeper * (arrow - best[x]);
        slopes[x] = std::max(slopes[x], slope);
      }
    }
  }

  std::vector<float> inverse_lengths_ = std::vector<float>(last_arrow + 1);
};

/// Calls `visit(offset in the block, place in the array, length)` for each dense run of a block.
template <class Visit>
void for_each_run(const Shape& array, const Region& block, const Visit& visit) {
  for_each_shared_run(
      DType::uint8, block, Region::whole(array), [&](auto from, auto to, auto count) {
        visit(static_cast<Index>(from), static_cast<Index>(to), static_cast<Index>(count));
      });
}

/// Lists the places in the array whose arrows point to themselves.
class ListingPeaks final : public Pass {
 public:
  explicit ListingPeaks(const Shape& arrows) : arrows_(arrows) {}

  Layout layout() const override {
    Layout layout;
    layout.label = "finding peaks";
    layout.domain = arrows_;
    layout.outputs = {{Spec::table(), Combine::append, table_of({})}};
    return layout;
  }

  void map_host(Tile& tile) const override {
    const auto* arrows = tile.input().data<std::uint8_t>();
    std::vector<Index> places;
    for_each_run(arrows_, tile.region(), [&](Index offset, Index place, Index length) {
      for (Index i = 0; i < length; ++i) {
        if (arrows[offset + i] == arrow_to_itself) places.push_back(place + i);
      }
    });
    tile.append(0, table_of(places));
  }

 private:
  static Attributes table_of(const std::vector<Index>& places) {
    return Attributes::group({{"place", places}});
  }

  Shape arrows_;
};

/// Zeros, with the numbers from 1 at the given places, which are sorted.
class NumberingPeaks final : public Pass {
 public:
  NumberingPeaks(Spec labels, std::vector<Index> places)
      : labels_(std::move(labels)), places_(std::move(places)) {}

  Layout layout() const override {
    Layout layout;
    layout.label = "numbering peaks";
    layout.domain = labels_.shape;
    layout.pullable = true;
    layout.outputs = {{labels_}};
    return layout;
  }

  void map_host(Tile& tile) const override {
    auto* labels = tile.output().data<std::int32_t>();
    std::fill_n(labels, tile.region().volume(), 0);
    for_each_run(labels_.shape, tile.region(), [&](Index offset, Index place, Index length) {
      auto peak = std::lower_bound(places_.begin(), places_.end(), place);
      for (; peak != places_.end() && *peak < place + length; ++peak) {
        labels[offset + *peak - place] = static_cast<std::int32_t>(peak - places_.begin() + 1);
      }
    });
  }

 private:
  Spec labels_;
  std::vector<Index> places_;
};

/// From the basins and the heights, lists the highest pass between each two basins that touch, as
/// the lower basin's number times 2^32 plus the other's. A basin's pass to itself is its peak.
class FindingSaddles final : public NeighbourPass {
 public:
  FindingSaddles(const Spec& basins, int z) : NeighbourPass("finding necks", basins, z, 2) {
    layout_.has_device_map = false;
    layout_.cost = 8;
    layout_.outputs = {{Spec::table(), Combine::append, table_of({})}};
  }

  void map_host(Tile& tile) const override {
    const auto* basins = tile.input(0).data<std::int32_t>();
    const float* heights = tile.input(1).data<float>();
    Saddles saddles;
    // Neighbouring pixels mostly raise the same few saddles.
    std::array<std::pair<Index, float*>, 2> recent{};
    const auto raise = [&](Index a, Index b, float height) {
      const Index pair = std::min(a, b) << 32 | std::max(a, b);
      auto& [known, saddle] = recent[a == b ? 0 : 1];
      if (saddle == nullptr || known != pair) saddle = &saddles[known = pair];
      *saddle = std::max(*saddle, height);
    };
    for_each_grid(tile.region(), [&](const Grid grid, const Shape& /*corner*/) {
      std::array<Index, last_arrow + 1> steps{};
      for (int arrow = 1; arrow <= last_arrow; ++arrow)
        steps[arrow] = grid.step(offset_of_arrow(arrow));
      grid.for_each([&](const Offset& at) {
        const Index i = grid.in(at);
        if (basins[i] == 0) return;
        raise(basins[i], basins[i], heights[i]);
        const bool inside = grid.has_input(moved(at, {-1, -1, 0})) &&
                            grid.has_input(moved(at, {1, 1, grid.is_volume}));
        for (int arrow = arrow_to_itself + 1; arrow <= grid.final_arrow(); ++arrow) {
          if (!inside && !grid.has_input(moved(at, offset_of_arrow(arrow)))) continue;
          const Index j = i + steps[arrow];
          if (basins[j] == basins[i] || basins[j] == 0) continue;
          raise(basins[i], basins[j], std::min(heights[i], heights[j]));
        }
      });
    });
    tile.append(0, table_of(saddles));
  }

 private:
  using Saddles = std::unordered_map<Index, float>;

  static Attributes table_of(const Saddles& saddles) {
    std::vector<Index> pairs;
    std::vector<double> heights;
    for (const auto& [pair, height] : saddles) {
      pairs.push_back(pair);
      heights.push_back(height);
    }
    return Attributes::group({{"pair", pairs}, {"height", heights}});
  }
};

/// The largest ball that fits into a basin.
struct Peak {
  Xyz centre{};
  double radius = 0;
};

/// Tells a neck between two objects from the dips that sampling leaves along a ridge.
struct NeckRule {
  double prominence;  ///< NaN unless it is given
  double pixel;       ///< its shortest side
  bool thick;         ///< distances were also taken between the planes

  bool parts(const Peak& high, const Peak& low, double saddle) const {
    const double dip = low.radius - saddle;
    if (!std::isnan(prominence)) return dip > prominence;
    if (dip <= low.radius / 20) return false;
    // Between thick planes the peaks' places are too coarse to go by.
    if (thick) return dip > pixel / 2;
    // The dip, if the objects were just their two balls. No real one is deeper, and if it is far
    // deeper than the one found, they are more likely the ends of a rod.
    const double gap = std::hypot(high.centre[0] - low.centre[0], high.centre[1] - low.centre[1],
                                  high.centre[2] - low.centre[2]);
    const double to_neck =
        (gap * gap + low.radius * low.radius - high.radius * high.radius) / (2 * gap);
    const double inside = to_neck > 0 ? std::min(to_neck, low.radius) : 0;
    const double deepest = low.radius - std::sqrt(low.radius * low.radius - inside * inside);
    return deepest > pixel && dip > 0.6 * pixel && dip > std::min(pixel, deepest / 3);
  }
};

/// For each basin, counted from 1, the one with its object's highest peak. The saddles' heights are
/// squares, in units of `pixel`.
std::vector<Index> joined_basins(std::vector<Peak> peaks, const Attributes& saddles, double pixel,
                                 const NeckRule& rule) {
  const Index count = static_cast<Index>(peaks.size()) - 1;
  std::vector<std::tuple<double, Index, Index>> passes;
  for (std::size_t row = 0; row < saddles.rows(); ++row) {
    const Index pair = saddles["pair"].integers()[row];
    const double height = std::sqrt(saddles["height"].reals()[row]) * pixel;
    const Index a = require_count(pair >> 32, count);
    const Index b = require_count(pair & 0xFFFFFFFF, count);
    if (a == b) peaks[a].radius = std::max(peaks[a].radius, height);
    if (a != b) passes.emplace_back(-height, a, b);
  }
  std::sort(passes.begin(), passes.end());
  std::vector<Index> parents(count + 1);
  std::iota(parents.begin(), parents.end(), 0);
  const auto root_of = [&](Index basin) {
    for (; parents[basin] != basin; basin = parents[basin])
      parents[basin] = parents[parents[basin]];
    return basin;
  };
  for (const auto& [depth, a, b] : passes) {
    Index high = root_of(a);
    Index low = root_of(b);
    if (std::pair(peaks[low].radius, high) > std::pair(peaks[high].radius, low))
      std::swap(high, low);
    if (std::isinf(depth) || !rule.parts(peaks[high], peaks[low], -depth)) parents[low] = high;
  }
  for (Index basin = 1; basin <= count; ++basin) parents[basin] = root_of(basin);
  return parents;
}

/// A blank one, and then one at each of the places in the array.
std::vector<Peak> peaks_at(const std::vector<Index>& places, const Spec& image, int z,
                           const Xyz& spacing) {
  const Shape strides = image.shape.strides();
  const std::array axes{image.axis('X'), image.axis('Y'), z};
  std::vector<Peak> peaks(places.size() + 1);
  for (std::size_t i = 0; i < places.size(); ++i) {
    for (std::size_t k = 0; k < axes.size() && axes[k] >= 0; ++k) {
      const Index position = places[i] / strides[axes[k]] % image.shape[axes[k]];
      peaks[i + 1].centre[k] = static_cast<double>(position) * spacing[k];
    }
  }
  return peaks;
}

/// Objects count from 1 in each group, in the order of their first peaks.
LabelMap numbered(const Spec& image, int z, const std::vector<Index>& places,
                  const std::vector<Index>& objects) {
  const Groups groups = groups_of(image, z);
  const Shape strides = image.shape.strides();
  std::vector<std::uint64_t> counts(groups.count());
  std::vector<std::uint64_t> labels(objects.size());
  LabelMap map(Groups(image, ""));
  for (std::size_t basin = 1; basin < objects.size(); ++basin) {
    Index group = 0;
    for (int axis = 0; axis < strides.rank(); ++axis) {
      const Index extent = groups.shape()[axis];
      group = group * extent + places[basin - 1] / strides[axis] % extent;
    }
    std::uint64_t& label = labels[objects[basin]];
    if (label == 0) label = ++counts[group];
    map.add(0, basin, label);
  }
  return map;
}

void plan_split(Job& job) {
  const Value mask = image_input(job, "mask");
  const int z = depth_axis(job, mask);
  const Xyz spacing = spacing_of(job, mask, z);
  const Spec labels = labels_like(mask.spec(), z);
  job.promise("labels", labels);

  const double pixel = *std::min_element(spacing.begin(), spacing.begin() + (z < 0 ? 2 : 3));
  // Where planes are far apart, a slanting ridge would seem to dip between them.
  const bool thick = z >= 0 && spacing[2] > 1.5 * pixel;
  const Value heights = squared_distance(job, mask, z, spacing, thick);
  const Value arrows = job.keep(job.add<Ascending>({heights}, heights.spec(), z, spacing));
  std::vector<Index> peaks =
      job.read_content(job.add<ListingPeaks>({arrows}, arrows.shape()))["place"].integers();
  std::sort(peaks.begin(), peaks.end());
  const auto count = static_cast<Index>(peaks.size());
  if (count > std::numeric_limits<std::int32_t>::max())
    fail(mask.origin(), " has too many objects");
  const Value basins = followed(job, arrows, job.add<NumberingPeaks>({}, labels, peaks), z);
  const Attributes saddles =
      job.read_content(job.add<FindingSaddles>({basins, heights}, labels, z));

  const Attributes& given = job.parameter("prominence");
  const NeckRule rule{given.is_none() ? NAN : given.real(), pixel, thick};
  const std::vector<Index> objects =
      joined_basins(peaks_at(peaks, labels, z, spacing), saddles, spacing[0], rule);
  job.set_output("labels", numbered(labels, z, peaks, objects).apply(job, basins, labels));
}

}  // namespace

Operation splitting() {
  OperationDescriptor about;
  about.name = "improc.split";
  about.summary = "Labels the objects in a mask, and parts those that touch at their necks";
  about.details =
      "It is a watershed of the distance to the background, from that distance's prominent maxima, "
      "and goes by the real size of the pixels. A hole makes necks too, so fill holes first.";
  about.inputs = {{"mask", "Objects are not 0"}};
  about.outputs = {{"labels", "int32: labels that cover the mask"}};
  about.parameters = {
      Parameter::real(
          "prominence",
          "By how much an object's inner radius must exceed that of a neck, in the unit "
          "of the pixel size. By default between half a pixel and one, or more for large objects")
          .at_least(0)
          .optional(),
      spacing_parameter(), volume_flag("Objects reach through the volume")};
  about.example = {"mask.tif --3d -o labels.tif", {Spec::array(DType::uint8, {37, 53})}};
  about.trials = {{"a volume",
                   {Spec::array(DType::uint8, {7, 9, 21})},
                   Attributes::group({{"3d", true}, {"spacing", "1,1,2"}}),
                   0.98}};
  return {about, plan_split};
}

}  // namespace plenor::improc
