#include "acquisition/resampling.hpp"

#include <cmath>
#include <cstring>

namespace plenor::cpi {
namespace {

using namespace plugin;

Layout pulled_frames(const char* label, DType dtype, const Shape& shape, DType input) {
  Layout layout;
  layout.label = label;
  layout.domain = shape;
  layout.grain = {1, 1, input == DType::bit ? 8 : 1};
  layout.pullable = true;
  layout.cost = 0;  // Only the regions are ever pulled, however large the frames are.
  layout.outputs = {{Spec::array(dtype, shape, "TYX")}};
  return layout;
}

void copy_bits(const std::uint8_t* from, Index first, Index count, std::uint8_t* to, Index place) {
  for (Index length = 0; count > 0; first += length, place += length, count -= length) {
    length = std::min<Index>(count, 56);
    std::uint64_t bits = 0;
    for (Index i = (first + length - 1) / 8; i >= first / 8; --i) bits = bits << 8U | from[i];
    bits = (bits >> first % 8 & ((std::uint64_t{1} << length) - 1)) << place % 8;
    for (Index i = place / 8; bits != 0; ++i, bits >>= 8U) to[i] |= static_cast<std::uint8_t>(bits);
  }
}

class RotatePass : public Pass {
 public:
  RotatePass(const Spec& frames, const Sensor& sensor, const std::vector<Index>& sources)
      : dtype_(frames.dtype), shape_(frames.shape), rows_(shape_[1]) {
    const Index columns = sensor.unbinned_columns();
    for (Index pixel = 0; pixel < static_cast<Index>(sources.size()); ++pixel) {
      if (sources[pixel] < 0) continue;
      std::vector<Run>& runs = rows_[sensor.top + pixel / columns];
      const Run one{sensor.left + pixel % columns, sensor.top + sources[pixel] / columns,
                    sensor.left + sources[pixel] % columns, 1};
      if (runs.empty() || !runs.back().goes_on_with(one))
        runs.push_back({one.x, one.from_y, one.from_x, 0});
      ++runs.back().count;
    }
    left_ = sensor.left;
    right_ = sensor.left + columns;
  }

  Layout layout() const override { return pulled_frames("rotating", dtype_, shape_, dtype_); }

  void footprint(const Region& tile, const Device& /*device*/,
                 Footprint& footprint) const override {
    Index first = shape_[1];
    Index end = 0;
    for (Index y = tile.start[1]; y < tile.end(1); ++y) {
      for (const Run& run : rows_[y]) {
        first = std::min(first, run.from_y);
        end = std::max(end, run.from_y + 1);
      }
    }
    footprint.reads(0, tile.with(1, std::min(first, end), end).with(2, left_, right_));
  }

  void map_host(Tile& tile) const override {
    const Block input = tile.input();
    const Block output = tile.output();
    const Region& region = output.region;
    tile.clear(output);
    if (input.region.empty()) return;
    const Index from_pitch = in_bytes(dtype_, input.region).size[2];
    const Index pitch = in_bytes(dtype_, region).size[2];
    const auto size = static_cast<Index>(byte_size(dtype_, {1}));
    auto* row = output.data<std::uint8_t>();
    for (Index t = 0; t < region.size[0]; ++t) {
      for (Index y = region.start[1]; y < region.end(1); ++y, row += pitch) {
        for (const Run& run : rows_[y]) {
          const Index x = std::max(run.x, region.start[2]);
          const Index count = std::min(run.x + run.count, region.end(2)) - x;
          if (count <= 0) continue;
          const auto* from =
              input.data<std::uint8_t>() +
              (t * input.region.size[1] + run.from_y - input.region.start[1]) * from_pitch;
          const Index first = run.from_x + x - run.x - input.region.start[2];
          const Index place = x - region.start[2];
          if (dtype_ == DType::bit) {
            copy_bits(from, first, count, row, place);
          } else {
            std::memcpy(row + place * size, from + first * size, count * size);
          }
        }
      }
    }
  }

 private:
  /// Pixels of a row that were neighbours before, too.
  struct Run {
    Index x;
    Index from_y;
    Index from_x;
    Index count;

    bool goes_on_with(const Run& next) const {
      return next.x == x + count && next.from_y == from_y && next.from_x == from_x + count;
    }
  };

  DType dtype_;
  Shape shape_;
  std::vector<std::vector<Run>> rows_;
  Index left_ = 0;
  Index right_ = 0;
};

class SumPass : public Pass {
 public:
  SumPass(const Spec& frames, const Sensor& sensor, Index first, Index count)
      : input_(frames.dtype),
        dtype_(sensor.stored_depth() == 8    ? DType::uint8
               : sensor.stored_depth() == 16 ? DType::uint16
                                             : DType::uint32),
        shape_{count, frames.shape[1], frames.shape[2]},
        first_(first),
        bin_(sensor.bin_t) {}

