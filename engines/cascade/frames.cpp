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

class EightBits : public plugin::Pass {
 public:
  EightBits(Spec spec, double white) : spec_(std::move(spec)), gain_(255 / white) {
    spec_.dtype = DType::uint8;
  }

  Layout layout() const override { return pulled_layout("scaling", spec_); }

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

Layout pulled_layout(const char* label, const Spec& output) {
  Layout layout;
  layout.label = label;
  layout.domain = output.shape;
  layout.pullable = true;
  layout.outputs = {{output}};
  return layout;
}

plugin::Value to_eight_bits(plugin::Job& job, const plugin::Value& image,
                            std::optional<double> white) {
  if (!white) white = usual_white(job, image);
  if (image.dtype() == DType::uint8 && *white == 255) return image;
  return job.keep(job.add<EightBits>({image}, image.spec(), *white));
}

}  // namespace plenor::cascade
