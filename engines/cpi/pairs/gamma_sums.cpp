#include "pairs/gamma_sums.hpp"

namespace plenor::cpi {
namespace {

using namespace plugin;

/// Over (rows of A, rows of B, frames). With `by_pixel` there is a sum for each pixel of A, and
/// `add` is given the run's own.
class GammaSumsPass : public Pass {
 public:
  using Add = std::function<void(const GammaRun&, double*)>;

  GammaSumsPass(Correlation correlation, Index size, bool by_pixel, Add add)
      : correlation_(std::move(correlation)),
        size_(size),
        by_pixel_(by_pixel),
        add_(std::move(add)) {}

  Layout layout() const override {
    Layout layout = correlation_.counting_layout();
    layout.outputs = {{Spec::array(DType::float64, {size_}), Combine::add}};
    return layout;
  }

  Shape preferred_tile(const Device& device) const override {
    return correlation_.preferred_size(device, false);
  }

  void footprint(const Region& chunk, const Device& device, Footprint& footprint) const override {
    const Box box = correlation_.box(chunk);
    correlation_.declare(chunk, device, footprint);
    footprint.scratch<float>("gamma", box.cells());
    footprint.allocates<float>(box.cells());
    footprint.allocates<double>(written(box).volume());
    footprint.writes(0, written(box));
  }

  // A device counts. Adding up takes each pair only once, and is left to the host's doubles.
  void map_host(Tile& tile) const override {
    const Box box = correlation_.box(tile.region());
    const Buffer gamma = tile.scratch("gamma");
    correlation_.run(tile, gamma, 1);
    const std::vector<float> cells = tile.download<float>(gamma, box.cells());
    std::vector<double> sums(written(box).volume());
    box.for_each_chord([&](const Chord& chord) {
      const GammaRun run{box.a.first_row + chord.a / box.a.columns,
                         chord.a % box.a.columns,
                         box.b.first_row + chord.b / box.b.columns,
                         chord.b % box.b.columns,
                         chord.count,
                         &cells[chord.cell]};
      add_(run, sums.data() + (by_pixel_ ? chord.a : 0));
    });
    tile.upload(tile.output(), sums.data(), static_cast<Index>(sums.size()));
  }
  void map_device(Tile& tile) const override { map_host(tile); }

 private:
  Region written(const Box& box) const {
    if (!by_pixel_) return Region::whole({size_});
    return {{box.a.first_row * box.a.columns}, {box.a.pixels()}};
  }

  Correlation correlation_;
  Index size_;
  bool by_pixel_;
  Add add_;
};

std::vector<double> run_gamma_sums(Job& job, Correlation correlation, Index size, bool by_pixel,
                                   GammaSumsPass::Add add) {
  const std::vector<Value> frames = selected_frames(job, correlation.acquisition);
  if (job.parameter("differential").boolean()) {
    summarise(job, correlation.acquisition, frames, true).add_flicker(-1, correlation.flicker);
  }
  return job.read<double>(
      job.add<GammaSumsPass>(frames, std::move(correlation), size, by_pixel, std::move(add)));
}

}  // namespace

std::vector<double> sum_apertures(Job& job, const Correlation& correlation,
                                  std::function<bool(const GammaRun&, Index)> keeps) {
  return run_gamma_sums(job, correlation, correlation.acquisition.a.whole().pixels(), true,
                        [keeps = std::move(keeps)](const GammaRun& run, double* sum) {
                          for (Index k = 0; k < run.count; ++k) {
                            if (keeps(run, run.first_xb + k)) *sum += run.values[k];
                          }
                        });
}

std::vector<double> sum_gamma(Job& job, const Correlation& correlation, Index size,
                              std::function<void(const GammaRun&, double*)> add) {
  return run_gamma_sums(job, correlation, size, false, std::move(add));
}

}  // namespace plenor::cpi
