// stereo.rectify: each pixel of a view is traced back through its lens, and sampled there.
#include <cmath>

#include "calibration.hpp"
#include "kernels.hpp"
#include "operations.hpp"
#include "plenor/math/interpolation.hpp"

namespace plenor::stereo {
namespace {

/// Positions are in these parts of a pixel, as in OpenCV's remap.
constexpr int fraction_bits = 5;
constexpr std::int32_t whole_pixel = 1 << fraction_bits;
using Position = std::array<std::int32_t, 2>;

/// Where each pixel of a view lies in its camera's picture. This takes doubles, or positions would
/// round differently from device to device; so the host does it, once for all frames.
class Tracer {
 public:
  explicit Tracer(const View& view) : lens_(view.lens) {
    const Matrix3 camera = view.projection * Matrix<double, 4, 3>::identity();
    const std::optional<Matrix3> back = inverse(camera * view.rotation);
    if (!back) fail("the calibration's projection matrix is singular");
    to_ray_ = *back;
  }

  Position operator()(Index x, Index y) const {
    constexpr float far = 1 << 30;
    const Vector3 ray = to_ray_ * Vector3{{static_cast<double>(x), static_cast<double>(y), 1}};
    const Vector2 pixel = lens_.to_pixel(Vector2{{ray[0], ray[1]}} * (1 / ray[2]));
    const auto fixed = [&](double place) {
      const float scaled = static_cast<float>(place) * whole_pixel;
      return static_cast<std::int32_t>(
          std::rint(ray[2] > 0 && std::abs(scaled) < far ? scaled : -far));
    };
    return {fixed(pixel[0]), fixed(pixel[1])};
  }

 private:
  Lens lens_;
  Matrix3 to_ray_{};
};

Value position_map(Job& job, const Tracer& tracer, const Window& size) {
  const auto trace = [tracer](Tile& tile, const Window& part) {
    auto* positions = tile.output().data<Position>();
    for (Index y = part.top; y < part.top + part.rows; ++y) {
      for (Index x = part.left; x < part.left + part.columns; ++x) *positions++ = tracer(x, y);
    }
  };
  PixelPass::Steps steps{"tracing", Spec::array(DType::int32, {size.rows, size.columns, 2}, "YXC"),
                         trace};
  steps.cost = 20;
  const Value map = PixelPass::add(job, {}, steps);
  return size.frames > 1 ? job.keep(map) : map;
}

class RemapPass : public plugin::Pass {
 public:
  RemapPass(Spec picture, Spec view, const Tracer& tracer)
      : picture_(std::move(picture)), spec_(std::move(view)), tracer_(tracer) {
    spec_.attributes.erase("pixel_size");
  }

  plugin::Layout layout() const override {
    plugin::Layout layout = filling("rectifying", spec_, 20);
    layout.pullable = true;
    layout.has_device_map = spec_.dtype == DType::uint8 || spec_.dtype == DType::uint16 ||
                            spec_.dtype == DType::float32;
    return layout;
  }

  /// A lens is smooth, so a grid of positions and a margin of one step bound them all.
  void footprint(const Region& region, const Device& /*device*/,
                 Footprint& footprint) const override {
    constexpr Index step = 16;
    const int y_axis = row_axis(spec_);
    const Window part(region, y_axis);
    const Window whole(picture_);
    std::array<Index, 2> least{whole.columns - 1, whole.rows - 1};
    std::array<Index, 2> most{0, 0};
    for (Index row = 0; row < part.rows + step - 1; row += step) {
      for (Index column = 0; column < part.columns + step - 1; column += step) {
        const Position position = tracer_(part.left + std::min(column, part.columns - 1),
                                          part.top + std::min(row, part.rows - 1));
        for (std::size_t axis = 0; axis < 2; ++axis) {
          least[axis] = std::min<Index>(least[axis], position[axis] >> fraction_bits);
          most[axis] = std::max<Index>(most[axis], position[axis] >> fraction_bits);
        }
      }
    }
    const Region bounds =
        region.with(y_axis, least[1], most[1] + 1).with(y_axis + 1, least[0], most[0] + 1);
    footprint.reads(0, with_halo(bounds, picture_, step, step));
    footprint.reads(1, {{part.top, part.left, 0}, {part.rows, part.columns, 2}});
  }

  void map_host(Tile& tile) const override {
    visit_dtype(spec_.dtype, [&](auto zero) { resample<decltype(zero)>(tile); });
  }

  void map_device(Tile& tile) const override {
    const Window part(tile.region(), row_axis(spec_));
    const Window block(tile.input().region, row_axis(spec_));
    const bool is_float = traits(spec_.dtype).is_float;
    const auto types = plugin::Defines()("PIXEL", spec_.dtype)("IS_FLOAT", is_float)(
        "SUM", is_float ? DType::float32 : DType::uint32);
    tile.build(kernels::remap, types)
        .launch("remap", {part.columns, part.rows, part.frames}, {64, 2}, tile.input(0),
                block.as_int4(), tile.input(1), tile.output(), part.as_int4(),
                static_cast<std::int32_t>(part.channels));
  }

