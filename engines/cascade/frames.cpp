#include "frames.hpp"

#include <cmath>

namespace plenor::cascade {
namespace {

using plugin::Block;
using plugin::Layout;
using plugin::Tile;

constexpr Index max_side = Index{1} << 20;

/// Calls `visit(index, value)` for each element of the tile's region of its input.
template <class Visit>
void for_each_sample(const Tile& tile, Visit&& visit) {
  const Block input = tile.input();
  const Region region = tile.region();
  if (input.dtype != DType::bit) {
    return visit_dtype(input.dtype, [&](auto zero) {
      const auto* samples = input.data<decltype(zero)>();
      for (Index i = 0, count = region.volume(); i < count; ++i) {
        visit(i, static_cast<double>(samples[i]));
      }
    });
  }
  const Index width = region.size.back();
  const Index row_bits = round_up(input.region.size.back(), 8);
  const Index skipped = region.start.back() - input.region.start.back();
  for (Index i = 0, count = region.volume(); i < count; ++i) {
    const Index bit = i / width * row_bits + skipped + i % width;
    visit(i, input.data<std::uint8_t>()[bit / 8] >> bit % 8 & 1);
  }
}

class LargestSample : public plugin::Pass {
 public:
  explicit LargestSample(const Shape& shape) : shape_(shape) {}

  Layout layout() const override {
    Layout layout;
    layout.label = "finding white";
    layout.domain = shape_;
    layout.outputs = {{Spec::array(DType::float64, {1}), plugin::Combine::reduce}};
    return layout;
  }

  void map_host(Tile& tile) const override {
    double largest = 0;
    for_each_sample(tile, [&](Index, double value) {
      if (std::isfinite(value)) largest = std::max(largest, value);
    });
    *tile.output().data<double>() = largest;
  }

  void reduce(std::size_t /*output*/, void* total, const void* part) const override {
    double& largest = *static_cast<double*>(total);
    largest = std::max(largest, *static_cast<const double*>(part));
  }

 private:
  Shape shape_;
};

Layout placed_layout(const char* label, const Spec& output) {
  Layout layout;
  layout.label = label;
  layout.domain = output.shape;
  layout.pullable = true;
  layout.outputs = {{output}};
  return layout;
}

class EightBits : public plugin::Pass {
 public:
  EightBits(Spec spec, double white) : spec_(std::move(spec)), gain_(255 / white) {
    spec_.dtype = DType::uint8;
  }

  Layout layout() const override { return placed_layout("scaling", spec_); }

  void map_host(Tile& tile) const override {
    auto* bytes = tile.output().data<std::uint8_t>();
    for_each_sample(tile, [&](Index i, double value) {
      bytes[i] = value > 0 ? static_cast<std::uint8_t>(std::min(value * gain_ + 0.5, 255.0)) : 0;
    });
  }

 private:
  Spec spec_;
  double gain_;
};

class Outlines : public plugin::Pass {
 public:
  Outlines(const plugin::Value& image, std::vector<Detection> boxes)
      : frames_(image), input_(image.spec()), boxes_(std::move(boxes)) {}

  Layout layout() const override {
    Shape shape = frames_.stack;
    for (const int extent : {frames_.size.height, frames_.size.width, 3}) shape.push_back(extent);
    const std::string axes = input_.axes.substr(0, frames_.stack.rank()) + "YXC";
    return placed_layout("drawing", Spec::array(DType::uint8, shape, axes, input_.attributes));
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

double usual_white(plugin::Job& job, const plugin::Value& image) {
  if (image.dtype() == DType::bit) return 1;
  if (image.dtype() == DType::uint8 || image.shape().volume() == 0) return 255;
  const double largest = job.read<double>(job.add<LargestSample>({image}, image.shape())).front();
  if (traits(image.dtype()).is_float && largest < 2) return 1;
  return std::exp2(std::ilogb(std::max(largest, 255.0)) + 1) - 1;
}

}  // namespace

Frames::Frames(const plugin::Value& array) {
  const Spec& spec = array.spec();
  const bool has_channels = !spec.axes.empty() && spec.axes.back() == 'C';
  const int y = spec.shape.rank() - (has_channels ? 3 : 2);
  if (y < 0 || (has_channels && (spec.shape.back() < 1 || spec.shape.back() > 4))) {
    fail(array.origin(), " is a ", spec,
         ", but an image has rows, columns and up to 4 channels, in that order");
  }
  if (std::max(spec.shape[y], spec.shape[y + 1]) > max_side) {
    fail(array.origin(), " is beyond the limit of ", max_side, " pixels a side");
  }
  for (int axis = 0; axis < y; ++axis) stack.push_back(spec.shape[axis]);
  size = {static_cast<int>(spec.shape[y + 1]), static_cast<int>(spec.shape[y])};
  if (has_channels) channels = static_cast<int>(spec.shape.back());
}

plugin::Value to_eight_bits(plugin::Job& job, const plugin::Value& image,
                            std::optional<double> white) {
  if (!white) white = usual_white(job, image);
  if (image.dtype() == DType::uint8 && *white == 255) return image;
  return job.keep(job.add<EightBits>({image}, image.spec(), *white));
}

plugin::Value draw_boxes(plugin::Job& job, const plugin::Value& image,
                         std::vector<Detection> boxes) {
  return job.add<Outlines>({image}, image, std::move(boxes));
}

}  // namespace plenor::cascade
