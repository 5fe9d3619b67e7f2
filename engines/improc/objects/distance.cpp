// The exact Euclidean distance transform, one axis at a time, after Maurer and Felzenszwalb.
// Distances are squared on the way, and count in pixels of x.
#include "kernels.hpp"
#include "objects/objects.hpp"
#include "operations.hpp"
#include "plenor/plugin/point.hpp"
#include "shared_work.hpp"

namespace plenor::improc {
namespace {

using namespace plugin;

constexpr float far = std::numeric_limits<float>::infinity();

/// A pass whose tiles span one axis.
class AlongAxis : public Pass {
 public:
  AlongAxis(const Spec& input, int axis)
      : layout_(layout_over("measuring distances", input.shape, {input.dtype})), axis_(axis) {
    layout_.grain = Shape::filled(input.shape.rank(), 1);
    layout_.grain[axis] = input.shape[axis];
    layout_.outputs = {{derived(input, DType::float32)}};
  }
  Layout layout() const override { return layout_; }

 protected:
  Runs lines_of(const Region& region) const { return Runs::along(region.size, axis_, axis_ + 1); }

  Layout layout_;

 private:
  int axis_;
};

/// From the mask, the distance within each row.
class AlongRows final : public AlongAxis {
 public:
  AlongRows(const Spec& mask, int x) : AlongAxis(mask, x) {
    layout_.pullable = true;
    layout_.cost = 2;
  }

  void map_host(Tile& tile) const override {
    const Runs rows = lines_of(tile.region());
    visit_dtype(tile.input().dtype, [&](auto zero) {
      for (Index row = 0; row < rows.count(); ++row) {
        measure(tile.input().data<decltype(zero)>() + rows.start(row),
                tile.output().data<float>() + rows.start(row), rows.length, rows.inner);
      }
    });
  }

  void map_device(Tile& tile) const override {
    const Runs rows = lines_of(tile.region());
    const SharedWork work(tile, kernels::distance, Defines()("T", tile.input().dtype));
    work.launch("along_rows", rows.count(), work.group_size("along_rows", 64), tile.input(),
                tile.output(), rows.count(), rows.length, rows.inner);
  }

 private:
  template <class T>
  static void measure(const T* mask, float* out, Index length, Index step) {
    for (Index x = 0; x < length; ++x) {
      const Index before = x - 1;
      Index end = x;
      while (end < length && mask[end * step] != 0 && !std::isnan(mask[end * step])) ++end;
      for (; x < end; ++x) {
        const float gap = std::min(before >= 0 ? static_cast<float>(x - before) : far,
                                   end < length ? static_cast<float>(end - x) : far);
        out[x * step] = gap * gap;
      }
      if (x < length) out[x * step] = 0;
    }
  }
};

/// Takes in one more axis, along which a step counts `weight` times a squared step along x.
class AlongLines final : public AlongAxis {
 public:
  AlongLines(const Spec& squares, int axis, double weight, bool halfway)
      : AlongAxis(squares, axis), weight_(static_cast<float>(weight)), halfway_(halfway) {
    layout_.cost = 10;
  }

  void footprint(const Region& region, const Device& device, Footprint& footprint) const override {
    const Runs lines = lines_of(region);
    const Index stacks = is_host(device) ? 1 : items_for(lines, wants_gpu_kernels(device));
    footprint.scratch<std::int32_t>("stacks", stacks * lines.length);
  }

  void map_host(Tile& tile) const override {
    const Runs lines = lines_of(tile.region());
    const Buffer stack = tile.scratch("stacks");
    const Index step = lines.inner;
    const float* in = tile.input().data<float>();
    auto* out = tile.output().data<float>();
    for (Index row = 0; row < lines.outer * lines.length; ++row) {
      const Index k = row % lines.length;
      for (Index i = row * step; i < (row + 1) * step; ++i) {
        if (in[i] == 0) out[i] = 0;
        if (in[i] == 0 || (k > 0 && in[i - step] != 0)) continue;
        // Nothing beyond the zeros at the ends of a stretch can be nearer than they are.
        const Index first = k > 0 ? i - step : i;
        Index count = k > 0 ? 2 : 1;
        for (Index end = k + 1; end < lines.length && in[first + (count - 1) * step] != 0; ++end) {
          ++count;
        }
        envelope(in + first, out + first, step, static_cast<int>(count),
                 stack.data<std::int32_t>());
      }
    }
  }

  void map_device(Tile& tile) const override {
    const Runs lines = lines_of(tile.region());
    const SharedWork work(tile, kernels::distance, Defines()("STRIP", strip));
    const Buffer stacks = tile.scratch("stacks");
    work.launch("along_lines", items_for(lines, work.gpu()), work.group_size("along_lines", 64),
                tile.input(), tile.output(), stacks, lines.outer, static_cast<int>(lines.length),
                lines.inner, weight_, int{halfway_});
  }

 private:
  static constexpr Index strip = 256;

  static Index items_for(const Runs& lines, bool gpu) {
    return lines.outer * divide_up(lines.inner, gpu ? 1 : strip);
  }

