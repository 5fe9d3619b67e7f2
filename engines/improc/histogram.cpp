// Histograms. 8- and 16-bit pixels are counted by value and binned afterwards; the rest by edges.
#include "distribution.hpp"
#include "kernels.hpp"
#include "operations.hpp"
#include "shared_work.hpp"

namespace plenor::improc {
namespace {

using namespace plugin;

/// The counts that one pass holds: 4 MiB.
constexpr Index batch_cells = Index{1} << 19;

/// The bin of a value, or -1. Arithmetic guesses it, and the edges decide.
Index bin_of(double value, const Bins& bins) {
  if (!(value >= bins.range.low && value <= bins.range.high)) return -1;
  const double guess = (value - bins.range.low) / bins.width();
  Index bin = guess < static_cast<double>(bins.count) ? static_cast<Index>(guess) : bins.count - 1;
  while (bin > 0 && value < bins.edge(bin)) --bin;
  while (bin + 1 < bins.count && value >= bins.edge(bin + 1)) ++bin;
  return bin;
}

/// For each bin the least Real in it or above, and then the least one above them all.
template <class Real>
void append_edges(const Bins& bins, std::vector<Real>& edges) {
  for (Index bin = 0; bin <= bins.count; ++bin) {
    const auto edge = static_cast<Real>(bins.edge(bin));
    const bool low = bin < bins.count ? edge < bins.edge(bin) : edge <= bins.edge(bin);
    edges.push_back(low ? std::nextafter(edge, std::numeric_limits<Real>::infinity()) : edge);
  }
}

/// Counts a batch of groups, into an array of the batch's shape with an axis of bins after it.
class Counting final : public Pass {
 public:
  /// `bins` has an entry for each group of the batch.
  Counting(const Groups& groups, const Region& batch, DType dtype, std::vector<Bins> bins)
      : groups_(groups),
        batch_(batch),
        dtype_(dtype),
        edge_(float_for(dtype)),
        bins_(std::move(bins)),
        count_(bins_.front().count) {}

  Layout layout() const override {
    Layout layout = layout_over("counting", groups_.array_shape(), {edge_});
    layout.regions = {groups_.elements_of(batch_)};
    layout.cost = is_narrow(dtype_) ? 2 : 8;
    layout.outputs = {{Spec::array(DType::int64, cells_of(layout.regions[0]).size), Combine::add}};
    return layout;
  }

  void footprint(const Region& region, const Device& device, Footprint& footprint) const override {
    const Region cells = cells_of(region);
    footprint.writes(0, cells);
    if (is_host(device)) return;
    footprint.allocates<std::uint32_t>(copies(device) * cells.volume());
    footprint.allocates<Index>(groups_.runs(region).count());
    if (!is_narrow(dtype_)) footprint.allocates<double>(cells.volume() / count_ * (count_ + 1));
  }

  void map_host(Tile& tile) const override {
    const Region region = tile.region();
    const Runs runs = groups_.runs(region);
    const std::vector<Index> in_tile = groups_.of_runs(region, groups_.touched_by(region));
    const std::vector<Index> in_batch = groups_.of_runs(region, batch_);
    visit_dtype(dtype_, [&](auto zero) {
      using T = decltype(zero);
      for (Index run = 0; run < runs.count(); ++run) {
        const T* values = tile.input().data<T>() + runs.start(run);
        std::int64_t* counts = tile.output().data<std::int64_t>() + in_tile[run] * count_;
        const Bins bins = bins_[in_batch[run]];
        for (Index i = 0; i < runs.length; ++i) {
          const T value = values[i * runs.inner];
          if constexpr (sizeof(T) <= 2) {
            ++counts[value - std::numeric_limits<T>::min()];
          } else if (const Index bin = bin_of(static_cast<double>(value), bins); bin >= 0) {
            ++counts[bin];
          }
        }
      }
    });
  }

