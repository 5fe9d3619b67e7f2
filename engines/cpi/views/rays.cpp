#include "views/rays.hpp"

#include "floats.hpp"

namespace plenor::cpi {

using namespace plugin;

namespace {

/// Over (rows of A, rows of B), and the frames if it correlates them. Otherwise its input is Γ.
class FoldPass : public Pass {
 public:
  FoldPass(Folding folding, std::optional<Correlation> correlation)
      : folding_(std::move(folding)), correlation_(std::move(correlation)) {}

  Layout layout() const override {
    Layout layout;
    layout.label = "gathering rays";
    layout.domain = {folding_.gamma()[0], folding_.gamma()[2]};
    layout.cost = folding_.cost();
    layout.has_device_map = true;
    layout.outputs = {folding_.output()};
    if (!correlation_) return layout;
    layout.domain.push_back(correlation_->acquisition.frames);
    layout.grain = {1, 1, shortest_chunk};
    layout.chunk_axis = 2;
    layout.cost = correlation_->cost() + layout.cost / static_cast<double>(layout.domain[2]);
    layout.takes_wider_inputs = true;
    return layout;
  }

  Shape preferred_tile(const Device& device) const override {
    if (correlation_) return correlation_->preferred_size(device, 8192);
    const Shape& gamma = folding_.gamma();
    return {even_pieces(gamma[0], (Index{1} << 24) / (gamma.volume() / gamma[0])), gamma[2]};
  }

  void footprint(const Region& tile, const Device& device, Footprint& footprint) const override {
    const Box box = Box::of(tile, folding_.gamma());
    folding_.declare(box, footprint);
    if (!correlation_) return footprint.reads(0, box.region());
    footprint.allocates<float>(box.pairs());
    correlation_->declare(tile, device, footprint);
  }

  void map_host(Tile& tile) const override {
    const Box box = Box::of(tile.region(), folding_.gamma());
    if (!correlation_) return folding_.run(tile, box, tile.input());
    const Buffer gamma = tile.allocate<float>(box.pairs());
    correlation_->run(tile, gamma, 0.9);
    folding_.run(tile, box, gamma);
  }
  void map_device(Tile& tile) const override { map_host(tile); }

 private:
  Folding folding_;
  std::optional<Correlation> correlation_;
};

Rays rays_of_frames(Job& job) {
  const Acquisition acquisition = read_acquisition(job);
  Correlation correlation{acquisition};
  const std::vector<Value> frames = selected_frames(job, acquisition);
  if (job.parameter("differential").boolean()) {
    summarise(job, acquisition, frames, true).add_flicker(-1, correlation.flicker);
  }
  return {acquisition.gamma_shape(),
          frames,
          correlation,
          {acquisition.a.bin, acquisition.b.bin},
          {},
          acquisition.attributes["pixel_size"]};
}

Rays rays_of_gamma(Job& job, const Value& gamma) {
  if (!traits(gamma.dtype()).is_float || gamma.shape().volume() == 0) {
    fail(gamma.origin(), ": expected covariances as floats (ya, xa, yb, xb), but this is a ",
         gamma.spec());
  }
  if (job.has_input("frames_b") || job.parameter("differential").boolean()) {
    refuse(gamma.origin(),
           " is correlated already: a second input and --differential are for frames");
  }
  const Attributes recorded = gamma.spec().attributes;
  Rays rays{gamma.shape(), {as_floats(job, gamma)}};
  rays.pixel_size = recorded["pixel_size"];
  for (const std::size_t s : {0, 1}) {
    const std::string bin = s == 0 ? "bin_a" : "bin_b";
    const bool is_recorded = recorded[bin].type() == Attributes::Type::integer;
    rays.bins[s] = std::max<Index>((is_recorded ? recorded[bin] : job.parameter(bin)).integer(), 1);
    const std::string mirror = s == 0 ? "mirror_a" : "mirror_b";
    for (const char axis : job.parameter(mirror).text()) {
      if (to_string(recorded[mirror]).find(axis) == std::string::npos) rays.flips[s] += axis;
    }
  }
  return rays;
}

}  // namespace

Value Rays::fold(Job& job, AxisWeights y, const AxisWeights& x) const {
  return job.add<FoldPass>(inputs, Folding(gamma, std::move(y), x), correlation);
}

Rays read_rays(Job& job) {
  const Value input = job.input("frames");
  return input.shape().rank() == 4 ? rays_of_gamma(job, input) : rays_of_frames(job);
}

}  // namespace plenor::cpi
