// Refocused planes are noisy, and their noise has a different strength in each, which a plain
// gradient would take for focus. But noise comes from all pairs of pixels and the image only from
// those within the aperture, so noise changes faster along z. At its focus an image is even in z,
// and noise is as much odd as even. So the even part's gradient is the signal, and the odd part's
// tells the noise in it.
#include "depth/sharpness.hpp"

#include <cmath>
#include <numeric>

#include "kernels.hpp"
#include "voxels.hpp"

namespace plenor::cpi {
namespace {

using namespace plugin;

/// For each measured plane, the weights that make the even and the odd part from its neighbours.
struct Parts {
  Parts(Index planes, double width)
      : reach(std::min(static_cast<Index>(std::ceil(3 * width)), planes - 1)) {
    for (const Index middle : centres = measured_planes(planes, width)) {
      std::vector<double> gaussian(taps());
      double total = 0;
      double moment = 0;
      for (Index i = std::max(-reach, -middle); i <= std::min(reach, planes - 1 - middle); ++i) {
        const auto gap = static_cast<double>(i);
        total += gaussian[i + reach] = std::exp(-gap * gap / (2 * width * width + 1e-9));
        moment += gaussian[i + reach] * gap;
      }
      std::vector<double> slope(taps());
      for (Index i = 0; i < taps(); ++i)
        slope[i] = gaussian[i] * (static_cast<double>(i - reach) - moment / total);
      // White noise gets the same gain in both, but between far planes the odd part is signal too.
      const auto length = [](const std::vector<double>& v) {
        return std::sqrt(std::inner_product(v.begin(), v.end(), v.begin(), 1e-30));
      };
      const double gain = std::min(width, 1.1) * length(gaussian) / length(slope);
      for (Index i = 0; i < taps(); ++i) {
        weights.push_back(static_cast<float>(gaussian[i] / total));
        weights.push_back(static_cast<float>(slope[i] * gain / total));
      }
    }
  }

  Index taps() const { return 2 * reach + 1; }

  Index reach;
  std::vector<Index> centres;
  std::vector<float> weights;  ///< (measured plane, tap, even or odd)
};

/// Over (measured planes, y, x). Its outputs are the squared gradients of the even and the odd
/// part.
class GradientPass : public Pass {
 public:
  GradientPass(const Shape& stack, double width) : stack_(stack), parts_(stack[0], width) {}

  Layout layout() const override {
    Layout layout;
    layout.label = "measuring sharpness";
    layout.domain = {static_cast<Index>(parts_.centres.size()), stack_[1], stack_[2]};
    layout.cost = static_cast<double>(4 * parts_.taps());
    layout.has_device_map = true;
    layout.outputs.assign(2, {Spec::array(DType::float32, layout.domain, "ZYX")});
    return layout;
  }

  void footprint(const Region& tile, const Device& /*device*/,
                 Footprint& footprint) const override {
    const Region read =
        tile.with(0, parts_.centres[tile.start[0]], parts_.centres[tile.end(0) - 1] + 1)
            .grown(0, parts_.reach)
            .grown(1, 1)
            .grown(2, 1)
            .clipped(stack_);
    footprint.reads(0, read);
    footprint.allocates<float>(2 * tile.size[0] * read.size[1] * read.size[2]);
    footprint.allocates<float>(2 * tile.size[0] * (parts_.taps() + 1));
  }

  void map_host(Tile& tile) const override {
    const Region region = tile.region();
    const Region held = tile.input().region;
    const Index pixels = held.size[1] * held.size[2];
    const Buffer scratch = tile.allocate<float>(pixels);
    float* __restrict image = scratch.data<float>();
    for (const Index part : {0, 1}) {
      auto* squares = tile.output(part).data<float>();
      for (Index z = region.start[0]; z < region.end(0); ++z) {
        std::fill_n(image, pixels, 0.0F);
        const Index first = parts_.centres[z] - parts_.reach - held.start[0];
        for (Index tap = std::max<Index>(-first, 0);
             tap < std::min(parts_.taps(), held.size[0] - first); ++tap) {
          const float weight = parts_.weights[2 * (z * parts_.taps() + tap) + part];
          const float* plane = tile.input().data<float>() + (first + tap) * pixels;
          for (Index i = 0; i < pixels; ++i) image[i] += weight * plane[i];
        }
        squares = square_gradient(image, held, region, squares);
      }
    }
  }

  void map_device(Tile& tile) const override {
    const Region region = tile.region();
    const Region held = tile.input().region;
    std::vector<Index> firsts;
    for (Index z = region.start[0]; z < region.end(0); ++z)
      firsts.push_back(parts_.centres[z] - parts_.reach - held.start[0]);
    const auto weights_of = [&](Index z) { return parts_.weights.begin() + 2 * z * parts_.taps(); };
    const Buffer weights =
        tile.upload(std::vector(weights_of(region.start[0]), weights_of(region.end(0))));
    const Buffer starts = tile.upload(firsts);
    const Index pixels = held.size[1] * held.size[2];
    const Buffer parts = tile.allocate<float>(2 * region.size[0] * pixels);
    const Program program = tile.build(kernels::sharpness);
    program.launch("split_along_z", {divide_up(pixels, 4), region.size[0]}, 64, tile.input(),
                   weights, starts, parts, pixels, held.size[0], parts_.taps());
    const std::array<Index, 4> inner{region.start[2] - held.start[2],
                                     region.start[1] - held.start[1], region.size[2],
                                     region.size[1]};
    program.launch("square_gradients", {region.size[2], region.size[1], region.size[0]}, {32, 2},
                   parts, tile.output(0), tile.output(1), inner, held.size[2], held.size[1]);
  }

