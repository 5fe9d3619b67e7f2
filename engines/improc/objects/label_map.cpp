// Giving labels other values.
#include "kernels.hpp"
#include "objects/objects.hpp"
#include "shared_work.hpp"

namespace plenor::improc {
namespace {

using namespace plugin;

using Entry = std::array<std::uint64_t, 2>;
using Bounds = std::array<Index, 2>;

class Mapping final : public Pass {
 public:
  /// `firsts` has the first entry of each group, and then the count of them all.
  Mapping(const Groups& groups, std::vector<Index> firsts, std::vector<Entry> entries, Spec output)
      : groups_(groups),
        firsts_(std::move(firsts)),
        entries_(std::move(entries)),
        output_(std::move(output)) {}

  Layout layout() const override {
    Layout layout = layout_over("numbering objects", output_.shape);
    layout.pullable = true;
    layout.cost = 2;
    layout.outputs = {{output_}};
    return layout;
  }

  void map_host(Tile& tile) const override {
    const Runs runs = groups_.runs(tile.region());
    const std::vector<Bounds> bounds = bounds_of_runs(tile.region());
    const Block output = tile.output();
    std::memset(output.data<void>(), 0, output.bytes());
    visit_dtype(tile.input().dtype, [&](auto zero) {
      for (Index run = 0; run < runs.count(); ++run) {
        const auto* labels = tile.input().data<decltype(zero)>() + runs.start(run);
        for (Index i = 0, end = 0; i < runs.length; i = end) {
          const auto label = labels[i * runs.inner];
          for (++end; end < runs.length && labels[end * runs.inner] == label;) ++end;
          if (!(label > 0)) continue;
          fill(output, runs.start(run) + i * runs.inner, end - i, runs.inner,
               value_of(static_cast<std::uint64_t>(+label), bounds[run]));
        }
      }
    });
  }

  void map_device(Tile& tile) const override {
    const Runs runs = groups_.runs(tile.region());
    std::vector<Bounds> bounds = bounds_of_runs(tile.region());
    const Index first = bounds.front()[0];
    const Index count = bounds.back()[1] - first;
    if (count == 0) return tile.clear(tile.output());
    for (Bounds& run : bounds) run = {run[0] - first, run[1] - first};
    const Buffer entries = tile.allocate<Entry>(count);
    tile.upload(entries, &entries_[first], count);
    const Buffer ends = tile.upload(bounds);
    SharedWork(tile, kernels::label_map, Defines()("IN", tile.input().dtype)("OUT", output_.dtype))
        .share("map_labels", {runs.length, runs.count()}, tile.input(), tile.output(), entries,
               ends, runs.length, runs.inner);
  }

  void footprint(const Region& region, const Device& device, Footprint& footprint) const override {
    if (is_host(device)) return;
    const Region touched = groups_.touched_by(region);
    const Shape strides = groups_.shape().strides();
    Index first = 0;
    Index last = 0;
    for (int axis = 0; axis < strides.rank(); ++axis) {
      first += touched.start[axis] * strides[axis];
      last += (touched.end(axis) - 1) * strides[axis];
    }
    footprint.allocates<Entry>(firsts_[last + 1] - firsts_[first]);
    footprint.allocates<Bounds>(groups_.runs(region).count());
  }

 private:
  std::vector<Bounds> bounds_of_runs(const Region& region) const {
    std::vector<Bounds> bounds;
    for (const Index group : groups_.of_runs(region, Region::whole(groups_.shape()))) {
      bounds.push_back({firsts_[group], firsts_[group + 1]});
    }
    return bounds;
  }

  std::uint64_t value_of(std::uint64_t label, const Bounds& bounds) const {
    const auto end = entries_.begin() + bounds[1];
    const auto found = std::lower_bound(entries_.begin() + bounds[0], end, Entry{label, 0});
    return found != end && (*found)[0] == label ? (*found)[1] : 0;
  }

  static void fill(const Block& block, Index first, Index count, Index step, std::uint64_t value) {
    visit_dtype(block.dtype, [&](auto zero) {
      using T = decltype(zero);
      for (Index i = 0; i < count; ++i) block.data<T>()[first + i * step] = static_cast<T>(value);
    });
  }

  Groups groups_;
  std::vector<Index> firsts_;
  std::vector<Entry> entries_;
  Spec output_;
};

}  // namespace

Value LabelMap::apply(Job& job, const Value& labels, const Spec& output) && {
  firsts_.resize(static_cast<std::size_t>(groups_.count()) + 1,
                 static_cast<Index>(entries_.size()));
  return job.add<Mapping>({labels}, groups_, std::move(firsts_), std::move(entries_), output);
}

}  // namespace plenor::improc
