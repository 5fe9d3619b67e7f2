#include "paint.hpp"

#include "coverage.hpp"

namespace plenor::triangles {
namespace {

using plugin::Layout;
using plugin::Tile;

/// The product of two fractions of 255, rounded.
int times(int a, int b) {
  const int product = a * b + 128;
  return (product + (product >> 8)) >> 8;
}

/// A region of an RGB picture. It rounds where Cairo does, after every triangle, so that the
/// picture and its error are those of the SVG.
class Canvas {
 public:
  Canvas(const Box& box, Rgb background)
      : box_(box), pixels_((box.bottom - box.top) * (box.right - box.left), background) {}

  /// Calls `changed(element, before, after)` for each channel of each pixel that the triangle
  /// touches.
  template <class Changed>
  void paint(const Triangle& triangle, Changed&& changed) {
    std::array<int, 3> ink{};
    for (int c = 0; c < 3; ++c) ink[c] = (triangle.colour[c] * triangle.alpha * 257 + 127) / 65280;
    for_each_run(triangle.points, box_, [&](Index y, Index begin, Index end, double share) {
      const auto mask = static_cast<int>(std::lrint(share * 255));
      const int clear = 255 - times(triangle.alpha, mask);
      const std::array added{times(ink[0], mask), times(ink[1], mask), times(ink[2], mask)};
      const Index row = (y - box_.top) * (box_.right - box_.left) - box_.left;
      Rgb* const pixels = pixels_.data();
      for (Index pixel = row + begin; pixel < row + end; ++pixel) {
        for (int c = 0; c < 3; ++c) {
          const int before = pixels[pixel][c];
          const int after = added[c] + times(before, clear);
          pixels[pixel][c] = static_cast<std::uint8_t>(after);
          changed(3 * pixel + c, before, after);
        }
      }
    });
  }

  const std::vector<Rgb>& pixels() const { return pixels_; }

 private:
  Box box_;
  std::vector<Rgb> pixels_;
};

/// Of a region whose last axes are Y, X and C.
Box box_of(const Region& region) {
  const int y = region.rank() - 3;
  return {region.start[y + 1], region.start[y], region.end(y + 1), region.end(y)};
}

/// Triangles overlap about ten deep.
constexpr double painting_cost = 30;

class Paint : public plugin::Pass {
 public:
  Paint(Drawing drawing, std::vector<Index> counts, Spec spec)
      : drawing_(std::move(drawing)), counts_(std::move(counts)), spec_(std::move(spec)) {}

  Layout layout() const override {
    Layout layout;
    layout.label = "painting";
    layout.domain = spec_.shape;
    layout.pullable = true;
    layout.cost = painting_cost;
    layout.outputs = {{spec_}};
    return layout;
  }

  void footprint(const Region& region, const plugin::Device& /*device*/,
                 plugin::Footprint& footprint) const override {
    footprint.allocates<Rgb>(region.size[region.rank() - 3] * region.size[region.rank() - 2]);
  }

  void map_host(Tile& tile) const override {
    const Region region = tile.region();
    const bool animated = region.rank() == 4;
    Canvas canvas(box_of(region), drawing_.background);
    auto* out = tile.output().data<std::uint8_t>();
    Index painted = 0;
    for (Index t = animated ? region.start[0] : 0; t < (animated ? region.end(0) : 1); ++t) {
      for (; painted < counts_[t]; ++painted) {
        canvas.paint(drawing_.triangles[painted], [](Index, int, int) {});
      }
      for (const Rgb& pixel : canvas.pixels()) {
        for (Index c = 0; c < region.size.back(); ++c) *out++ = pixel[region.start.back() + c];
      }
    }
  }

 private:
  Drawing drawing_;
  std::vector<Index> counts_;
  Spec spec_;
};

class Errors : public plugin::Pass {
 public:
  explicit Errors(Drawing drawing) : drawing_(std::move(drawing)) {}

  Layout layout() const override {
    Layout layout;
    layout.label = "measuring";
    layout.domain = {drawing_.height, drawing_.width, 3};
    layout.grain = {1, 1, 3};
    layout.cost = painting_cost;
    const auto count = static_cast<Index>(drawing_.triangles.size());
    // The sums are whole numbers, so they are exact in any order.
    layout.outputs = {{Spec::array(DType::float64, {count + 1}), plugin::Combine::add}};
    return layout;
  }

  void footprint(const Region& region, const plugin::Device& /*device*/,
                 plugin::Footprint& footprint) const override {
    footprint.allocates<std::uint8_t>(region.volume());
  }

  void map_host(Tile& tile) const override {
    const auto* target = tile.input().data<std::uint8_t>();
    auto* errors = tile.output().data<double>();
    std::int64_t error = 0;
    for (Index i = 0, count = tile.region().volume(); i < count; i += 3) {
      for (int c = 0; c < 3; ++c) {
        const int lack = target[i + c] - drawing_.background[c];
        error += lack * lack;
      }
    }
    *errors++ += static_cast<double>(error);
    Canvas canvas(box_of(tile.region()), drawing_.background);
    for (const Triangle& triangle : drawing_.triangles) {
      canvas.paint(triangle, [&](Index element, int before, int after) {
        error += (after - before) * (after + before - 2 * target[element]);
      });
      *errors++ += static_cast<double>(error);
    }
  }

 private:
  Drawing drawing_;
};

}  // namespace

Drawing resized(Drawing drawing, Index width, Index height) {
  const std::array scale{static_cast<double>(width) / static_cast<double>(drawing.width),
                         static_cast<double>(height) / static_cast<double>(drawing.height)};
  for (Triangle& triangle : drawing.triangles) {
    for (int i = 0; i < 6; ++i) {
      // Adding zero turns a negative zero into a plain one.
      triangle.points[i] = std::round(triangle.points[i] * scale[i % 2] * 100) / 100 + 0.0;
    }
  }
  drawing.width = width;
  drawing.height = height;
  return drawing;
}

plugin::Value paint(plugin::Job& job, Drawing drawing, Attributes attributes) {
  const Spec spec =
      Spec::array(DType::uint8, {drawing.height, drawing.width, 3}, "YXC", std::move(attributes));
  const std::vector<Index> all{static_cast<Index>(drawing.triangles.size())};
  return job.add<Paint>({}, std::move(drawing), all, spec);
}

plugin::Value paint_frames(plugin::Job& job, Drawing drawing, std::vector<Index> counts) {
  const Shape shape{static_cast<Index>(counts.size()), drawing.height, drawing.width, 3};
  const Spec spec = Spec::array(DType::uint8, shape, "TYXC",
                                Attributes::group({{"preview", true}, {"triangles", counts}}));
  return job.add<Paint>({}, std::move(drawing), std::move(counts), spec);
}

plugin::Value errors_of(plugin::Job& job, Drawing drawing, const plugin::Value& target) {
  return job.add<Errors>({target}, std::move(drawing));
}

}  // namespace plenor::triangles
