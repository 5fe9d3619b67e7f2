// cpi.correlate: from frames to Γ.
#include "correlate/correlation.hpp"
#include "operations.hpp"

namespace plenor::cpi {
namespace {

using namespace plugin;

/// Over (rows of A, rows of B, frames).
class CorrelatePass : public Pass {
 public:
  CorrelatePass(Correlation correlation, bool gives_sums)
      : correlation_(std::move(correlation)), gives_sums_(gives_sums) {}

  Layout layout() const override {
    const Acquisition& acquisition = correlation_.acquisition;
    Layout layout = correlation_.counting_layout();
    // A tile of windows fills its rows of A for all of B.
    if (correlation_.windows) layout.grain[1] = layout.domain[1];
    if (gives_sums_) layout.outputs = correlation_.sum_outputs(1);
    layout.outputs.insert(layout.outputs.begin(),
                          {Spec::array(DType::float32, acquisition.gamma_shape(), "YXyx")});
    return layout;
  }

  // With all of B, a tile is one run of the output. A long job has smaller tiles, because they are
  // what a checkpoint saves and what a cluster shares out.
  Shape preferred_tile(const Device& device) const override {
    const Sensor& a = correlation_.acquisition.a;
    Shape tile = correlation_.preferred_size(device, false);
    if (const SharedWindows& windows = correlation_.windows) {
      const Index of_row = correlation_.acquisition.gamma_shape().volume() / a.rows;
      tile[0] = std::min(tile[0],
                         even_pieces(a.rows, (Index{1} << (is_host(device) ? 23 : 26)) / of_row));
      tile[1] = windows->height;
    }
    if (correlation_.acquisition.frames > (1 << 20)) {
      tile[0] = std::min(tile[0], even_pieces(a.rows, 2048 / a.columns));
    }
    return tile;
  }

  void footprint(const Region& chunk, const Device& device, Footprint& footprint) const override {
    correlation_.declare(chunk, device, footprint);
    const Box box = correlation_.box(chunk);
    if (box.windows != nullptr) footprint.scratch<float>("windows", box.cells());
    footprint.writes(
        0, box.windows != nullptr ? box.region().with(2, 0, box.windows->gamma[2]) : box.region());
    if (gives_sums_) correlation_.declare_sums(chunk, 0, footprint);
  }

  void map_host(Tile& tile) const override {
    const Box box = correlation_.box(tile.region());
    const Buffer cells = box.windows != nullptr ? tile.scratch("windows") : Buffer();
    const Sums sums =
        correlation_.run(tile, box.windows != nullptr ? BufferRef(cells) : tile.output(), 1);
    if (box.windows != nullptr) scatter_windows(tile, box, cells, tile.output());
    if (gives_sums_) correlation_.write_sums(tile, sums);
  }
  void map_device(Tile& tile) const override { map_host(tile); }

 private:
  Correlation correlation_;
  bool gives_sums_;
};

// The mean images are in Γ's attributes, which a file needs first. A small Γ is held until they are
// known. For a large one, which streams, it costs little to read the frames once more.
void plan_correlate(Job& job) {
  constexpr Index most_held = Index{1} << 25;
  const Acquisition acquisition = read_acquisition(job);
  promise_outputs(job, "gamma", acquisition,
                  Spec::array(DType::float32, acquisition.gamma_shape(), "YXyx"));
  const bool streams = acquisition.gamma_shape().volume() > most_held ||
                       !(job.wants("gamma") || job.wants("g2") || job.wants("error"));
  const auto estimator = [&](const Correlation& correlation, const std::vector<Value>& frames,
                             std::optional<Summary> summary) -> Result {
    if (!summary && streams) summary = summarise(job, correlation.acquisition, frames, false);
    const std::vector<Value> outputs =
        job.add_pass(std::make_unique<CorrelatePass>(correlation, !summary), frames);
    if (summary) return {outputs[0], *summary};
    return {outputs[0], correlation.read_sums(job, outputs, 0, correlation.acquisition.frames)};
  };
  set_outputs(job, "gamma", estimate(job, Correlation::read(job, acquisition), estimator));
}

}  // namespace

Operation correlate() {
  OperationDescriptor about;
  about.name = "cpi.correlate";
  about.summary = "Gives the covariance of every pixel of sensor A with every pixel of B";
  about.details =
      "Products are summed exactly, and only the covariance is a float. The result takes 4 bytes "
      "for each pair of pixels, which is 16 GiB at 256 x 256 per sensor, and streams to npy or "
      "HDF5. To get images without it, use cpi.reconstruct. With two cameras, each region defaults "
      "to its whole frame, except in the swissspad2 layout. Pairs outside an --aperture are 0; the "
      "magnifications and axes say where that lies.";
  about.inputs = acquisition_inputs();
  about.outputs = result_outputs({"gamma", "The covariances, float32 (ya, xa, yb, xb)"}, false);
  about.outputs.push_back(error_output());
  about.parameters = Correlation::parameters();
  for (const Parameter& parameter : optics_parameters()) about.parameters.push_back(parameter);
  about.example = {"frames/ --roi-a 96,96,64,64 --roi-b 352,96,64,64 -o gamma.h5",
                   {Spec::array(DType::bit, {700, 9, 22}, "TYX")},
                   Attributes::group({{"batches", 2}})};
  about.trials = correlation_trials(about.example.parameters);
  return {about, plan_correlate};
}

}  // namespace plenor::cpi