  Layout layout() const override { return pulled_frames("summing frames", dtype_, shape_, input_); }

  void footprint(const Region& tile, const Device& /*device*/,
                 Footprint& footprint) const override {
    footprint.reads(0, tile.with(0, first_ + tile.start[0] * bin_, first_ + tile.end(0) * bin_));
  }

  void map_host(Tile& tile) const override {
    tile.clear(tile.output());
    if (dtype_ == DType::uint8) return add<std::uint8_t>(tile.input(), tile.output());
    if (dtype_ == DType::uint16) return add<std::uint16_t>(tile.input(), tile.output());
    add<std::uint32_t>(tile.input(), tile.output());
  }

 private:
  template <class Sum>
  void add(const Block& input, const Block& output) const {
    if (input_ == DType::bit) return add_bits<Sum>(input, output);
    if (input_ == DType::uint8) return add_values<Sum>(input.data<std::uint8_t>(), output);
    add_values<Sum>(input.data<std::uint16_t>(), output);
  }

  template <class Sum, class Pixel>
  void add_values(const Pixel* frame, const Block& output) const {
    const Index pixels = output.region.size[1] * output.region.size[2];
    for (Index t = 0; t < output.region.size[0] * bin_; ++t, frame += pixels) {
      Sum* __restrict sums = output.data<Sum>() + t / bin_ * pixels;
      for (Index i = 0; i < pixels; ++i) sums[i] = static_cast<Sum>(sums[i] + frame[i]);
    }
  }

  template <class Sum>
  void add_bits(const Block& input, const Block& output) const {
    const Shape& size = output.region.size;
    const Index pitch = in_bytes(DType::bit, input.region).size[2];
    const Index skipped = output.region.start[2] - input.region.start[2];
    std::vector<std::uint64_t> counters(size[1] * pitch);
    const auto* frame = input.data<std::uint8_t>();
    for (Index t = 0; t < size[0]; ++t) {
      for (Index done = 0; done < bin_; done += most_in_a_byte) {
        std::fill(counters.begin(), counters.end(), 0);
        for (Index left = std::min(most_in_a_byte, bin_ - done); left > 0; --left) {
          for (std::uint64_t& counter : counters) counter += spread_bits[*frame++];
        }
        for (Index y = 0; y < size[1]; ++y) {
          // Byte k of a counter is its pixel k, on the little-endian machines that plenor runs on.
          const auto* counts =
              reinterpret_cast<const std::uint8_t*>(&counters[y * pitch]) + skipped;
          Sum* __restrict sums = output.data<Sum>() + (t * size[1] + y) * size[2];
          for (Index x = 0, end = size[2]; x < end; ++x)
            sums[x] = static_cast<Sum>(sums[x] + counts[x]);
        }
      }
    }
  }

  DType input_;
  DType dtype_;
  Shape shape_;
  Index first_;
  Index bin_;
};

}  // namespace

std::vector<Index> rotation_sources(const Sensor& sensor, double degrees) {
  const double angle = degrees * std::acos(-1.0) / 180;
  const Index rows = sensor.rows * sensor.bin;
  const Index columns = sensor.unbinned_columns();
  std::vector<Index> sources;
  for_each_position(Region::whole({rows, columns}), 2, [&](const Shape& at) {
    const double y = static_cast<double>(at[0]) - centre(rows);
    const double x = static_cast<double>(at[1]) - centre(columns);
    const Index from_x = std::lround(centre(columns) + x * std::cos(angle) + y * std::sin(angle));
    const Index from_y = std::lround(centre(rows) - x * std::sin(angle) + y * std::cos(angle));
    const Index source = from_y * columns + from_x;
    const bool exists = from_x >= 0 && from_x < columns && from_y >= 0 && from_y < rows;
    sources.push_back(exists && sensor.is_live(sensor.whole(), source) ? source : -1);
  });
  return sources;
}

Value rotated_frames(Job& job, const Value& frames, const Sensor& sensor,
                     const std::vector<Index>& sources) {
  return job.add<RotatePass>({frames}, frames.spec(), sensor, sources);
}

Value summed_frames(Job& job, const Value& frames, const Sensor& sensor, Index first, Index count) {
  return job.add<SumPass>({frames}, frames.spec(), sensor, first, count);
}

}  // namespace plenor::cpi
