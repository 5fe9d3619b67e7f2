#include "similarity.hpp"

#include "plenor/math/metrics.hpp"
#include "search.hpp"

namespace plenor::triangles {
namespace {

constexpr Index radius = 3;
/// The curvature is that of changing a pixel alone. A triangle changes a whole window alike, which
/// SSIM minds less, so its steps may be longer.
constexpr float damping = 0.7F;
/// Where nothing is alike yet the curvature vanishes, and steps would have no bound.
constexpr float least_similarity = 0.2F;

/// Rows of RGB, from 0 to 1.
using Plane = std::vector<float>;

/// The mean of the window around each element. The edge repeats outwards.
Plane window_means(const Plane& plane, Index width) {
  const Index length = 3 * width;
  const auto height = static_cast<Index>(plane.size()) / length;
  Plane means(plane.size());
  Plane columns(length + 6 * radius);
  for (Index y = 0; y < height; ++y) {
    float* const inside = &columns[3 * radius];
    std::fill_n(inside, length, 0.0F);
    for (Index dy = -radius; dy <= radius; ++dy) {
      const float* row = &plane[std::clamp<Index>(y + dy, 0, height - 1) * length];
      for (Index i = 0; i < length; ++i) inside[i] += row[i];
    }
    for (Index i = 0; i < 3 * radius; ++i) {
      columns[i] = inside[i % 3];
      inside[length + i] = inside[length - 3 + i % 3];
    }
    for (Index i = 0; i < length; ++i) {
      float sum = 0;
      for (Index dx = 0; dx <= 2 * radius; ++dx) sum += columns[i + 3 * dx];
      means[y * length + i] = sum / ((2 * radius + 1) * (2 * radius + 1));
    }
  }
  return means;
}

Plane product(Plane a, const Plane& b) {
  for (std::size_t i = 0; i < a.size(); ++i) a[i] *= b[i];
  return a;
}

Plane to_plane(const plugin::Block& block) {
  Plane plane(block.data<std::uint8_t>(), block.data<std::uint8_t>() + block.bytes());
  for (float& value : plane) value /= 255;
  return plane;
}

/// With x the picture and y the target, the derivative of SSIM by x is twice
/// `constant + of_y * y - of_x * x`, and `curvature` stands for half its second derivative.
struct Expansion {
  double mean = 0;
  Plane constant, of_y, of_x, curvature;
};

Expansion expand(const Plane& x, const Plane& y, Index width) {
  const Plane mean_x = window_means(x, width);
  const Plane mean_y = window_means(y, width);
  const Plane xx = window_means(product(x, x), width);
  const Plane yy = window_means(product(y, y), width);
  const Plane xy = window_means(product(x, y), width);
  const Ssim<float> ssim(1);
  Expansion terms{0, x, x, x, x};
  for (std::size_t i = 0; i < x.size(); ++i) {
    const float mx = mean_x[i];
    const float my = mean_y[i];
    const float per_level = 1 / (mx * mx + my * my + ssim.c1);
    const float per_variance = 1 / (xx[i] - mx * mx + yy[i] - my * my + ssim.c2);
    const float luminance = (2 * mx * my + ssim.c1) * per_level;
    const float structure = (2 * (xy[i] - mx * my) + ssim.c2) * per_variance;
    terms.mean += luminance * structure;
    terms.of_y[i] = luminance * per_variance;
    terms.of_x[i] = terms.of_y[i] * structure;
    terms.constant[i] =
        structure * (my - luminance * mx) * per_level - terms.of_y[i] * my + terms.of_x[i] * mx;
    terms.curvature[i] =
        damping * (std::max(luminance * structure, least_similarity) * per_variance + per_level);
  }
  terms.mean /= static_cast<double>(x.size());
  for (Plane* plane : {&terms.constant, &terms.of_y, &terms.of_x, &terms.curvature}) {
    *plane = window_means(*plane, width);
  }
  return terms;
}

class Compare : public plugin::Pass {
 public:
  explicit Compare(const Shape& shape) : shape_(shape) {}

  plugin::Layout layout() const override {
    plugin::Layout layout;
    layout.label = "comparing";
    layout.domain = {1};
    layout.outputs = {{Spec::array(DType::float32, {shape_[0], shape_[1], 4})},
                      {Spec::array(DType::float64, {1})}};
    return layout;
  }

  void footprint(const Region& /*region*/, const plugin::Device& /*device*/,
                 plugin::Footprint& footprint) const override {
    footprint.allocates<float>(12 * shape_.volume());
  }

  void map_host(plugin::Tile& tile) const override {
    const Plane x = to_plane(tile.input(0));
    const Plane y = to_plane(tile.input(1));
    const Expansion terms = expand(x, y, shape_[1]);
    *tile.output(1).data<double>() = terms.mean;

    auto* goal = tile.output(0).data<Texel>();
    const Index pixels = shape_[0] * shape_[1];
    double weights = 0;
    for (Index p = 0; p < pixels; ++p) {
      const float* curvature = &terms.curvature[3 * p];
      const float weight = (curvature[0] + curvature[1] + curvature[2]) / 3;
      for (Index c = 0, i = 3 * p; c < 3; ++c, ++i) {
        const float slope = terms.constant[i] + terms.of_y[i] * y[i] - terms.of_x[i] * x[i];
        goal[p][c] = x[i] - 0.5F + slope / weight;
      }
      weights += goal[p][3] = weight;
    }
    const auto mean_weight = static_cast<float>(weights / static_cast<double>(pixels));
    for (Index p = 0; p < pixels; ++p) goal[p][3] /= mean_weight;
  }

 private:
  Shape shape_;
};

}  // namespace

Similarity compare(plugin::Job& job, const plugin::Value& picture, const plugin::Value& target) {
  const std::vector<plugin::Value> outputs =
      job.add_pass(std::make_unique<Compare>(target.shape()), {picture, target});
  return {job.read<double>(outputs[1])[0], outputs[0]};
}

}  // namespace plenor::triangles
