#include "halves.hpp"

namespace plenor::stereo {
namespace {

template <class Pixel>
PLENOR_ALSO_FOR_AVX2 void halve(const Pixel* pixels, const Window& block, Pixel* __restrict means) {
  const Index width = block.columns;
  for (Index frame = 0; frame < block.frames; ++frame) {
    for (Index y = 0; y < block.rows; y += 2) {
      const Pixel* upper = pixels + (frame * block.rows + y) * width;
      const Pixel* lower = upper + (y + 1 < block.rows ? width : 0);
      for (Index x = 0; x < width / 2; ++x) {
        means[x] = (upper[2 * x] + upper[2 * x + 1] + lower[2 * x] + lower[2 * x + 1] + 2) >> 2;
      }
      means += width / 2;
      if (width % 2 != 0) *means++ = (upper[width - 1] + lower[width - 1] + 1) >> 1;
    }
  }
}

class HalvePass : public plugin::Pass {
 public:
  explicit HalvePass(Spec picture) : picture_(std::move(picture)) {}

  plugin::Layout layout() const override {
    const Shape shape = halved(Region::whole(picture_.shape)).size;
    return filling("halving", Spec::array(picture_.dtype, shape, picture_.axes), 0.5);
  }
  void footprint(const Region& region, const Device& /*device*/,
                 Footprint& footprint) const override {
    Region block = region;
    for (const int axis : {region.rank() - 2, region.rank() - 1}) {
      block = block.with(axis, 2 * region.start[axis], 2 * region.end(axis));
    }
    footprint.reads(0, block.clipped(picture_.shape));
  }
  void map_host(Tile& tile) const override {
    const Window block(tile.input().region, row_axis(picture_));
    if (picture_.dtype == DType::uint16) {
      halve(tile.input().data<std::uint16_t>(), block, tile.output().data<std::uint16_t>());
    } else {
      halve(tile.input().data<std::uint8_t>(), block, tile.output().data<std::uint8_t>());
    }
  }

 private:
  Spec picture_;
};

}  // namespace

Region halved(const Region& region) {
  Region half = region;
  for (const int axis : {region.rank() - 2, region.rank() - 1}) {
    half = half.with(axis, region.start[axis] / 2, divide_up(region.end(axis), 2));
  }
  return half;
}

Value halved(Job& job, const Value& picture) {
  return job.add<HalvePass>({picture}, picture.spec());
}

}  // namespace plenor::stereo
