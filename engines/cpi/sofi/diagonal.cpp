// Over blocks of n frames in which a pixel's sums are S, the numerator is Σ A B − Σ S_A S_B / n.
// Its terms nearly cancel, so it is kept exactly: as a whole number, less some n-ths.
#include "sofi/diagonal.hpp"

#include <numeric>

#include "acquisition/device_view.hpp"
#include "correlate/saturation.hpp"
#include "kernels.hpp"

namespace plenor::cpi {
namespace {

using namespace plugin;

/// One pixel's, which lie `pitch` apart.
struct PixelSums {
  /// As in sofi.cl: the numerator's whole part, the S of the open block, the n-ths, and the sums of
  /// the closed blocks.
  enum Name { whole, open_a, open_b, rest, closed_a, closed_b, count };

  std::uint64_t& operator[](Name name) const { return first[name * pitch]; }

  /// The whole part may wrap around, and is in range again once all blocks are closed.
  void close_block(std::uint64_t frames) const {
    const std::uint64_t a = std::exchange((*this)[open_a], 0);
    const std::uint64_t b = std::exchange((*this)[open_b], 0);
    const std::uint64_t rests = a % frames * (b % frames);
    (*this)[whole] -= a / frames * b + a % frames * (b / frames) + rests / frames;
    (*this)[rest] += rests % frames;
    (*this)[closed_a] += a;
    (*this)[closed_b] += b;
  }

  std::uint64_t* first;
  Index pitch;
};

/// Over (rows, frames). It leaves the last block open unless that is full.
class DiagonalPass : public Pass {
 public:
  DiagonalPass(const Acquisition& acquisition, Index block)
      : sensors_{acquisition.a, acquisition.b},
        frames_(acquisition.frames),
        block_(block),
        pitch_(round_up(acquisition.a.columns, 16)) {}

  Layout layout() const override {
    Layout layout;
    layout.label = "correlating";
    layout.domain = {sensors_[0].rows, frames_};
    layout.chunk_axis = 1;
    layout.cost = static_cast<double>(2 * sensors_[0].unbinned_columns() * sensors_[0].bin);
    layout.has_device_map = true;
    layout.takes_wider_inputs = true;
    layout.outputs = {
        {Spec::array(DType::uint64, {sensors_[0].rows, PixelSums::count, pitch_}, "YQX")}};
    return layout;
  }

  Shape preferred_tile(const Device& /*device*/) const override {
    const Index bits = frame_bits(sensors_[0]) + frame_bits(sensors_[1]);
    return {sensors_[0].rows, std::clamp<Index>((Index{1} << 28) / bits, 8, 1 << 14)};
  }

  void footprint(const Region& chunk, const Device& /*device*/,
                 Footprint& footprint) const override {
    const Band band = band_of(chunk);
    for (const std::size_t s : {0, 1}) {
      const Sensor& sensor = sensors_[s];
      footprint.reads(s, sensor.in_frames(band, chunk.start[1], chunk.size[1]));
      footprint.allocates<std::int32_t>(sensor.unbinned_pixels(band) + band.pixels());
    }
    footprint.writes(0, {{band.first_row, 0, 0}, {band.rows, PixelSums::count, pitch_}});
  }

  void map_host(Tile& tile) const override {
    const Band band = band_of(tile.region());
    const std::array readers{PixelReader(sensors_[0], band), PixelReader(sensors_[1], band)};
    std::array<std::vector<std::uint32_t>, 2> images;
    tile.clear(tile.output());
    while (tile.next_chunk()) {
      const Region chunk = tile.chunk();
      for (Index t = 0; t < chunk.size[1]; ++t) {
        for (const std::size_t s : {0, 1}) {
          images[s].assign(band.pixels() + 1, 0);
          const Block block = tile.input(s);
          readers[s].read(
              block, BlockLayout(block, sensors_[s], band), t,
              [image = images[s].data()](Index pixel, auto value) { image[pixel] += value; });
        }
        add_frame(images[0].data(), images[1].data(), band, (chunk.start[1] + t + 1) % block_ == 0,
                  tile.output().data<std::uint64_t>());
      }
    }
  }

