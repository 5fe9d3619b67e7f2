// Coincidences by Fourier transforms: see kernels_cl/cpi/pair_spectra.cl.
#include <cmath>

#include "acquisition/device_view.hpp"
#include "kernels.hpp"
#include "pairs/coincidences.hpp"
#include "pairs/spectra.hpp"

namespace plenor::cpi {
namespace {

using namespace plugin;

/// `Batch` in pair_spectra.cl.
struct SpectraArgument {
  std::int32_t rows, columns, height, width, frames, turns;
};

/// Over the frames, of which it takes the bright ones. Its outputs are the spectrum of their
/// products, and what neighbours have added to that: for each row of A and each row near it, a row
/// of each projection.
class SpectraPass : public Pass {
 public:
  SpectraPass(PairSetup setup, std::vector<std::uint8_t> bright)
      : setup_(std::move(setup)), fourier_(setup_.pairing), bright_(std::move(bright)) {}

  Layout layout() const override {
    Layout layout;
    layout.label = "transforming frames";
    layout.domain = {setup_.frames};
    for (Index t = 0; t < setup_.frames; ++t) {
      if (bright_[t] == 0) continue;
      if (layout.regions.empty() || t - layout.regions.back().end(0) > tile_frames()) {
        layout.regions.push_back({{t}, {1}});
      }
      layout.regions.back().size[0] = t + 1 - layout.regions.back().start[0];
    }
    layout.cost = static_cast<double>(fourier_.size()) * 5;
    layout.has_device_map = true;
    layout.extension = "cl_khr_fp64";
    layout.takes_wider_inputs = true;
    const Pairing& pairing = setup_.pairing;
    const Shape lines = pairing.excludes()
                            ? Shape{pairing.rows_a, pairing.near_height, 2, pairing.columns}
                            : Shape{1, 1};
    layout.outputs = {{Spec::array(DType::float64, {1, fourier_.size()}), Combine::add},
                      {Spec::array(DType::float64, lines), Combine::add}};
    return layout;
  }

  Shape preferred_tile(const Device& /*device*/) const override { return {tile_frames()}; }

  void footprint(const Region& frames, const Device& device, Footprint& footprint) const override {
    setup_.declare(frames, footprint);
    const Index pairs = is_host(device) ? 1 : pairs_of(frames.size[0], device);
    for (const Sensor& sensor : setup_.sensors) {
      footprint.allocates<double>(2 * pairs * sensor.whole().pixels());
      footprint.allocates<double>(pairs * fourier_.size());
    }
    if (!is_host(device)) footprint.allocates<double>(pairs * columns_size());
  }

  void map_host(Tile& tile) const override {
    const std::vector<std::int32_t> chosen = chosen_in(tile.region());
    const std::size_t sides = setup_.sensors.size();
    std::vector<PixelReader> readers;
    for (const Sensor& sensor : setup_.sensors) readers.emplace_back(sensor, sensor.whole());
    std::vector<std::array<std::vector<double>, 2>> images(sides);
    std::vector<Fourier::Spectrum> spectra(sides);
    for (std::size_t first = 0; first < chosen.size(); first += 2) {
      for (std::size_t s = 0; s < sides; ++s) {
        const Sensor& sensor = setup_.sensors[s];
        const Block block = tile.input(s);
        for (const std::size_t i : {0, 1}) {
          std::vector<double>& image = images[s][i];
          image.assign(sensor.whole().pixels() + 1, 0);
          if (first + i == chosen.size()) continue;
          readers[s].read(block, BlockLayout(block, sensor, sensor.whole()), chosen[first + i],
                          [&](Index pixel, auto value) { image[pixel] += value; });
        }
        fourier_.transform(images[s][0].data(), images[s][1].data(), sensor.rows, sensor.columns,
                           spectra[s]);
      }
      fourier_.add_product(spectra.front(), spectra.back(), 1, tile.output(0).data<double>());
      for (const std::size_t i : {0, 1}) {
        neighbours_on_host(images.front()[i], images.back()[i], tile.output(1).data<double>());
      }
      tile.report(static_cast<double>(first) / static_cast<double>(chosen.size()));
    }
  }

