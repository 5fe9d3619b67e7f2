#include "acquisition/frames.hpp"

#include <cstring>

namespace plenor::cpi {
namespace {

using namespace plugin;

DType counted_type(DType frames) { return depth_of(frames) < 16 ? frames : DType::uint16; }

/// It has the frames as an input once for each range, so that nothing between them is read.
class JoinPass : public Pass {
 public:
  JoinPass(const Value& frames, std::vector<FrameRange> ranges, DType dtype)
      : origin_(frames.origin()),
        spec_(Spec::array(dtype, frames.shape(), "TYX")),
        ranges_(std::move(ranges)) {
    spec_.shape[0] = 0;
    for (const FrameRange& range : ranges_) spec_.shape[0] += range.count;
  }

  Layout layout() const override {
    Layout layout;
    layout.label = "selecting frames";
    layout.domain = spec_.shape;
    layout.grain = {1, 1, spec_.dtype == DType::bit ? 8 : 1};
    layout.pullable = true;
    layout.cost = 0;  // Only the regions are ever pulled, however large the frames are.
    layout.outputs = {{spec_}};
    return layout;
  }

  void footprint(const Region& tile, const Device& /*device*/,
                 Footprint& footprint) const override {
    Index start = 0;
    for (std::size_t i = 0; i < ranges_.size(); start += ranges_[i++].count) {
      const auto place = [&](Index frame) {
        return ranges_[i].first + std::clamp<Index>(frame - start, 0, ranges_[i].count);
      };
      footprint.reads(i, tile.with(0, place(tile.start[0]), place(tile.end(0))));
    }
  }

  void map_host(Tile& tile) const override {
    auto* target = tile.output().data<std::uint8_t>();
    for (std::size_t i = 0; i < ranges_.size(); ++i) {
      const Block part = tile.input(i);
      if (part.region.empty()) continue;
      if (part.dtype == spec_.dtype) {
        std::memcpy(target, part.data<std::uint8_t>(), part.bytes());
      } else if (spec_.dtype == DType::bit) {
        to_bits(part, target);
      } else {
        to_uint16(part, reinterpret_cast<std::uint16_t*>(target));
      }
      target += byte_size(spec_.dtype, part.region.size);
    }
  }

 private:
  void to_bits(const Block& part, std::uint8_t* target) const {
    const Shape& size = part.region.size;
    std::fill_n(target, byte_size(DType::bit, size), 0);
    visit_dtype(part.dtype, [&](auto zero) {
      const auto* values = part.data<decltype(zero)>();
      for (Index row = 0; row < size[0] * size[1]; ++row, target += divide_up(size[2], 8)) {
        for (Index x = 0, end = size[2]; x < end; ++x, ++values) {
          target[x / 8] |= static_cast<std::uint8_t>((*values != 0 ? 1U : 0U) << x % 8);
          if (*values == 0 || *values == 1) continue;
          fail(origin_, ": --linearise is for one-bit frames, but frame ",
               part.region.start[0] + row / size[1], " has ", static_cast<double>(*values));
        }
      }
    });
  }

  void to_uint16(const Block& part, std::uint16_t* target) const {
    visit_dtype(part.dtype, [&](auto zero) {
      const auto* values = part.data<decltype(zero)>();
      for (Index i = 0, count = part.region.volume(); i < count; ++i) {
        const auto value = static_cast<double>(values[i]);
        target[i] = value >= 0 && value <= 65535 ? static_cast<std::uint16_t>(value) : 0;
        if (target[i] == value) continue;
        fail(origin_, ": frames must hold whole numbers from 0 to 65535, but frame ",
             part.region.start[0] + i / (count / part.region.size[0]), " has ", value);
      }
    });
  }

  std::string origin_;
  Spec spec_;
  std::vector<FrameRange> ranges_;
};

}  // namespace

void check_frames(const Value& frames) {
  if (frames.shape().rank() != 3) {
    fail(frames.origin(), ": frames have the axes (time, rows, columns), but this is a ",
         frames.spec());
  }
  if (const std::string& axes = frames.spec().axes; axes.find('T', 1) != std::string::npos) {
    fail(frames.origin(), ": frames have the axes (time, rows, columns), but these have ", axes);
  }
  if (frames.shape().volume() == 0) fail(frames.origin(), ": there are no frames, or no pixels");
}

Value joined_frames(Job& job, const Value& frames, std::vector<FrameRange> ranges, bool as_bits) {
  const DType dtype = as_bits ? DType::bit : counted_type(frames.dtype());
  if (ranges.size() < 2) {
    if (dtype == frames.dtype()) return frames;
    ranges = {{0, frames.shape()[0]}};
  }
  return job.add<JoinPass>(std::vector(ranges.size(), frames), frames, ranges, dtype);
}

}  // namespace plenor::cpi
