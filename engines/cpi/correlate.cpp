// cpi.correlate, and how correlation splits into tiles.
#include "correlation.hpp"
#include "operations.hpp"

namespace plenor::cpi {

using namespace plugin;

std::vector<Parameter> Correlation::parameters() {
  std::vector<Parameter> parameters = acquisition_parameters();
  parameters.push_back(Parameter::choice(
      "method", "How a device counts; auto chooses by the share of lit pixels. All give one result",
      {"auto", "dense", "events"}));
  return parameters;
}

Correlation Correlation::read(Job& job) {
  Correlation correlation{read_acquisition(job)};
  if (job.parameter("method") == "dense") correlation.method = Method::dense;
  if (job.parameter("method") == "events") correlation.method = Method::events;
  return correlation;
}

double Correlation::cost() const {
  const Box slab = box(Region::whole({1, 1}));
  const Index pairs = acquisition.a.unbinned_pixels(slab.a) * acquisition.b.unbinned_pixels(slab.b);
  return static_cast<double>(pairs) / 64;
}

// Each tile packs its frames anew, so a device wants large ones. Host threads each hold their own.
Shape Correlation::preferred_rows(const Device& device, Index pixels_b) const {
  const Box slab = box(Region::whole({1, 1}));
  const Index row_a = acquisition.a.unbinned_pixels(slab.a);
  const Index row_b = acquisition.b.unbinned_pixels(slab.b);
  const Index rows_b = even_pieces(acquisition.b.rows, (is_host(device) ? 2048 : pixels_b) / row_b);
  const Index pixels_a =
      is_host(device) ? 2048 : std::min<Index>((Index{1} << 26) / (rows_b * row_b), 16384);
  return {even_pieces(acquisition.a.rows, pixels_a / row_a), rows_b};
}

// Longer chunks would be a little faster, but a long acquisition should need no more memory.
Index Correlation::preferred_chunk(const Device& device) const {
  return round_up(even_pieces(acquisition.frames, is_host(device) ? 8192 : 10240), frame_grain);
}

void Correlation::declare(const Region& chunk, const Device& device, Footprint& footprint) const {
  const int time = chunk.rank() - 1;
  const auto frames = [&](const Sensor& sensor, const Band& band) {
    return Region{{acquisition.first_frame + chunk.start[time], sensor.top_of(band), sensor.left},
                  {chunk.size[time], band.rows * sensor.bin, sensor.unbinned_columns()}};
  };
  const Box part = box(chunk);
  footprint.reads(0, frames(acquisition.a, part.a));
  footprint.reads(1, frames(acquisition.b, part.b));
  if (is_host(device)) return declare_host_scratch(acquisition, part, chunk.size[time], footprint);
  declare_device_scratch(*this, part, chunk.size[time], footprint);
}

Sums Correlation::run(Tile& tile, BufferRef gamma, double share) const {
  if (!is_host(tile.device())) return correlate_on_device(*this, tile, gamma, share);
  return correlate_on_host(*this, tile, static_cast<float*>(gamma.buffer->data), share);
}

void report_chunk(Tile& tile, double part, double share) {
  const Region chunk = tile.chunk();
  const int time = chunk.rank() - 1;
  const double done =
      static_cast<double>(chunk.start[time]) + part * static_cast<double>(chunk.size[time]);
  tile.report(share * done / static_cast<double>(tile.region().size[time]));
}

void fail_too_deep(const Sensor& sensor) {
  fail(sensor.origin, ": frames must hold only zeros and ones, but these have larger values");
}

namespace {

/// Over (rows of A, rows of B, frames).
class CorrelatePass : public Pass {
 public:
  explicit CorrelatePass(Correlation correlation) : correlation_(std::move(correlation)) {}

  Layout layout() const override {
    const Acquisition& acquisition = correlation_.acquisition;
    Layout layout;
    layout.label = "correlating";
    layout.domain = {acquisition.a.rows, acquisition.b.rows, acquisition.frames};
    layout.grain = {1, 1, frame_grain};
    layout.chunk_axis = 2;
    layout.cost = correlation_.cost();
    layout.has_device_map = true;
    layout.takes_wider_inputs = true;
    layout.outputs = {
        {Spec::array(DType::float32, acquisition.gamma_shape(), "YXyx", acquisition.attributes)}};
    return layout;
  }

  // With all of B, a tile is one run of the output.
  Shape preferred_tile(const Device& device) const override {
    const Shape rows = correlation_.preferred_rows(device, 65536);
    return {rows[0], rows[1], correlation_.preferred_chunk(device)};
  }

  void footprint(const Region& chunk, const Device& device, Footprint& footprint) const override {
    correlation_.declare(chunk, device, footprint);
    footprint.writes(0, correlation_.box(chunk).region());
  }

  void map_host(Tile& tile) const override { correlation_.run(tile, tile.output(), 1); }
  void map_device(Tile& tile) const override { map_host(tile); }

 private:
  Correlation correlation_;
};

}  // namespace

Operation correlate() {
  OperationDescriptor about;
  about.name = "cpi.correlate";
  about.summary = "Gives the covariance of every pixel of sensor A with every pixel of B";
  about.details =
      "Coincidences are counted exactly, and only the covariance is a float. The result takes 4 "
      "bytes for "
      "each pair of pixels, which is 16 GiB at 256 x 256 per sensor, and streams to npy or HDF5. "
      "To get images without it, use cpi.reconstruct. With two cameras, each region defaults to "
      "its whole frame, except in the swissspad2 layout.";
  about.inputs = acquisition_inputs();
  about.outputs = {{"gamma", "The covariances, float32 (ya, xa, yb, xb)"}};
  about.parameters = Correlation::parameters();
  about.example = {"frames/ --roi-a 96,96,64,64 --roi-b 352,96,64,64 -o gamma.h5",
                   {Spec::array(DType::bit, {700, 9, 22}, "TYX")}};
  return {about, [](Job& job) {
            job.set_output("gamma", job.add<CorrelatePass>(frames_of(job), Correlation::read(job)));
          }};
}

}  // namespace plenor::cpi