  void map_device(Tile& tile) const override {
    const std::vector<std::int32_t> chosen = chosen_in(tile.region());
    if (chosen.empty()) return;
    const Pairing& pairing = setup_.pairing;
    const bool gpu = wants_gpu_kernels(tile.device());
    const Program program = tile.build(kernels::pair_spectra, Defines()("GPU", gpu));
    const auto count = static_cast<Index>(chosen.size());
    const Index pairs = pairs_of(count, tile.device());
    std::vector<DeviceSpectra> sides;
    for (const Sensor& sensor : setup_.sensors) {
      sides.push_back({tile.upload(live_pixels(sensor)),
                       tile.allocate<std::uint32_t>(2 * pairs * sensor.whole().pixels()),
                       tile.allocate<double>(pairs * fourier_.size())});
    }
    const Buffer numbers = tile.upload(chosen);
    const Buffer turns = tile.upload(fourier_.turns);
    const Buffer near = tile.upload(pairing.near);
    const Buffer columns = tile.allocate<double>(pairs * columns_size());
    const Index of_strip = gpu ? 8 : 1;
    const Index group = gpu ? 32 : 1;
    for (Index first = 0; first < count; first += 2 * pairs) {
      const Index frames = std::min(2 * pairs, count - first);
      SpectraArgument batch{0,
                            0,
                            narrow(fourier_.height),
                            narrow(fourier_.width),
                            narrow(frames),
                            narrow(std::max(fourier_.height, fourier_.width))};
      for (std::size_t s = 0; s < sides.size(); ++s) {
        const Sensor& sensor = setup_.sensors[s];
        batch.rows = narrow(sensor.rows);
        batch.columns = narrow(sensor.columns);
        program.launch("bin_frames", {group, sensor.rows, frames}, group, tile.input(s),
                       sides[s].live, ViewArgument(tile.input(s), sensor), numbers, narrow(first),
                       batch, sides[s].values);
        program.launch("transform_columns",
                       {of_strip * divide_up(sensor.columns, 8), divide_up(frames, 2)}, group,
                       sides[s].values, batch, turns, columns);
        program.launch("transform_rows", {of_strip * fourier_.height / 8, divide_up(frames, 2)},
                       group, columns, batch, turns, sides[s].spectra);
      }
      program.launch("multiply_spectra", {gpu ? 8 * fourier_.width : 1, fourier_.height / 8}, group,
                     sides.front().spectra, sides.back().spectra, batch, tile.output(0));
      const std::array sizes{narrow(pairing.rows_a), narrow(pairing.columns_a),
                             narrow(pairing.rows_b), narrow(pairing.columns_b)};
      if (pairing.excludes()) {
        program.launch("multiply_neighbours", {pairing.rows_a, pairing.near_height}, group,
                       sides.front().values, sides.back().values, near, sizes, narrow(frames),
                       tile.output(1));
      }
      tile.report(static_cast<double>(first + frames) / count);
    }
  }

 private:
  struct DeviceSpectra {
    Buffer live;
    Buffer values;
    Buffer spectra;
  };

  Index tile_frames() const {
    const Index by_work = std::max<Index>((Index{1} << 27) / fourier_.size(), 64);
    return std::max<Index>(std::min(by_work, (Index{1} << 29) / setup_.bits()), 8);
  }
  /// The transforms of a launch. A GPU needs many lines at once, and a CPU wants them in its cache.
  Index pairs_of(Index frames, const Device& device) const {
    const Index doubles = Index{1} << (wants_gpu_kernels(device) ? 24 : 21);
    return std::clamp<Index>(doubles / fourier_.size(), 1, divide_up(frames, 2));
  }
  /// The doubles of an image that is transformed along y only.
  Index columns_size() const {
    const Pairing& pairing = setup_.pairing;
    return 2 * fourier_.height * round_up(std::max(pairing.columns_a, pairing.columns_b), 8);
  }

  std::vector<std::int32_t> chosen_in(const Region& frames) const {
    std::vector<std::int32_t> chosen;
    for (Index t = 0; t < frames.size[0]; ++t) {
      if (bright_[frames.start[0] + t] != 0) chosen.push_back(narrow(t));
    }
    return chosen;
  }

  void neighbours_on_host(const std::vector<double>& a, const std::vector<double>& b,
                          double* lines) const {
    const Pairing& pairing = setup_.pairing;
    for (Index ya = 0; ya < pairing.rows_a && pairing.excludes(); ++ya) {
      double* line = lines + ya * pairing.near_height * 2 * pairing.columns;
      for (Index yb = pairing.near_rows(ya)[0]; yb < pairing.near_rows(ya)[1]; ++yb) {
        pairing.add_neighbours(&a[ya * pairing.columns_a], &b[yb * pairing.columns_b], 1, line,
                               line + pairing.columns);
        line += 2 * pairing.columns;
      }
    }
  }

  PairSetup setup_;
  Fourier fourier_;
  std::vector<std::uint8_t> bright_;
};

}  // namespace

void add_bright_frames(Job& job, const PairedFrames& frames, const Pairing& pairing,
                       const std::vector<std::uint8_t>& bright, Projections& projections) {
  const std::vector<Value> outputs = job.add_pass(
      std::make_unique<SpectraPass>(PairSetup(frames, pairing), bright), frames.cameras);
  Fourier::Spectrum products = job.read<double>(outputs[0]);
  Fourier(pairing).add_projections(products, pairing, true, projections);
  if (!pairing.excludes()) return;
  const std::vector<double> lines = job.read<double>(outputs[1]);
  for (Index ya = 0; ya < pairing.rows_a; ++ya) {
    const double* line = &lines[ya * pairing.near_height * 2 * pairing.columns];
    for (Index yb = pairing.near_rows(ya)[0]; yb < pairing.near_rows(ya)[1]; ++yb) {
      for (const Index row :
           {pairing.sum_cell(ya, 0, yb, 0), pairing.minus_cell(ya, 0, yb, pairing.columns_b - 1)}) {
        for (Index x = 0; x < pairing.columns; ++x) projections[row + x] -= *line++;
      }
    }
  }
}

}  // namespace plenor::cpi
