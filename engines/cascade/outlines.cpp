#include "outlines.hpp"

#include "frames.hpp"

namespace plenor::cascade {
namespace {

using plugin::Layout;
using plugin::Tile;

class Outlines : public plugin::Pass {
 public:
  Outlines(const plugin::Value& image, std::vector<Detection> boxes)
      : frames_(image), input_(image.spec()), boxes_(std::move(boxes)) {}

  Layout layout() const override {
    Shape shape = frames_.stack;
    for (const int extent : {frames_.size.height, frames_.size.width, 3}) shape.push_back(extent);
    const std::string axes = input_.axes.substr(0, frames_.stack.rank()) + "YXC";
    return pulled_layout("drawing", Spec::array(DType::uint8, shape, axes, input_.attributes));
  }

  void footprint(const Region& region, const plugin::Device& /*device*/,
                 plugin::Footprint& footprint) const override {
    Region read = Region::whole(input_.shape);
    for (int axis = 0; axis < region.rank() - 1; ++axis) {
      read = read.with(axis, region.start[axis], region.end(axis));
    }
    footprint.reads(0, read);
  }

  void map_host(Tile& tile) const override {
    const Region region = tile.region();
    const int y = frames_.stack.rank();
    const Region plane{{region.start[y], region.start[y + 1], region.start[y + 2]},
                       {region.size[y], region.size[y + 1], region.size[y + 2]}};
    const auto* from = tile.input().data<std::uint8_t>();
    auto* to = tile.output().data<std::uint8_t>();
    for_each_position(region, y, [&](const Shape& position) {
      std::uint8_t* picture = to;
      for (Index pixel = 0; pixel < plane.size[0] * plane.size[1]; ++pixel) {
        for (Index c = plane.start[2]; c < plane.end(2); ++c)
          *to++ = from[frames_.channels < 3 ? 0 : c];
        from += frames_.channels;
      }
      const auto [first, last] = std::equal_range(
          boxes_.begin(), boxes_.end(), Detection{frames_.number(position), {}, 0},
          [](const Detection& a, const Detection& b) { return a.frame < b.frame; });
      for (auto found = first; found != last; ++found) outline(found->box, plane, picture);
    });
  }

 private:
  void outline(const Box& box, const Region& plane, std::uint8_t* picture) const {
    constexpr std::array<std::uint8_t, 3> green{0, 255, 0};
    const Index line = std::max(2, std::min(frames_.size.width, frames_.size.height) / 300);
    const Region whole{{box.y, box.x, 0}, {box.height, box.width, 3}};
    const Shape strides = plane.size.strides();
    for (const int axis : {0, 1}) {
      for (const Index first : {whole.start[axis], whole.end(axis) - line}) {
        const Region edge = whole.with(axis, first, first + line).intersection(plane);
        for_each_position(edge, 3, [&](const Shape& at) {
          Index offset = 0;
          for (int i = 0; i < 3; ++i) offset += (at[i] - plane.start[i]) * strides[i];
          picture[offset] = green[at[2]];
        });
      }
    }
  }

  Frames frames_;
  Spec input_;
  std::vector<Detection> boxes_;
};

}  // namespace

plugin::Value draw_boxes(plugin::Job& job, const plugin::Value& image,
                         std::vector<Detection> boxes) {
  return job.add<Outlines>({image}, image, std::move(boxes));
}

}  // namespace plenor::cascade
