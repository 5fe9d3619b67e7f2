#include "inspect/projecting.hpp"

#include "inspect/alignment.hpp"
#include "kernels.hpp"

namespace plenor::cpi {
namespace {

using namespace plugin;

/// A frame's lines start at multiples of this, so that kernels take whole vectors.
constexpr Index line_grain = 16;

/// A sensor whose frames become lines: weighted column sums, then row sums, less their means.
struct Lines {
  Lines(const Sensor& source, const PixelStatistics& pixels) : sensor(source), means(size()) {
    for (const std::size_t axis : {0, 1}) {
      const std::vector<double> zeros(extent(axis));
      profiles[axis] = {zeros, zeros, zeros};
    }
    for (Index i = 0; i < sensor.rows * sensor.columns; ++i) {
      const double live = sensor.is_live(sensor.whole(), i) ? 1 : 0;
      // A one-bit pixel that fires in a share p of chaotic frames gets p / (1 − p) photons, and
      // keeps (1 − p)² of each covariance.
      const double gain = pixels.is_one_bit ? 1 / (1 - std::min(pixels.mean[i], 0.8)) : 1;
      weights.push_back(static_cast<float>(live * gain * gain));
      for (const std::size_t axis : {0, 1}) {
        const Index line = axis == 0 ? i % sensor.columns : i / sensor.columns;
        means[start(axis) + line] += static_cast<float>(weights.back() * pixels.mean[i]);
        profiles[axis].light[line] += live * gain * pixels.mean[i];
        profiles[axis].live[line] += live / static_cast<double>(extent(1 - axis));
      }
    }
  }

  Index extent(std::size_t axis) const { return axis == 0 ? sensor.columns : sensor.rows; }
  Index padded(std::size_t axis) const { return round_up(extent(axis), line_grain); }
  Index start(std::size_t axis) const { return axis == 0 ? 0 : padded(0); }
  Index size() const { return padded(0) + padded(1); }

  Sensor sensor;
  std::vector<float> means;
  std::vector<float> weights;
  std::array<Profile, 2> profiles;  ///< without their variances
};

/// Over the frames. Its outputs are the sums of products along x and y, padded as the lines are,
/// and for A and B the sums of the lines and of their squares.
class ProjectPass : public Pass {
 public:
  ProjectPass(std::array<Lines, 2> lines, Index frames)
      : lines_(std::move(lines)), frames_(frames) {}

  Layout layout() const override {
    Layout layout;
    layout.label = "projecting";
    layout.domain = {frames_};
    layout.cost = static_cast<double>(lines_[0].size() * lines_[1].size()) / 4;
    layout.has_device_map = true;
    for (const Shape& shape :
         {products(0), products(1), Shape{2, lines_[0].size()}, Shape{2, lines_[1].size()}}) {
      layout.outputs.push_back({Spec::array(DType::float32, shape), Combine::add});
    }
    return layout;
  }

  Shape preferred_tile(const Device& device) const override {
    return {is_host(device) ? 256 : 1024};
  }

  void footprint(const Region& frames, const Device& /*device*/,
                 Footprint& footprint) const override {
    for (const std::size_t s : {0, 1}) {
      const Sensor& sensor = lines_[s].sensor;
      footprint.reads(s, sensor.in_frames(sensor.whole(), frames.start[0], frames.size[0]));
      footprint.allocates<float>((frames.size[0] + 1) * lines_[s].size());
      footprint.allocates<float>((sensor.columns + 16) * sensor.rows);
    }
  }

  void map_host(Tile& tile) const override {
    const std::array sums{lines_on_host(tile, 0), lines_on_host(tile, 1)};
    for (const std::size_t axis : {0, 1}) {
      const Shape shape = products(axis);
      for (Index j = 0; j < shape[0]; ++j) {
        float* __restrict row = tile.output(axis).data<float>() + j * shape[1];
        for (Index t = 0; t < tile.region().size[0]; ++t) {
          const float a = sums[0].data<float>()[t * lines_[0].size() + lines_[0].start(axis) + j];
          const float* b = sums[1].data<float>() + t * lines_[1].size() + lines_[1].start(axis);
          for (Index k = 0; k < shape[1]; ++k) row[k] += a * b[k];
        }
      }
    }
  }

  void map_device(Tile& tile) const override {
    const bool gpu = wants_gpu_kernels(tile.device());
    const Index lanes = gpu ? 4 : 16;
    const Program program = tile.build(kernels::project, Defines()("WIDTH", lanes));
    const std::array sums{lines_on_device(tile, program, 0), lines_on_device(tile, program, 1)};
    for (const std::size_t axis : {0, 1}) {
      const Shape shape = products(axis);
      const auto view = [&](const Lines& lines) {
        return as_ints(
            {lines.start(axis), lines.padded(axis), lines.size(), tile.region().size[0]});
      };
      program.launch("multiply_lines", {shape[1] / lanes, shape[0] / 4},
                     gpu ? Items(16, 4) : Items(1, 4), sums[0], sums[1], tile.output(axis),
                     view(lines_[0]), view(lines_[1]));
    }
  }

 private:
  static std::array<std::int32_t, 4> as_ints(const std::array<Index, 4>& values) {
    std::array<std::int32_t, 4> ints{};
    std::copy(values.begin(), values.end(), ints.begin());
    return ints;
  }

  Shape products(std::size_t axis) const {
    return {lines_[0].padded(axis), lines_[1].padded(axis)};
  }