  void map_device(Tile& tile) const override {
    const Band band = band_of(tile.region());
    const bool gpu = wants_gpu_kernels(tile.device());
    const Program program = tile.build(kernels::sofi);
    const Buffer live_a = tile.upload(live_pixels(sensors_[0], band));
    const Buffer live_b = tile.upload(live_pixels(sensors_[1], band));
    tile.clear(tile.output());
    while (tile.next_chunk()) {
      const auto view = [&](std::size_t s) {
        return ViewArgument(BlockLayout(tile.input(s), sensors_[s], band), sensors_[s], band);
      };
      program.launch("multiply_pixels", {gpu ? pitch_ / 16 : 1, band.rows},
                     gpu ? Items(16, 4) : Items(1), tile.input(0), live_a, view(0), tile.input(1),
                     live_b, view(1), narrow(tile.chunk().size[1]), tile.chunk().start[1] % block_,
                     block_, pitch_, tile.output());
    }
  }

 private:
  Band band_of(const Region& tile) const {
    return {tile.start[0], tile.size[0], sensors_[0].columns};
  }

  void add_frame(const std::uint32_t* a, const std::uint32_t* b, const Band& band, bool closes,
                 std::uint64_t* row) const {
    const Index columns = band.columns;
    const Index pitch = pitch_;
    for (Index y = 0; y < band.rows;
         ++y, a += columns, b += columns, row += PixelSums::count * pitch) {
      for (Index x = 0; x < columns; ++x) {
        const PixelSums sums{row + x, pitch};
        sums[PixelSums::whole] += std::uint64_t{a[x]} * b[x];
        sums[PixelSums::open_a] += a[x];
        sums[PixelSums::open_b] += b[x];
      }
      for (Index x = 0; closes && x < columns; ++x) PixelSums{row + x, pitch}.close_block(block_);
    }
  }

  std::array<Sensor, 2> sensors_;
  Index frames_;
  Index block_;
  Index pitch_;
};

double covariance_of(const PixelSums& sums, const Correlation& correlation, Index block) {
  const Acquisition& acquisition = correlation.acquisition;
  const auto take_fraction = [&](Index frames) {
    return static_cast<double>(std::exchange(sums[PixelSums::rest], 0)) /
           static_cast<double>(frames);
  };
  double fraction = take_fraction(block);
  if (const Index last = acquisition.frames % block; last > 0) {
    sums.close_block(last);
    fraction += take_fraction(last);
  }
  const auto whole = static_cast<std::int64_t>(sums[PixelSums::whole]);
  const double covariance = (static_cast<double>(whole) - fraction) / correlation.freedom();
  if (!correlation.linearises) return covariance;
  const auto dark = [&](PixelSums::Name name, const Sensor& sensor) {
    return 1 - static_cast<double>(sums[name]) / static_cast<double>(acquisition.frames) /
                   sensor.most();
  };
  return linearised(
      covariance,
      dark(PixelSums::closed_a, acquisition.a) * dark(PixelSums::closed_b, acquisition.b),
      1 / (acquisition.a.most() * acquisition.b.most()));
}

}  // namespace

std::vector<double> diagonal_of_gamma(Job& job, const Correlation& correlation) {
  const Acquisition& acquisition = correlation.acquisition;
  const Index block = correlation.block > 0 ? correlation.block : acquisition.frames;
  const std::vector<Value> frames = selected_frames(job, acquisition);
  const Value all = job.keep(job.add<DiagonalPass>(frames, acquisition, block));
  std::vector<double> diagonal;
  for (Index y = 0; y < acquisition.a.rows; ++y) {
    auto row = job.read<std::uint64_t>(all, Region::whole(all.shape()).with(0, y, y + 1));
    for (Index x = 0; x < acquisition.a.columns; ++x) {
      diagonal.push_back(covariance_of({&row[x], all.shape()[2]}, correlation, block));
    }
  }
  if (!job.parameter("differential").boolean()) return diagonal;
  const Summary summary = summarise(job, acquisition, frames, true);
  const double variance = std::accumulate(summary.b.flicker.begin(), summary.b.flicker.end(), 0.0);
  for (std::size_t i = 0; i < diagonal.size() && variance > 0; ++i) {
    diagonal[i] -= summary.a.flicker[i] * summary.b.flicker[i] / variance;
  }
  return diagonal;
}

}  // namespace plenor::cpi
