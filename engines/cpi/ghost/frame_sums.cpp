#include "ghost/frame_sums.hpp"

#include <cmath>

#include "acquisition/device_view.hpp"
#include "kernels.hpp"

namespace plenor::cpi {
namespace {

using namespace plugin;

/// Over the frames, of which it reads the sensor's region.
class FramesPass : public Pass {
 public:
  FramesPass(Sensor sensor, Index frames) : sensor_(std::move(sensor)), frames_(frames) {}

  Shape preferred_tile(const Device& /*device*/) const override {
    return {std::clamp<Index>((Index{1} << 28) / frame_bits(sensor_), 8, 1 << 16)};
  }

 protected:
  Layout layout_with(const char* label, PassOutput output) const {
    Layout layout;
    layout.label = label;
    layout.domain = {frames_};
    layout.cost = static_cast<double>(sensor_.unbinned_pixels(sensor_.whole())) / 2;
    layout.has_device_map = true;
    layout.takes_wider_inputs = true;
    layout.outputs = {std::move(output)};
    return layout;
  }

  void read_frames(const Region& frames, Footprint& footprint) const {
    footprint.reads(0, sensor_.in_frames(sensor_.whole(), frames.start[0], frames.size[0]));
  }
  Index rows() const { return sensor_.rows * sensor_.bin; }

  Sensor sensor_;
  Index frames_;
};

class TotalsPass : public FramesPass {
 public:
  using FramesPass::FramesPass;

  Layout layout() const override {
    return layout_with("totalling frames", {Spec::array(DType::uint64, {frames_})});
  }

  void footprint(const Region& frames, const Device& /*device*/,
                 Footprint& footprint) const override {
    read_frames(frames, footprint);
    footprint.allocates<std::uint64_t>(frames.size[0] * rows());
    footprint.allocates<std::int32_t>(rows() * padded_columns(sensor_));
  }

  void map_host(Tile& tile) const override {
    const Block block = tile.input();
    const BlockLayout layout(block, sensor_, sensor_.whole());
    const PixelReader reader(sensor_, sensor_.whole());
    const Index masked = sensor_.whole().pixels();
    for (Index t = 0; t < layout.frames; ++t) {
      std::uint64_t total = 0;
      reader.read(block, layout, t,
                  [&](Index pixel, auto value) { total += pixel == masked ? 0 : value; });
      tile.output().data<std::uint64_t>()[t] = total;
    }
  }

  void map_device(Tile& tile) const override {
    const Index count = tile.region().size[0];
    const Buffer live = tile.upload(live_pixels(sensor_));
    const Buffer of_rows = tile.allocate<std::uint64_t>(count * rows());
    const Program program = tile.build(kernels::ghost);
    program.launch("total_rows", {rows(), count}, 16, tile.input(), live,
                   ViewArgument(tile.input(), sensor_), narrow(count), of_rows);
    program.launch("total_frames", count, 16, of_rows, narrow(rows()), narrow(count),
                   tile.output());
  }
};

/// For a sensor that is not masked, binned or mirrored. Its second input has the weights.
class WeighPass : public FramesPass {
 public:
  using FramesPass::FramesPass;

  Layout layout() const override {
    return layout_with(
        "weighing frames",
        {Spec::array(DType::int64, {rows(), padded_columns(sensor_)}), Combine::add});
  }

  void footprint(const Region& frames, const Device& /*device*/,
                 Footprint& footprint) const override {
    read_frames(frames, footprint);
    footprint.allocates<std::int64_t>(2 * sensor_.whole().pixels());
  }

  void map_host(Tile& tile) const override {
    const Block block = tile.input();
    const BlockLayout layout(block, sensor_, sensor_.whole());
    const PixelReader reader(sensor_, sensor_.whole());
    std::vector<std::int64_t> sums(sensor_.whole().pixels());
    for (Index t = 0; t < layout.frames; ++t) {
      const std::int64_t weight = tile.input(1).data<std::int32_t>()[t];
      reader.read(block, layout, t,
                  [&](Index pixel, auto value) { sums[pixel] += weight * value; });
    }
    for (Index y = 0; y < sensor_.rows; ++y) {
      std::copy_n(&sums[y * sensor_.columns], sensor_.columns,
                  tile.output().data<std::int64_t>() + y * padded_columns(sensor_));
    }
  }

  void map_device(Tile& tile) const override {
    const bool gpu = wants_gpu_kernels(tile.device());
    tile.build(kernels::ghost)
        .launch("weigh_frames", {gpu ? padded_columns(sensor_) / 16 : 1, rows()},
                gpu ? Items(16, 4) : Items(1), tile.input(0), tile.input(1),
                ViewArgument(tile.input(), sensor_), narrow(tile.region().size[0]), tile.output());
  }
};

/// The largest factor with which each weight fits 31 bits, and any pixel's sum 63.
double weight_scale(const std::vector<double>& weights, double brightest) {
  double largest = 0;
  double total = 0;
  for (const double weight : weights) {
    largest = std::max(largest, std::abs(weight));
    total += std::abs(weight);
  }
  return largest == 0 ? 1 : std::min(0x1p30 / largest, 0x1p61 / brightest / total);
}

/// Each rounding error is carried to the next weight. So they still add up to exactly 0, and a
/// camera's offset drops out however high it is.
std::vector<std::int32_t> whole_weights(const std::vector<double>& weights, double scale) {
  std::vector<std::int32_t> wholes;
  double carried = 0;
  Index total = 0;
  for (const double weight : weights) {
    carried += weight * scale;
    wholes.push_back(static_cast<std::int32_t>(std::lround(carried)));
    carried -= wholes.back();
    total += wholes.back();
  }
  wholes.back() -= narrow(total);
  return wholes;
}

}  // namespace

std::vector<double> frame_totals(Job& job, const Value& frames, const Sensor& sensor, Index count) {
  const auto totals = job.read<std::uint64_t>(job.add<TotalsPass>({frames}, sensor, count));
  return {totals.begin(), totals.end()};
}

// The sum is linear, so the masking, binning and mirroring are done once, on its result.
std::vector<double> weighted_frames(Job& job, const Value& frames, const Sensor& sensor,
                                    const std::vector<double>& weights) {
  Sensor plain = sensor;
  plain.rows *= sensor.bin;
  plain.columns *= std::exchange(plain.bin, 1);
  plain.mirror_x = plain.mirror_y = false;
  plain.masked.clear();

  const auto count = static_cast<Index>(weights.size());
  const double scale = weight_scale(weights, plain.most());
  const Value wholes =
      job.make_array(Spec::array(DType::int32, {count}), whole_weights(weights, scale).data());
  const auto sums = job.read<std::int64_t>(job.add<WeighPass>({frames, wholes}, plain, count));

  const PixelReader reader(sensor, sensor.whole());
  std::vector<double> image(sensor.whole().pixels() + 1);
  for (Index y = 0; y < plain.rows; ++y) {
    for (Index x = 0; x < plain.columns; ++x) {
      image[reader.target(y, x)] +=
          static_cast<double>(sums[y * padded_columns(plain) + x]) / scale;
    }
  }
  image.pop_back();
  return image;
}

}  // namespace plenor::cpi