  void map_device(Tile& tile) const override {
    const Region region = tile.region();
    if (region.volume() > std::numeric_limits<std::uint32_t>::max()) {
      throw Error(Status::out_of_memory, "a histogram's tile is too large for 32-bit counters");
    }
    Defines defines;
    defines("T", dtype_);
    is_narrow(dtype_) ? defines("LOWEST", range_of(dtype_).low) : defines("EDGE", edge_);
    const SharedWork work(tile, kernels::histogram, defines);
    const Runs runs = groups_.runs(region);
    const Index cells = tile.output().region.volume();
    const Index tables = copies(tile.device());
    const Buffer counters = tile.allocate<std::uint32_t>(tables * cells);
    const Buffer group_of_run = tile.upload(groups_.of_runs(region, groups_.touched_by(region)));
    const Buffer edges = is_narrow(dtype_)         ? Buffer()
                         : edge_ == DType::float32 ? upload_edges<float>(tile)
                                                   : upload_edges<double>(tile);
    tile.clear(counters);
    const Index group = work.group_size("count");
    const Index parts = work.gpu() ? divide_up(runs.outer * runs.length, 32768) : tables;
    work.launch("count", parts * group, group, tile.input(), group_of_run, edges, counters,
                runs.outer, runs.length, runs.inner, static_cast<int>(count_), cells, tables);
    work.share("total", cells, counters, tile.output(), cells, tables);
  }

 private:
  static Index copies(const Device& device) {
    return wants_gpu_kernels(device) ? 1 : std::clamp<Index>(device.compute_units, 1, 16);
  }

  Region cells_of(const Region& region) const {
    Region cells = groups_.touched_by(region);
    for (int axis = 0; axis < cells.rank(); ++axis) cells.start[axis] -= batch_.start[axis];
    cells.start.push_back(0);
    cells.size.push_back(count_);
    return cells;
  }

  template <class Real>
  Buffer upload_edges(Tile& tile) const {
    std::vector<Real> edges;
    for (const Index group : groups_.numbers(groups_.touched_by(tile.region()), batch_)) {
      append_edges(bins_[group], edges);
    }
    return tile.upload(edges);
  }

