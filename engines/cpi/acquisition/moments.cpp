#include "acquisition/moments.hpp"

#include <numeric>

namespace plenor::cpi {
namespace {

using namespace plugin;

/// Over the frames. Each sensor has an output of (1 or 2, pixels + 1): the sums of x, and of
/// x (S − S₀). S₀, the first frame's total, keeps those sums small enough to be exact in doubles.
/// With the flicker, a last output is the sum of S − S₀.
class MomentsPass : public Pass {
 public:
  MomentsPass(std::vector<Sensor> sensors, Index frames, bool flicker)
      : sensors_(std::move(sensors)), frames_(frames), flicker_(flicker) {
    for (const Sensor& sensor : sensors_) {
      readers_.emplace_back(sensor, sensor.whole());
      frame_bits_ += sensor.unbinned_pixels(sensor.whole()) * sensor.bits_read();
    }
  }

  Layout layout() const override {
    Layout layout;
    layout.label = "averaging";
    layout.domain = {frames_};
    layout.cost = static_cast<double>(frame_bits_) / 8;
    layout.takes_wider_inputs = true;
    for (const Sensor& sensor : sensors_) {
      const Shape shape{flicker_ ? 2 : 1, sensor.whole().pixels() + 1};
      layout.outputs.push_back({Spec::array(DType::float64, shape), Combine::add});
    }
    if (flicker_) layout.outputs.push_back({Spec::array(DType::float64, {1, 1}), Combine::add});
    return layout;
  }

  Shape preferred_tile(const Device& /*device*/) const override {
    return {std::clamp<Index>((Index{1} << 27) / frame_bits_, 8, 1 << 16)};
  }

  void footprint(const Region& tile, const Device& /*device*/,
                 Footprint& footprint) const override {
    for (std::size_t i = 0; i < sensors_.size(); ++i) {
      footprint.reads(i, sensors_[i].in_frames(sensors_[i].whole(), tile.start[0], tile.size[0]));
    }
    const Sensor& last = sensors_.back();
    if (flicker_) footprint.reads(sensors_.size(), last.in_frames(last.whole(), 0, 1));
  }

  void map_host(Tile& tile) const override {
    std::vector<double> excess;
    if (flicker_) {
      excess = totals(tile.input(sensors_.size() - 1));
      const double first = totals(tile.input(sensors_.size())).front();
      for (double& total : excess) total -= first;
      *tile.output(sensors_.size()).data<double>() =
          std::accumulate(excess.begin(), excess.end(), 0.0);
    }
    for (std::size_t i = 0; i < sensors_.size(); ++i) {
      add(i, tile.input(i), excess, tile.output(i).data<double>());
    }
  }

 private:
  std::vector<double> totals(const Block& block) const {
    const Band band = sensors_.back().whole();
    const BlockLayout layout(block, sensors_.back(), band);
    std::vector<double> totals;
    for (Index frame = 0; frame < layout.frames; ++frame) {
      std::uint64_t total = 0;
      readers_.back().read(block, layout, frame, [&, end = band.pixels()](Index pixel, auto value) {
        total += pixel < end ? value : 0;
      });
      totals.push_back(static_cast<double>(total));
    }
    return totals;
  }

  void add(std::size_t number, const Block& block, const std::vector<double>& excess,
           double* sums) const {
    const Sensor& sensor = sensors_[number];
    const PixelReader& reader = readers_[number];
    const BlockLayout layout(block, sensor, sensor.whole());
    if (!flicker_ && block.dtype == DType::bit) return add_bits(number, block, layout, sums);
    double* weighted = sums + sensor.whole().pixels() + 1;
    for (Index frame = 0; frame < layout.frames; ++frame) {
      reader.read(block, layout, frame, [&](Index pixel, auto value) {
        sums[pixel] += value;
        if (flicker_) weighted[pixel] += excess[frame] * value;
      });
    }
  }

  void add_bits(std::size_t number, const Block& block, const BlockLayout& layout,
                double* sums) const {
    const Index rows = sensors_[number].rows * sensors_[number].bin;
    const Index columns = sensors_[number].unbinned_columns();
    const Index skipped = layout.left % 8;
    const Index width = divide_up(skipped + columns, 8);
    const auto* corner = block.data<std::uint8_t>() + layout.top_byte + layout.left / 8;
    for (Index first = 0; first < layout.frames; first += most_in_a_byte) {
      std::vector<std::uint64_t> counters(rows * width);
      for (Index frame = first; frame < std::min(first + most_in_a_byte, layout.frames); ++frame) {
        std::uint64_t* counter = counters.data();
        const std::uint8_t* row = corner + frame * layout.frame_bytes;
        for (Index y = 0, pitch = layout.row_bytes; y < rows; ++y, row += pitch) {
          for (Index i = 0; i < width; ++i) *counter++ += spread_bits[row[i]];
        }
      }
      for (Index y = 0; y < rows; ++y) {
        for (Index x = 0, bit = skipped; x < columns; ++x, ++bit) {
          const std::uint64_t count = counters[y * width + bit / 8] >> 8 * (bit % 8) & 0xFFU;
          sums[readers_[number].target(y, x)] += static_cast<double>(count);
        }
      }
    }
  }

  std::vector<Sensor> sensors_;
  std::vector<PixelReader> readers_;
  Index frames_;
  Index frame_bits_ = 0;
  bool flicker_;
};

}  // namespace

std::vector<Moments> measure(Job& job, const std::vector<Sensor>& sensors,
                             std::vector<Value> cameras, Index frames, bool flicker) {
  if (flicker) cameras.push_back(cameras.back());
  const std::vector<Value> outputs =
      job.add_pass(std::make_unique<MomentsPass>(sensors, frames, flicker), cameras);
  const auto count = static_cast<double>(frames);
  const double mean_excess = flicker ? job.read<double>(outputs.back()).front() / count : 0;
  std::vector<Moments> moments(sensors.size());
  for (std::size_t i = 0; i < sensors.size(); ++i) {
    const std::vector<double> sums = job.read<double>(outputs[i]);
    const Index pixels = sensors[i].whole().pixels();
    moments[i].sums.assign(sums.begin(), sums.begin() + pixels);
    for (Index pixel = 0; flicker && pixel < pixels; ++pixel) {
      moments[i].flicker.push_back((sums[pixels + 1 + pixel] - mean_excess * sums[pixel]) / count);
    }
  }
  return moments;
}

}  // namespace plenor::cpi