 private:
  /// Bilinear, with zero outside the picture.
  template <class T>
  void resample(Tile& tile) const {
    const Window part(tile.region(), row_axis(spec_));
    const Window block(tile.input().region, row_axis(spec_));
    const auto* source = tile.input(0).data<T>();
    const auto* positions = tile.input(1).data<Position>();
    auto* output = tile.output().data<T>();
    for (Index i = 0; i < part.pixels(); ++i) {
      const Position position = positions[i % part.area()];
      std::array<double, 4> sums{};
      for (int corner = 0; corner < 4; ++corner) {
        const Index x = (position[0] >> fraction_bits) + corner % 2;
        const Index y = (position[1] >> fraction_bits) + corner / 2;
        const auto weight =
            static_cast<double>((whole_pixel - std::abs(x * whole_pixel - position[0])) *
                                (whole_pixel - std::abs(y * whole_pixel - position[1])));
        if (weight == 0 || !block.contains(y, x)) continue;
        const T* pixel = source + block.at(i / part.area(), y, x) * part.channels;
        for (Index c = 0; c < part.channels; ++c) sums[c] += weight * static_cast<double>(pixel[c]);
      }
      for (Index c = 0; c < part.channels; ++c) {
        const double value = sums[c] / (whole_pixel * whole_pixel);
        *output++ = saturate<T>(std::is_integral_v<T> ? std::floor(value + 0.5) : value);
      }
    }
  }

  Spec picture_, spec_;
  Tracer tracer_;
};

void plan_rectify(Job& job) {
  Pair pair = read_pair(job);
  const std::optional<Calibration> calibration = Calibration::read(job, pair.left, false);
  if (calibration) {
    if (recorded_views(pair.left)) fail(pair.left.origin(), " is rectified already");
    const Rig rig = calibration->rig();
    pair = rectify_pair(job, pair, rig);
    if (rig[1].projection[0][3] != rig[0].projection[0][3]) {
      const Views views = calibration->views(false);
      pair = {with_views(job, pair.left, views), with_views(job, pair.right, views)};
    }
  } else if (!job.parameter("side_by_side").boolean()) {
    refuse("--calib is missing; only the splitting of --side-by-side frames goes without it");
  }
  if (job.wants("pair")) job.set_output("pair", side_by_side(job, pair));
  job.set_output("left", pair.left);
  job.set_output("right", pair.right);
}

constexpr const char* trial_rig = R"({
  "M1": [40, 0, 22, 0, 40, 18, 0, 0, 1], "D1": [-0.1, 0, 0, 0, 0],
  "M2": [41, 0, 23, 0, 41, 17, 0, 0, 1], "D2": [0.05, 0, 0, 0, 0],
  "R": [1, 0, 0, 0, 1, 0, 0, 0, 1], "T": [-0.1, 0.004, 0.002]})";

}  // namespace

Pair rectify_pair(Job& job, const Pair& pair, const Rig& rig) {
  const auto rectified = [&](const Value& picture, const View& view) {
    const Tracer tracer(view);
    Spec spec = picture.spec();
    if (view.size) {
      spec.shape[row_axis(spec)] = static_cast<Index>((*view.size)[1]);
      spec.shape[row_axis(spec) + 1] = static_cast<Index>((*view.size)[0]);
    }
    return job.add<RemapPass>({picture, position_map(job, tracer, Window(spec))}, picture.spec(),
                              spec, tracer);
  };
  return {rectified(pair.left, rig[0]), rectified(pair.right, rig[1])};
}

plugin::Operation rectify() {
  OperationDescriptor descriptor;
  descriptor.name = "stereo.rectify";
  descriptor.summary = "Undistorts a rig's pictures, and lines up their rows";
  descriptor.details =
      "The calibration gives each lens (M1, D1, M2, D2) and either the views (R1, P1, R2, P2) or "
      "the cameras' relative pose (R, T). The views keep the pictures' size and type, and are "
      "black where a camera saw nothing. Without --calib, --side-by-side frames are only split.";
  descriptor.inputs = pair_inputs();
  descriptor.outputs = {{"pair", "The left view beside the right", Kind::array, "picture"},
                        {"left", "The left view", Kind::array, "picture"},
                        {"right", "The right view", Kind::array, "picture"}};
  descriptor.parameters = Calibration::parameters();
  descriptor.parameters.push_back(side_by_side_parameter());
  descriptor.example = {"frame.png --side-by-side --calib rig.yml -o left=l.png -o right=r.png",
                        {Spec::array(DType::uint8, {37, 90, 3})},
                        Attributes::group({{"side_by_side", true}})};
  const Attributes rig = Attributes::group({{"file", "rig.json"}, {"text", trial_rig}});
  descriptor.trials = {{"calibrated", descriptor.example.inputs,
                        Attributes::group({{"side_by_side", true}, {"calib", rig}})}};
  descriptor.agreement = {Agreement::Rule::relative, 1e-6};
  return {descriptor, plan_rectify};
}

}  // namespace plenor::stereo
