// cpi.reconstruct: each box of Γ is counted, refocused into every plane and dropped.
#include <numeric>

#include "correlate/correlation.hpp"
#include "operations.hpp"

namespace plenor::cpi {
namespace {

using namespace plugin;

/// The frames that a tile takes. A long job is cut in time, so that a checkpoint has many tiles to
/// save and a cluster many to share out, and so that the tiles of one run find its files cached.
/// Each run is refocused by itself, which at this length adds at most a twentieth to the work.
Index run_length(const Correlation& correlation, Index planes) {
  const Index frames = correlation.acquisition.frames;
  const Index runs = frames / std::max<Index>(1 << 17, 8192 * planes);
  if (runs < 2 || correlation.linearises) return frames;  // That needs all frames at once.
  const Index grain = std::lcm(frame_grain, std::max<Index>(correlation.block, 1));
  return std::min(frames, round_up(divide_up(frames, runs), grain));
}

/// Over (rows of A, rows of B, planes, frames), with a region for each run of frames. Its outputs
/// are the weighted mean of the runs' stacks, and each run's sums.
class ReconstructPass : public Pass {
 public:
  ReconstructPass(Correlation correlation, Refocusing refocusing, Index run)
      : correlation_(std::move(correlation)), refocusing_(std::move(refocusing)), run_(run) {
    refocusing_.windows = correlation_.windows;
  }

  Layout layout() const override {
    const Acquisition& acquisition = correlation_.acquisition;
    Layout layout;
    layout.label = "reconstructing";
    layout.domain = {acquisition.a.rows, correlation_.domain()[1], refocusing_.plane_count(),
                     acquisition.frames};
    layout.grain = {1, 1, 1, shortest_chunk};
    for (Index first = 0; first < acquisition.frames; first += run_) {
      const Index end = std::min(first + run_, acquisition.frames);
      layout.regions.push_back(Region::whole(layout.domain).with(3, first, end));
    }
    layout.chunk_axis = 3;
    layout.cost = correlation_.cost() / refocusing_.plane_count() + refocusing_.cost() / run_;
    layout.has_device_map = true;
    layout.takes_wider_inputs = true;
    layout.outputs = correlation_.sum_outputs(divide_up(acquisition.frames, run_));
    layout.outputs.insert(layout.outputs.begin(), refocusing_.stack({}));
    return layout;
  }

  Shape preferred_tile(const Device& device) const override {
    const Shape size = correlation_.preferred_size(device, true);
    return {size[0], size[1], refocusing_.plane_count(), size[2]};
  }

  void footprint(const Region& chunk, const Device& device, Footprint& footprint) const override {
    const Box box = correlation_.box(chunk);
    footprint.scratch<float>("gamma", box.cells());
    correlation_.declare(chunk, device, footprint);
    refocusing_.declare(chunk, device, footprint);
    correlation_.declare_sums(chunk, chunk.start[3] / run_, footprint);
  }

  void map_host(Tile& tile) const override {
    const Region region = tile.region();
    // For the progress bar: one plane takes about as long as counting 200 frames.
    const auto frames = static_cast<double>(region.size[3]);
    const double counting = frames / (frames + 200 * static_cast<double>(region.size[2]));

    const Buffer gamma = tile.scratch("gamma");
    correlation_.write_sums(tile, correlation_.run(tile, gamma, counting));
    refocusing_.run(tile, gamma, counting);
  }
  void map_device(Tile& tile) const override { map_host(tile); }

 private:
  Correlation correlation_;
  Refocusing refocusing_;
  Index run_;
};

void plan_reconstruct(Job& job) {
  const Acquisition acquisition = read_acquisition(job);
  Refocusing refocusing =
      Refocusing::read(job, acquisition.gamma_shape(), acquisition.a.bin, acquisition.b.bin);
  promise_outputs(job, "stack", acquisition, refocusing.stack({}).spec);
  const Correlation whole = Correlation::read(job, acquisition);
  refocusing.use(whole.aperture());
  if (job.parameter("differential").boolean()) refocusing.check_differential(job);
  const bool by_area = std::exchange(refocusing.by_area, false);  // once, at the end
  const auto estimator = [&](const Correlation& correlation, const std::vector<Value>& frames,
                             const std::optional<Summary>& summary) {
    const Index count = correlation.acquisition.frames;
    const Index run = run_length(correlation, refocusing.plane_count());
    const std::vector<Value> outputs =
        job.add_pass(std::make_unique<ReconstructPass>(correlation, refocusing, run), frames);
    std::vector<Summary> runs;
    for (Index first = 0; first < count; first += run) {
      runs.push_back(
          correlation.read_sums(job, outputs, first / run, std::min(run, count - first)));
    }
    const Union all(runs);
    Result result{outputs[0], summary.value_or(all.whole), refocusing};
    result.values = plus_products(job, result, all.rest);
    return result;
  };
  Result result = estimate(job, whole, estimator);
  if (by_area) {
    const auto stacks =
        refocusing.divided_by_area(job, {result.values, result.error.value_or(result.values)});
    refocusing.by_area = true;
    result = {stacks[0], result.summary, refocusing, stacks[1]};
  }
  set_outputs(job, "stack", result);
}

}  // namespace

Operation reconstruct() {
  OperationDescriptor about;
  about.name = "cpi.reconstruct";
  about.summary = "Focuses images on any depths, straight from the frames";
  about.details =
      "Gives the stack of cpi.correlate followed by cpi.refocus, without ever holding the "
      "covariances. Its memory does not grow with the number of frames.";
  about.inputs = acquisition_inputs();
  about.inputs.push_back(rays_input());
  about.outputs = result_outputs({"stack", "The planes, float32 (z, y, x)"}, true);
  about.outputs.push_back(error_output());
  about.parameters = Correlation::parameters();
  for (const Parameter& parameter : plane_parameters()) about.parameters.push_back(parameter);
  about.example = {
      "frames/ --z-a 0 --z-b 400 --z 50:350:7 -o stack.h5 -o sheet=sheet.png",
      {Spec::array(DType::bit, {700, 7, 18}, "TYX")},
      Attributes::group({{"z_a", 0.0}, {"z_b", 100.0}, {"z", "-50:150:5"}, {"batches", 2}})};
  for (const char* method : {"dense", "integers"}) {
    Trial trial{concat("all estimators, ", method), about.example.inputs, about.example.parameters,
                0.3};
    trial.parameters.set("aperture", 2.5)
        .set("detrend", 4)
        .set("linearise", true)
        .set("method", method);
    about.trials.push_back(trial);
  }
  about.agreement = {Agreement::Rule::relative, 1e-5};
  return {about, plan_reconstruct};
}

}  // namespace plenor::cpi
