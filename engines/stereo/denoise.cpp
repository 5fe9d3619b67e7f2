#include "denoise.hpp"

namespace plenor::stereo {
namespace {

/// Below a deviation of 4.5 levels, the blur would cost more at edges than it gains.
bool is_noisy(const Exposures& frame) { return frame[0].noise + frame[1].noise > 9 * 16; }

class BlurPass : public plugin::Pass {
 public:
  BlurPass(Spec picture, std::vector<Exposures> exposures)
      : picture_(std::move(picture)), exposures_(std::move(exposures)) {}

  plugin::Layout layout() const override { return filling("reducing noise", picture_, 2); }
  void footprint(const Region& region, const Device& /*device*/,
                 Footprint& footprint) const override {
    footprint.reads(0, with_halo(region, picture_, 1, 1));
  }
  void map_host(Tile& tile) const override {
    picture_.dtype == DType::uint16 ? blur<std::uint16_t>(tile) : blur<std::uint8_t>(tile);
  }

 private:
  /// By 3, 10 and 3 sixteenths in each direction. Pixels repeat beyond the picture.
  template <class Pixel>
  PLENOR_ALSO_FOR_AVX2 void blur(Tile& tile) const {
    const Window part(tile.region(), row_axis(picture_));
    const Window block(tile.input().region, row_axis(picture_));
    const std::vector<Index> frames = frame_numbers(tile.region(), picture_);
    std::vector<std::int32_t> padded(block.columns + 2);
    std::int32_t* sums = padded.data() + 1;
    const Index width = block.columns;
    for (Index row = 0; row < part.frames * part.rows; ++row) {
      const Index frame = row / part.rows;
      const Index y = part.top + row % part.rows;
      const int side = is_noisy(exposures_[frames[frame]]) ? 3 : 0;
      const int middle = 16 - 2 * side;
      const Pixel* own = tile.input().data<Pixel>() + block.at(frame, y, block.left);
      const Pixel* above = y > block.top ? own - width : own;
      const Pixel* below = y + 1 < block.top + block.rows ? own + width : own;
      for (Index x = 0; x < width; ++x) sums[x] = side * (above[x] + below[x]) + middle * own[x];
      sums[-1] = sums[0];
      sums[width] = sums[width - 1];
      const std::int32_t* from = sums + (part.left - block.left);
      Pixel* __restrict to = tile.output().data<Pixel>() + row * part.columns;
      for (Index x = 0, count = part.columns; x < count; ++x) {
        to[x] =
            static_cast<Pixel>((side * (from[x - 1] + from[x + 1]) + middle * from[x] + 128) >> 8);
      }
    }
  }

  Spec picture_;
  std::vector<Exposures> exposures_;
};

}  // namespace

Pair denoised(Job& job, const Pair& gray, const std::vector<Exposures>& exposures) {
  if (std::none_of(exposures.begin(), exposures.end(), is_noisy)) return gray;
  const auto blurred = [&](const Value& view) {
    return job.keep(job.add<BlurPass>({view}, view.spec(), exposures));
  };
  return {blurred(gray.left), blurred(gray.right)};
}

}  // namespace plenor::stereo