  /// The lower envelope of the parabolas that stand on `count` pixels. `stack` holds those in it.
  void envelope(const float* in, float* out, Index step, int count, std::int32_t* stack) const {
    const float weight = weight_;
    int top = -1;
    for (int q = 0; q < count; ++q) {
      const float height = in[q * step];
      if (height == far) continue;
      for (; top >= 1; --top) {
        const int u = stack[top - 1];
        const int v = stack[top];
        const auto a = static_cast<float>(v - u);
        const auto b = static_cast<float>(q - v);
        const float middle = in[v * step];
        if (b * (middle - in[u * step]) + a * (middle - height) <= weight * (a * b * (a + b)))
          break;
      }
      stack[++top] = q;
    }
    int place = 0;
    const auto lowest = [&](int i, float beyond) {
      const auto parabola = [&](int apex) {
        const float gap = static_cast<float>(i - apex) + beyond;
        return in[apex * step] + weight * (gap * gap);
      };
      float least = top < 0 ? far : parabola(stack[place]);
      while (place < top && parabola(stack[place + 1]) <= least) least = parabola(stack[++place]);
      return least;
    };
    float before = 0;
    for (int i = 0; i < count; ++i) {
      const float least = lowest(i, 0);
      const bool goes_on =
          halfway_ && i + 1 < count && in[i * step] != 0 && in[(i + 1) * step] != 0;
      const float after = goes_on ? lowest(i, 0.5F) : 0;
      out[i * step] = std::max({least, std::exchange(before, after), after});
    }
  }

  float weight_;
  bool halfway_;
};

void plan_distance(Job& job) {
  const Value mask = image_input(job, "mask");
  const int z = depth_axis(job, mask);
  const Xyz spacing = spacing_of(job, mask, z);
  const PointStep root{"exact_sqrt(square) * pixel",
                       on_host([](auto square, auto pixel) { return std::sqrt(square) * pixel; }),
                       Attributes::group({{"pixel", spacing[0]}})};
  job.set_output("distance",
                 add_point(job, root, {{"square", squared_distance(job, mask, z, spacing)}}));
}

}  // namespace

Parameter spacing_parameter() {
  return Parameter::of(Parameter::Type::reals, "spacing",
                       "x,y or x,y,z: the size of a pixel, in place of the file's own")
      .above(0)
      .optional();
}

Xyz spacing_of(const Job& job, const Value& image, int z) {
  const std::size_t axes = z < 0 ? 2 : 3;
  Xyz spacing{1, 1, 1};
  if (job.parameters().has("spacing")) {
    const std::vector<double> given = job.parameter("spacing").numbers();
    if (given.size() < axes || given.size() > 3) {
      refuse("--spacing takes ", z < 0 ? "x,y" : "x,y,z", ", not ", job.parameter("spacing"));
    }
    std::copy_n(given.begin(), axes, spacing.begin());
  } else if (const Attributes& size = image.spec().attributes["pixel_size"]; size.has("x")) {
    for (std::size_t i = 0; i < axes; ++i) {
      const char* name = std::array{"x", "y", "z"}[i];
      if (!size.has(name) && size.has("unit")) {
        refuse(image.origin(), " has a pixel size along x, but none along ", name,
               "; give all of them with --spacing");
      }
      spacing[i] = std::abs(size[size.has(name) ? name : "x"].real());
    }
  }
  const auto [least, most] = std::minmax_element(spacing.begin(), spacing.begin() + axes);
  if (!(*least > 0 && *most / *least <= 1e6)) {
    refuse("the sides of a pixel of ", image.origin(), " run from ", *least, " to ", *most,
           "; give others with --spacing");
  }
  return spacing;
}

Value squared_distance(Job& job, const Value& mask, int z, const Xyz& spacing,
                       bool between_planes) {
  const int y = row_axis(mask);
  constexpr Index longest = Index{1} << 30;
  if (std::max(mask.shape()[y], mask.spec().extent('Z')) > longest) {
    fail(mask.origin(), " has over ", longest, " rows or planes");
  }
  Value squares = job.add<AlongRows>({mask}, mask.spec(), y + 1);
  // A large plane is cut into columns next, each of which would need all the rows again.
  constexpr Index small_plane = Index{1} << 19;
  if (mask.shape()[y] * mask.shape()[y + 1] > small_plane) squares = job.keep(squares);
  for (const auto& [axis, size] : {std::pair(y, spacing[1]), std::pair(z, spacing[2])}) {
    if (axis < 0) continue;
    squares = job.add<AlongLines>({squares}, squares.spec(), axis, std::pow(size / spacing[0], 2),
                                  between_planes && axis == z);
  }
  return squares;
}

Operation distance() {
  OperationDescriptor about;
  about.name = "improc.distance";
  about.summary = "Gives each pixel its exact Euclidean distance to the background";
  about.details =
      "The background is 0 or NaN, and does not include what lies beyond the edge; without any, "
      "the "
      "distance is infinite. It is in the unit of the pixel size, if there is one.";
  about.inputs = {{"mask", "Objects are not 0"}};
  about.outputs = {{"distance", "float32"}};
  about.parameters = {spacing_parameter(), volume_flag("Measure across planes too")};
  about.example = {"mask.tif --3d -o distance.tif", {Spec::array(DType::uint8, {37, 53})}};
  about.agreement = {Agreement::Rule::relative, 1e-6};
  about.trials = {{"a volume",
                   {Spec::array(DType::uint8, {9, 14, 37})},
                   Attributes::group({{"3d", true}, {"spacing", "1,1,2.5"}}),
                   0.95}};
  return {about, plan_distance};
}

}  // namespace plenor::improc