  Buffer lines_on_host(Tile& tile, std::size_t s) const {
    const Lines& lines = lines_[s];
    const Index columns = lines.sensor.columns;
    const Block block = tile.input(s);
    const BlockLayout layout(block, lines.sensor, lines.sensor.whole());
    const PixelReader reader(lines.sensor, lines.sensor.whole());
    Buffer sums = tile.allocate<float>(layout.frames * lines.size());
    auto* moments = tile.output(2 + s).data<float>();
    for (Index t = 0; t < layout.frames; ++t) {
      float* line = sums.data<float>() + t * lines.size();
      std::transform(lines.means.begin(), lines.means.end(), line, std::negate());
      reader.read(block, layout, t, [&](std::uint32_t pixel, unsigned value) {
        if (value == 0 || pixel == lines.weights.size()) return;
        const float light = lines.weights[pixel] * static_cast<float>(value);
        line[pixel % static_cast<std::uint32_t>(columns)] += light;
        line[lines.start(1) + pixel / static_cast<std::uint32_t>(columns)] += light;
      });
      for (Index i = 0; i < lines.size(); ++i) {
        moments[i] += line[i];
        moments[lines.size() + i] += line[i] * line[i];
      }
    }
    return sums;
  }

  Buffer lines_on_device(Tile& tile, const Program& program, std::size_t s) const {
    const Lines& lines = lines_[s];
    const Sensor& sensor = lines.sensor;
    const BlockLayout layout(tile.input(s), sensor, sensor.whole());
    std::vector<float> padded(sensor.rows * lines.padded(0));
    for (Index y = 0; y < sensor.rows; ++y) {
      std::copy_n(&lines.weights[y * sensor.columns], sensor.columns, &padded[y * lines.padded(0)]);
    }
    const Buffer weights = tile.upload(padded);
    const Buffer means = tile.upload(lines.means);
    Buffer sums = tile.allocate<float>(layout.frames * lines.size());
    const std::array<Index, 4> place{layout.frame_bytes, layout.row_bytes, layout.top_byte,
                                     layout.left};
    const auto size = as_ints({sensor.columns, sensor.rows, layout.frames, sensor.depth});
    const Items group = wants_gpu_kernels(tile.device()) ? Items(16, 4) : Items(16, 1);
    program.launch("sum_columns", {lines.padded(0) / 16, layout.frames}, group, tile.input(s),
                   weights, means, sums, place, size);
    program.launch("sum_rows", {lines.padded(1), layout.frames}, group, tile.input(s), weights,
                   means, sums, place, size);
    program.launch("sum_moments", lines.size(), 16, sums, tile.output(2 + s),
                   as_ints({0, 0, lines.size(), layout.frames}));
    return sums;
  }

  std::array<Lines, 2> lines_;
  Index frames_;
};

/// The outputs of ProjectPass, added up over its runs.
struct Totals {
  std::array<std::vector<double>, 4> sums;
  Index frames = 0;

  Projection projection(const std::array<Lines, 2>& lines, std::size_t axis) const {
    const auto count = static_cast<double>(frames);
    const auto mean = [&](std::size_t s, Index line, Index power) {
      return sums[2 + s][(power - 1) * lines[s].size() + lines[s].start(axis) + line] / count;
    };
    Projection found{lines[0].profiles[axis], lines[1].profiles[axis], {}, frames};
    for (const std::size_t s : {0, 1}) {
      for (Index i = 0; i < lines[s].extent(axis); ++i) {
        (s == 0 ? found.a : found.b).variance[i] =
            std::max(0.0, mean(s, i, 2) - std::pow(mean(s, i, 1), 2));
      }
    }
    for (Index j = 0; j < found.a.size(); ++j) {
      for (Index k = 0; k < found.b.size(); ++k) {
        found.covariance.push_back(sums[axis][j * lines[1].padded(axis) + k] / count -
                                   mean(0, j, 1) * mean(1, k, 1));
      }
    }
    return found;
  }
};

}  // namespace

std::array<Projection, 2> project(Job& job, const Recording& recording,
                                  const std::array<PixelStatistics, 2>& pixels,
                                  const Stretch& stretch) {
  constexpr Index least_frames = 32768;
  constexpr double little_noise = 0.03;
  const Index first = std::max(stretch.first, -stretch.lag);
  const Index count =
      std::min(stretch.first + stretch.count, recording.frames - stretch.lag) - first;
  std::array lines{Lines(recording.sensors[0], pixels[0]), Lines(recording.sensors[1], pixels[1])};
  Totals totals;
  std::array<Projection, 2> found;
  do {
    const Index more = std::min(std::max(least_frames, totals.frames), count - totals.frames);
    lines[0].sensor.first_frame = recording.sensors[0].first_frame + first + totals.frames;
    lines[1].sensor.first_frame =
        recording.sensors[1].first_frame + first + totals.frames + stretch.lag;
    const auto outputs =
        job.add_pass(std::make_unique<ProjectPass>(lines, more), recording.cameras);
    for (std::size_t i = 0; i < outputs.size(); ++i) {
      const std::vector<float> part = job.read<float>(outputs[i]);
      totals.sums[i].resize(part.size());
      std::transform(part.begin(), part.end(), totals.sums[i].begin(), totals.sums[i].begin(),
                     std::plus());
    }
    totals.frames += more;
    for (const std::size_t axis : {0, 1}) {
      found[axis] = totals.projection(lines, axis);
      found[axis].has_pedestal = !pixels[0].is_one_bit || !pixels[1].is_one_bit;
    }
  } while (totals.frames < count &&
           std::max(noise_share(found[0]), noise_share(found[1])) > little_noise);
  return found;
}

}  // namespace plenor::cpi
