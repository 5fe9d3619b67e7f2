// Following arrows to their labels. A tile follows them as far as its margin, and the pass is
// repeated while any path has left a tile without reaching a label.
#include "kernels.hpp"
#include "objects/neighbours.hpp"
#include "objects/objects.hpp"

namespace plenor::improc {
namespace {

using namespace plugin;

/// Its inputs are the arrows and the labels so far. Its second output is not 0 if a path still
/// waits.
class Following final : public NeighbourPass {
 public:
  Following(const Spec& labels, int z) : NeighbourPass("following slopes", labels, z, 2) {
    keep_tiles_thick();
    layout_.cost = 8;
    layout_.outputs = {{labels}, {Spec::array(DType::int64, {1}), Combine::add}};
  }

  Shape preferred_tile(const Device& /*device*/) const override { return large_tile(); }

  void footprint(const Region& region, const Device& device, Footprint& footprint) const override {
    NeighbourPass::footprint(region, device, footprint);
    footprint.writes(1, Region::whole({1}));
    if (is_host(device)) return;
    footprint.scratch<std::int32_t>("links", region.volume());
    footprint.scratch<std::int32_t>("longer", region.volume());
    footprint.scratch<std::int32_t>("unfinished", 1);
  }

  void map_host(Tile& tile) const override {
    constexpr std::int32_t unvisited = -1;
    const auto* arrows = tile.input(0).data<std::uint8_t>();
    const auto* known = tile.input(1).data<std::int32_t>();
    auto* labels = tile.output(0).data<std::int32_t>();
    std::int64_t& waiting = *tile.output(1).data<std::int64_t>();
    std::vector<Index> path;
    for_each_grid(tile.region(), [&](const Grid grid, const Shape& /*corner*/) {
      grid.for_each([&](const Offset& at) {
        const Index i = grid.in(at);
        labels[grid.out(at)] = known[i] == 0 && arrows[i] != 0 ? unvisited : known[i];
      });
      grid.for_each([&](Offset at) {
        if (labels[grid.out(at)] != unvisited) return;
        for (path.clear(); grid.has_output(at) && labels[grid.out(at)] == unvisited;) {
          labels[path.emplace_back(grid.out(at))] = 0;
          at = moved(at, offset_of_arrow(arrows[grid.in(at)]));
        }
        const bool has_left = !grid.has_output(at);
        if (has_left && !grid.has_input(at)) fail("an arrow leaves the image");
        const std::int32_t label = has_left ? known[grid.in(at)] : labels[grid.out(at)];
        if (has_left && label == 0) waiting = 1;
        for (const Index pixel : path) labels[pixel] = label;
      });
    });
  }

  void map_device(Tile& tile) const override {
    const Index count = tile.region().volume();
    if (count > std::numeric_limits<std::int32_t>::max()) {
      throw Error(Status::out_of_memory, "the tile is too large for 32-bit links");
    }
    const SharedWork work(tile, kernels::arrows, {});
    const Buffer unfinished = tile.scratch("unfinished");
    const auto is_unfinished = [&] {
      return tile.download<std::int32_t>(unfinished, 1).front() != 0;
    };
    const auto walk = [&](const Buffer& links) {
      launch_on_grids(work, "walk", tile.region(), tile.input(0), tile.input(1), tile.output(0),
                      links, unfinished, tile.output(1));
    };
    // Most paths are short, and need no links.
    tile.clear(unfinished);
    walk(Buffer());
    if (!is_unfinished()) return;
    Buffer links = tile.scratch("links");
    Buffer longer = tile.scratch("longer");
    for (walk(links); is_unfinished();) {
      tile.clear(unfinished);
      work.share("hop", count, links, longer, tile.output(0), count, unfinished);
      std::swap(links, longer);
    }
  }
};

}  // namespace

Value followed(Job& job, const Value& arrows, Value labels, int z) {
  for (bool waiting = true; waiting;) {
    const std::vector<Value> round =
        job.add_pass(std::make_unique<Following>(labels.spec(), z), {arrows, labels});
    labels = job.keep(round[0]);
    waiting = job.read<std::int64_t>(round[1]).front() != 0;
  }
  return labels;
}

}  // namespace plenor::improc