 private:
  /// By central differences, with the edge pixels repeated. Near a NaN it is 0.
  static float* square_gradient(const float* image, const Region& held, const Region& region,
                                float* squares) {
    const Index columns = held.size[2];
    for (Index y = region.start[1] - held.start[1]; y < region.end(1) - held.start[1]; ++y) {
      const float* row = image + y * columns;
      const float* above = y > 0 ? row - columns : row;
      const float* below = y + 1 < held.size[1] ? row + columns : row;
      for (Index x = region.start[2] - held.start[2]; x < region.end(2) - held.start[2]; ++x) {
        const float dx = row[std::min(x + 1, columns - 1)] - row[std::max<Index>(x - 1, 0)];
        const float square = dx * dx + (below[x] - above[x]) * (below[x] - above[x]);
        *squares++ = std::isfinite(square) ? square : 0;
      }
    }
    return squares;
  }

  Shape stack_;
  Parts parts_;
};

/// A plane's differences along x and y, with a length of 1.
std::vector<float> unit_gradient(const std::vector<float>& plane, Index columns) {
  std::vector<float> gradient;
  double squares = 1e-60;
  for (std::size_t i = 0; i + columns < plane.size(); ++i) {
    for (const float step :
         {(i + 1) % columns == 0 ? 0 : plane[i + 1] - plane[i], plane[i + columns] - plane[i]}) {
      squares += std::pow(gradient.emplace_back(std::isfinite(step) ? step : 0), 2);
    }
  }
  for (float& step : gradient) step = static_cast<float>(step / std::sqrt(squares));
  return gradient;
}

Value blurred(Job& job, const Value& stack, double sigma) {
  return job.call("improc.gaussian", {{"image", stack}}, Attributes::group({{"sigma", sigma}}));
}

}  // namespace

// A share of the distance over which the middle of the planes stays alike.
double fitting_width(Job& job, const Value& details) {
  constexpr double alike = 0.6;
  const Shape& shape = details.shape();
  const Index stride = divide_up(shape[0], 64);
  const Shape size{1, std::min<Index>(shape[1], 128), std::min<Index>(shape[2], 128)};
  std::vector<std::vector<float>> gradients;
  for (Index z = 0; z < shape[0]; z += stride) {
    const Region middle{{z, (shape[1] - size[1]) / 2, (shape[2] - size[2]) / 2}, size};
    gradients.push_back(unit_gradient(job.read<float>(details, middle), size[2]));
  }
  double distance = 0;
  double last = 1;
  for (std::size_t gap = 1; gap <= gradients.size() / 4 && last > alike; ++gap) {
    double likeness = 0;
    for (std::size_t z = gap; z < gradients.size(); ++z) {
      likeness += std::inner_product(gradients[z].begin(), gradients[z].end(),
                                     gradients[z - gap].begin(), 0.0);
    }
    likeness /= static_cast<double>(gradients.size() - gap);
    distance += likeness > alike ? 1 : (last - alike) / (last - likeness);
    last = likeness;
  }
  return std::max(0.4 * distance * static_cast<double>(stride),
                  std::min(1.2, static_cast<double>(shape[0]) / 16));
}

std::vector<Index> measured_planes(Index planes, double width) {
  const Index steps = divide_up(planes - 1, std::max<Index>(static_cast<Index>(width / 1.5), 1));
  std::vector<Index> chosen;
  for (Index step = 0; step <= steps; ++step) chosen.push_back(step * (planes - 1) / steps);
  return chosen;
}

Value details_of(Job& job, const Value& stack, double sigma) {
  const Value narrow = job.keep(blurred(job, stack, sigma));
  // A NaN should blind its own neighbourhood only, and not all that the wide blur reaches.
  const Value finite = map_voxels(job, "clearing NaNs", {narrow}, [](const Voxels& voxels) {
    std::replace_copy_if(
        voxels.inputs[0], voxels.inputs[0] + voxels.region.volume(), voxels.output,
        [](float value) { return !std::isfinite(value); }, 0.0F);
  });
  const auto subtract = [](const Voxels& voxels) {
    std::transform(voxels.inputs[0], voxels.inputs[0] + voxels.region.volume(), voxels.inputs[1],
                   voxels.output, std::minus());
  };
  return job.keep(
      map_voxels(job, "taking details", {narrow, blurred(job, finite, 4 * sigma)}, subtract));
}

Sharpness sharpness_of(Job& job, const Value& details, const FocusScales& scales) {
  const auto squares =
      job.add_pass(std::make_unique<GradientPass>(details.shape(), scales.planes), {details});
  return {job.keep(blurred(job, squares[0], scales.window)),
          job.keep(blurred(job, squares[1], scales.window))};
}

}  // namespace plenor::cpi
