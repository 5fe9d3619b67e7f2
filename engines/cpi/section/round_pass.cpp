#include "section/round_pass.hpp"

namespace plenor::cpi {
namespace {

using namespace plugin;

/// The part of the Halves that a tile's patches are fitted to.
Region pairs_of(const Patches& patches, const Region& tile) {
  const PatchAxis& y = patches.y;
  const PatchAxis& x = patches.x;
  return Region::whole({y.size_a, patches.windows->height, x.size_a, x.window})
      .with(0, y.first(tile.start[0]), y.first(tile.end(0) - 1) + y.pixels)
      .with(2, x.first(tile.start[1]), x.first(tile.end(1) - 1) + x.pixels);
}

/// The part of the sections that they add to.
Region voxels_of(const Patches& patches, const Region& tile) {
  Region voxels = Region::whole({patches.planes(), patches.y.size_a, patches.x.size_a});
  for (const int along : {0, 1}) {
    const PatchAxis& axis = along == 0 ? patches.y : patches.x;
    Index first = axis.size_a - 1;
    Index end = 1;
    for (const Optics::Layer& layer : patches.optics.layers) {
      for (const Index patch : {tile.start[along], tile.end(along) - 1}) {
        first = std::min(first, axis.origin(patch, layer));
        end = std::max(end, axis.origin(patch, layer) + axis.grid);
      }
    }
    voxels = voxels.with(1 + along, std::max<Index>(first, 0), std::min(end, axis.size_a));
  }
  return voxels;
}

Region rows_of(const Region& tile, Index length) {
  return {{tile.start[0], tile.start[1], 0}, {tile.size[0], tile.size[1], length}};
}

}  // namespace

Layout RoundPass::layout() const {
  const Patches& patches = setting_->patches;
  Layout layout;
  layout.label = concat("sectioning, round ", round_.number + 1);
  layout.domain = {patches.y.count, patches.x.count};
  layout.cost = WaveModel::work(patches) * static_cast<double>(round_.steps);
  layout.has_device_map = true;
  const Region all = Region::whole(layout.domain);
  layout.outputs = {{setting_->sections, Combine::add},
                    {Spec::array(DType::float32, rows_of(all, patches.voxels()).size)},
                    {Spec::array(DType::float64, rows_of(all, figure_count).size)}};
  return layout;
}

void RoundPass::footprint(const Region& tile, const Device& /*device*/,
                          Footprint& footprint) const {
  const Patches& patches = setting_->patches;
  for (const std::size_t half : {0, 1}) {
    footprint.reads(half, pairs_of(patches, tile));
    footprint.allocates<float>(pairs_of(patches, tile).volume());
  }
  if (round_.number > 0) footprint.reads(2, rows_of(tile, patches.voxels()));
  footprint.writes(0, voxels_of(patches, tile));
  footprint.writes(1, rows_of(tile, patches.voxels()));
  footprint.writes(2, rows_of(tile, figure_count));
  footprint.allocates<float>(voxels_of(patches, tile).volume());
  declare_fit(patches, footprint);
}

void RoundPass::map_host(Tile& tile) const {
  const Patches& patches = setting_->patches;
  const Region region = tile.region();
  const Region reached = tile.output(0).region;
  const Index voxels = patches.voxels();
  const auto observe = [&](const Patch& patch) {
    const Region held = tile.input(0).region;
    return Observed(patches, patch, setting_->terms, held,
                    {tile.download<float>(tile.input(0), held.volume()),
                     tile.download<float>(tile.input(1), held.volume())});
  };
  std::vector<float> sections(reached.volume());
  Index done = 0;
  for_each_position(region, 2, [&](const Shape& at) {
    const Patch patch{at[0], at[1]};
    PatchState state{round_.number == 0
                         ? std::vector<float>(voxels)
                         : tile.download<float>(tile.input(2), voxels, done * voxels),
                     figures_[at[0] * patches.x.count + at[1]]};
    const auto report = [&](double part) {
      tile.report((static_cast<double>(done) + part) / static_cast<double>(region.volume()));
    };
    if (state.figures.settled == 0) {
      fit_patch(tile, patches, patch, observe(patch), round_, report, state);
    }
    for_each_share(patches, patch, [&](Index i, Index z, Index y, Index x, float share) {
      sections[(z * reached.size[1] + y - reached.start[1]) * reached.size[2] + x -
               reached.start[2]] += share * state.layers[i];
    });
    tile.upload(tile.output(1), state.layers.data(), voxels, done * voxels);
    tile.upload(tile.output(2), &state.figures, 1, done);
    ++done;
  });
  tile.upload(tile.output(0), sections.data(), reached.volume());
}

}  // namespace plenor::cpi