  Groups groups_;
  Region batch_;
  DType dtype_;
  DType edge_;
  std::vector<Bins> bins_;
  Index count_;
};

Counts rebinned(Counts counts, const Bins& values, const Bins& bins) {
  if (bins.count == values.count && bins.range.low == values.range.low && bins.width() == 1) {
    return counts;
  }
  Counts binned(static_cast<std::size_t>(bins.count));
  for (Index i = 0; i < values.count; ++i) {
    const Index bin = counts[i] > 0 ? bin_of(values.edge(i), bins) : -1;
    if (bin >= 0) binned[bin] += counts[i];
  }
  return binned;
}

/// Cuts the groups into batches of at most `room`, in order.
TileGrid batches_of(const Groups& groups, Index room) {
  Shape size = groups.shape();
  for (int axis = size.rank() - 1; axis >= 0; --axis) {
    size[axis] = std::clamp<Index>(room, 1, size[axis]);
    room /= groups.shape()[axis];
  }
  return {Region::whole(groups.shape()), size};
}

/// For each group of a batch, the bins of its pixels. `bins` starts at the batch's first group.
std::vector<std::vector<Index>> bins_of_pixels(Job& job, const Value& image, const Groups& groups,
                                               const Region& batch, const Bins* bins) {
  const Region region = groups.elements_of(batch);
  const std::vector<double> pixels = visit_dtype(image.dtype(), [&](auto zero) {
    const auto stored = job.read<decltype(zero)>(image, region);
    return std::vector<double>(stored.begin(), stored.end());
  });
  const Runs runs = groups.runs(region);
  const std::vector<Index> group_of_run = groups.of_runs(region, batch);
  std::vector<std::vector<Index>> found(batch.volume());
  for (Index run = 0; run < runs.count(); ++run) {
    const Index group = group_of_run[run];
    for (Index i = 0; i < runs.length; ++i) {
      const Index bin = bin_of(pixels[runs.start(run) + i * runs.inner], bins[group]);
      if (bin >= 0) found[group].push_back(bin);
    }
  }
  return found;
}

Range histogram_range(Job& job, const Value& image) {
  if (!job.parameter("range").is_none()) {
    const Range range = range_parameter(job, "range");
    if (range.low > range.high) refuse("--range must have its lower end first");
    return range;
  }
  if (traits(image.dtype()).bytes == 1) return bin_per_value(image.dtype()).range;
  const Moments moments = moments_of(job, image);
  if (moments.count == 0) return {0, 1};
  const double margin = moments.min == moments.max ? 0.5 : 0;
  return {moments.min - margin, moments.max + margin};
}

void plan_histogram(Job& job) {
  const Value image = image_input(job);
  const Groups groups = groups_per(job, image);
  const Index count = job.parameter("bins").integer();
  if (groups.count() > (Index{1} << 24) / count) {
    refuse("--bins ", count, " for ", groups.count(), " histograms gives over 2^24 rows");
  }
  const Bins bins{count, histogram_range(job, image)};
  std::vector<Index> group_of_row;
  std::vector<double> from;
  std::vector<double> to;
  Counts all;
  for_each_histogram(job, image, groups, std::vector<Bins>(groups.count(), bins),
                     [&](Index group, const Counts& counts) {
                       for (Index bin = 0; bin < bins.count; ++bin) {
                         group_of_row.push_back(group);
                         from.push_back(bins.edge(bin));
                         to.push_back(bins.edge(bin + 1));
                         all.push_back(counts[bin]);
                       }
                     });
  Attributes table = position_columns(image.spec(), groups, group_of_row);
  table.set("from", std::move(from)).set("to", std::move(to)).set("count", std::move(all));
  job.set_output("histogram", job.make_content(Spec::table(), table));
}

}  // namespace

void for_each_histogram(Job& job, const Value& image, const Groups& groups,
                        const std::vector<Bins>& bins,
                        const std::function<void(Index, const Counts&)>& take) {
  const bool by_value = is_narrow(image.dtype());
  const Bins counted = by_value ? bin_per_value(image.dtype()) : bins.front();
  const TileGrid batches = batches_of(groups, batch_cells / counted.count);
  for (Index number = 0, group = 0; number < batches.count(); ++number) {
    const Region batch = batches[number];
    std::vector<Bins> own(bins.begin() + group, bins.begin() + group + batch.volume());
    if (by_value) std::fill(own.begin(), own.end(), counted);
    const Counts all = job.read<std::int64_t>(
        job.add<Counting>({image}, groups, batch, image.dtype(), std::move(own)));
    Index uncounted = image.shape().volume();
    for (const Index count : all) uncounted -= require_count(count, uncounted);
    for (auto first = all.begin(); first != all.end(); first += counted.count, ++group) {
      Counts counts(first, first + counted.count);
      if (by_value) counts = rebinned(std::move(counts), counted, bins[group]);
      take(group, counts);
    }
  }
}

void for_each_bars(Job& job, const Value& image, const Groups& groups,
                   const std::vector<Bins>& bins,
                   const std::function<void(Index, const Bars&)>& take) {
  const Index pixels = image.shape().volume() / groups.count();
  if (groups.count() == 1 || 8 * pixels > bins.front().count) {
    return for_each_histogram(job, image, groups, bins, [&](Index group, const Counts& counts) {
      Bars bars;
      for (Index bin = 0; bin < bins[group].count; ++bin) {
        if (counts[bin] > 0) bars.push_back({bin, counts[bin]});
      }
      if (!bars.empty()) take(group, bars);
    });
  }
  // Sorting so few pixels is quicker than clearing and searching all the bins.
  const TileGrid batches = batches_of(groups, batch_cells / pixels);
  for (Index number = 0, group = 0; number < batches.count(); ++number) {
    for (std::vector<Index>& sorted :
         bins_of_pixels(job, image, groups, batches[number], &bins[group])) {
      std::sort(sorted.begin(), sorted.end());
      Bars bars;
      for (const Index bin : sorted) {
        if (bars.empty() || bars.back().bin != bin) bars.push_back({bin, 0});
        ++bars.back().count;
      }
      if (!bars.empty()) take(group, bars);
      ++group;
    }
  }
}

Operation histogram() {
  OperationDescriptor about;
  about.name = "improc.histogram";
  about.summary = "Counts the pixels in equal bins of value";
  about.details =
      "A bin holds its lower edge, and the last one its upper edge too. NaN and values outside the "
      "range are left out.";
  about.inputs = {{"image", "An image or stack"}};
  about.outputs = {{"histogram", "from, to and count, for each bin", Kind::table}};
  about.parameters = {
      Parameter::integer("bins", "How many bins").between(1, 1 << 20).by_default(256),
      Parameter::of(Parameter::Type::reals, "range",
                    "low,high: the outer edges. By default all values of an 8-bit type, and for "
                    "other types the image's least and greatest")
          .optional(),
      per_parameter()};
  about.example = {"cells.tif --bins 64 -o histogram.csv", {Spec::array(DType::uint16, {37, 53})}};
  about.trials = {{"floats", {Spec::array(DType::float32, {17, 23})}}};
  return {about, plan_histogram};
}

}  // namespace plenor::improc
