#include "correlate/rays.hpp"

namespace plenor::cpi {

using namespace plugin;

namespace {

/// Over (rows of A, rows of B), and the frames if it correlates them. Otherwise its input is Γ.
class FoldPass : public Pass {
 public:
  FoldPass(Folding folding, const Rays& rays, const std::optional<Band>& band)
      : folding_(std::move(folding)),
        windows_(rays.windows),
        correlation_(rays.correlation),
        band_(band) {}

  Layout layout() const override {
    Layout layout;
    layout.label = "gathering rays";
    layout.domain = Box::domain(folding_.gamma(), windows_);
    if (correlation_) layout.domain.push_back(correlation_->acquisition.frames);
    if (band_) {
      layout.regions = {
          Region::whole(layout.domain).with(0, band_->first_row, band_->first_row + band_->rows)};
    }
    layout.cost = folding_.cost();
    layout.has_device_map = true;
    layout.outputs = {folding_.output()};
    if (!correlation_) return layout;
    layout.grain = {1, 1, shortest_chunk};
    layout.chunk_axis = 2;
    layout.cost = correlation_->cost() + layout.cost / static_cast<double>(layout.domain[2]);
    layout.takes_wider_inputs = true;
    return layout;
  }

  Shape preferred_tile(const Device& device) const override {
    if (correlation_) return correlation_->preferred_size(device, true);
    if (windows_) return preferred_windows(*windows_, 1 << 22);
    const Shape& gamma = folding_.gamma();
    return {even_pieces(gamma[0], (Index{1} << 24) / (gamma.volume() / gamma[0])), gamma[2]};
  }

  void footprint(const Region& tile, const Device& device, Footprint& footprint) const override {
    const Box box = Box::of(tile, folding_.gamma(), windows_);
    folding_.declare(box, footprint);
    if (correlation_ || windows_) footprint.scratch<float>("gamma", box.cells());
    box.declare_windows(footprint);
    if (!correlation_) return footprint.reads(0, box.region());
    correlation_->declare(tile, device, footprint);
  }

  void map_host(Tile& tile) const override {
    const Box box = Box::of(tile.region(), folding_.gamma(), windows_);
    if (!correlation_ && !windows_) return folding_.run(tile, box, tile.input());
    const Buffer gamma = tile.scratch("gamma");
    if (correlation_) correlation_->run(tile, gamma, 0.9);
    if (!correlation_) gather_windows(tile, box, tile.input(), gamma);
    folding_.run(tile, box, gamma);
  }
  void map_device(Tile& tile) const override { map_host(tile); }

 private:
  Folding folding_;
  SharedWindows windows_;
  std::optional<Correlation> correlation_;
  std::optional<Band> band_;
};

}  // namespace

Value Rays::fold(Job& job, AxisWeights y, const AxisWeights& x,
                 const std::optional<Band>& band) const {
  return job.add<FoldPass>(inputs, Folding(gamma, std::move(y), x), *this, band);
}

}  // namespace plenor::cpi
