// cpi.reconstruct: each box of Γ is counted, refocused into every plane and dropped.
#include "correlation.hpp"
#include "operations.hpp"
#include "refocusing.hpp"
#include "sheet.hpp"

namespace plenor::cpi {
namespace {

using namespace plugin;

/// Over (rows of A, rows of B, planes, frames). Its outputs are the stack and the two mean images.
class ReconstructPass : public Pass {
 public:
  ReconstructPass(Correlation correlation, Refocusing refocusing)
      : correlation_(std::move(correlation)), refocusing_(std::move(refocusing)) {}

  Layout layout() const override {
    const Acquisition& acquisition = correlation_.acquisition;
    const auto mean = [](const Sensor& sensor) {
      return PassOutput{Spec::array(DType::float32, {sensor.rows, sensor.columns}), Combine::add};
    };
    Layout layout;
    layout.label = "reconstructing";
    layout.domain = {acquisition.a.rows, acquisition.b.rows, refocusing_.plane_count(),
                     acquisition.frames};
    layout.grain = {1, 1, 1, frame_grain};
    layout.chunk_axis = 3;
    layout.cost =
        correlation_.cost() / refocusing_.plane_count() + refocusing_.cost() / acquisition.frames;
    layout.has_device_map = true;
    layout.takes_wider_inputs = true;
    layout.outputs = {refocusing_.stack(acquisition.attributes), mean(acquisition.a),
                      mean(acquisition.b)};
    return layout;
  }

  // Square tiles read and pack the fewest frames.
  Shape preferred_tile(const Device& device) const override {
    const Shape rows = correlation_.preferred_rows(device, 8192);
    return {rows[0], rows[1], refocusing_.plane_count(), correlation_.preferred_chunk(device)};
  }

  void footprint(const Region& chunk, const Device& device, Footprint& footprint) const override {
    const Box box = correlation_.box(chunk);
    footprint.allocates<float>(box.pairs());
    correlation_.declare(chunk, device, footprint);
    refocusing_.declare(chunk, device, footprint);
    footprint.writes(1, {{box.a.first_row, 0}, {box.a.rows, box.a.columns}});
    footprint.writes(2, {{box.b.first_row, 0}, {box.b.rows, box.b.columns}});
  }

  void map_host(Tile& tile) const override {
    const Region region = tile.region();
    const Box box = correlation_.box(region);
    // For the progress bar: one plane takes about as long as counting 500 frames.
    const auto frames = static_cast<double>(correlation_.acquisition.frames);
    const double counting = frames / (frames + 500 * static_cast<double>(region.size[2]));

    const Buffer gamma = tile.allocate<float>(box.pairs());
    const Sums sums = correlation_.run(tile, gamma, counting);
    refocusing_.run(tile, gamma, counting);

    // Many tiles see each band, and one of them speaks for it.
    if (region.start[2] > 0) return;
    if (box.b.first_row == 0) write_means(tile, sums.a, tile.output(1));
    if (box.a.first_row == 0) write_means(tile, sums.b, tile.output(2));
  }
  void map_device(Tile& tile) const override { map_host(tile); }

 private:
  void write_means(Tile& tile, const std::vector<std::uint64_t>& sums, const Block& image) const {
    const auto frames = static_cast<double>(correlation_.acquisition.frames);
    std::vector<float> means(sums.size());
    std::transform(sums.begin(), sums.end(), means.begin(),
                   [&](std::uint64_t sum) { return static_cast<double>(sum) / frames; });
    tile.upload(image, means.data(), image.region.volume());
  }

  Correlation correlation_;
  Refocusing refocusing_;
};

void plan(Job& job) {
  const Correlation correlation = Correlation::read(job);
  const Acquisition& acquisition = correlation.acquisition;
  const Refocusing refocusing{acquisition.gamma_shape(),
                              read_planes(job, acquisition.a.bin, acquisition.b.bin)};
  const std::vector<Value> results =
      job.add_pass(std::make_unique<ReconstructPass>(correlation, refocusing), frames_of(job));
  job.set_output("stack", results[0]);
  job.set_output("mean_a", results[1]);
  job.set_output("mean_b", results[2]);
  if (job.wants("sheet")) {
    job.set_output("sheet", contact_sheet(job, results[0], {results[1], results[2]}));
  }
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
  about.outputs = {{"stack", "The planes, float32 (z, y, x)"},
                   sheet_output(),
                   {"mean_a", "The mean image of sensor A, float32"},
                   {"mean_b", "The mean image of sensor B, float32"}};
  about.parameters = Correlation::parameters();
  for (const Parameter& parameter : plane_parameters()) about.parameters.push_back(parameter);
  about.example = {"frames/ --z-a 0 --z-b 400 --z 50:350:7 -o stack.h5 -o sheet=sheet.png",
                   {Spec::array(DType::bit, {700, 9, 22}, "TYX")},
                   Attributes::group({{"z_a", 0.0}, {"z_b", 100.0}, {"z", "-50:150:5"}})};
  about.agreement = {Agreement::Rule::relative, 1e-5};
  return {about, plan};
}

}  // namespace plenor::cpi
