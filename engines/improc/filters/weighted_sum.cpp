#include "filters/weighted_sum.hpp"

#include <cmath>
#include <numeric>

#include "filters/gpu_block.hpp"
#include "filters/pixels.hpp"
#include "kernels.hpp"

namespace plenor::improc {
namespace {

using namespace plugin;

double gain_of(const std::vector<double>& weights) {
  return std::accumulate(weights.begin(), weights.end(), 0.0,
                         [](double sum, double weight) { return sum + std::abs(weight); });
}

/// Adds to each of `sums` the weighted sum of `taps` values that lie `step` apart.
template <class Real>
void add_taps(Real* sums, Index count, const Real* values, Index step, const double* weights,
              Index taps) {
  for (Index tap = 0; tap < taps; ++tap, values += step) {
    const auto weight = static_cast<Real>(weights[tap]);
    for (Index i = 0; i < count; ++i) sums[i] += weight * values[i];
  }
}

/// `weights` are as the kernels take them: those along x, y and z, or all, indexed by z, x, y.
class WeightedSumPass : public StencilPass {
 public:
  WeightedSumPass(const Value& image, const Neighbourhood& around, DType output,
                  std::vector<double> weights, double gain, bool separable)
      : StencilPass(image, around, output),
        weights_(std::move(weights)),
        separable_(separable),
        types_{image.dtype(),
               real_type_for_terms(real_type_for(image.dtype(), output, gain),
                                   static_cast<Index>(weights_.size())),
               output} {
    layout_.has_device_map = true;
    layout_.extension = types_.extension();
    layout_.cost = 1 + static_cast<double>(weights_.size()) / 2;
  }

  void footprint(const Region& region, const Device& device, Footprint& footprint) const override {
    StencilPass::footprint(region, device, footprint);
    const Stencil s = stencil(region);
    if (is_host(device)) {
      footprint.allocates<std::byte>(2 * padded_area(s) * traits(types_.work).bytes);
      return;
    }
    footprint.allocates<double>(static_cast<Index>(weights_.size()));
    if (!wants_gpu_kernels(device)) patches(s, device).declare(footprint);
  }

  void map_host(Tile& tile) const override {
    const Stencil s = stencil(tile.region());
    visit_reals(types_.work, 1, [&](auto pixels) {
      using Real = typename decltype(pixels)::Work;
      const Buffer scratch = tile.allocate<Real>(2 * padded_area(s));
      Real* padded = scratch.data<Real>();
      Real* sums = padded + padded_area(s);
      for (Index plane = 0; plane < s.planes; ++plane) {
        std::fill_n(sums, padded_area(s), Real{});
        for (Index dz = 0; dz < s.z.window; ++dz) {
          read_plane(pixels, tile.input(), s, plane, dz, padded);
          add_plane(s, dz, padded, sums);
        }
        if (separable_) sum_within_plane(s, sums, padded);
        write_plane(pixels, tile.output(), s, plane, sums);
      }
    });
  }

  void map_device(Tile& tile) const override {
    const Stencil s = stencil(tile.region());
    const bool gpu = wants_gpu_kernels(tile.device());
    const Defines defines = types_.rounding_defines(gpu, types_.work);
    const Buffer weights = upload_reals(tile, weights_, types_.work);
    const char* kernel = separable_ ? "separable" : "dense";
    if (gpu) {
      return GpuBlock::of_windows(tile, types_.work)
          .launch(tile, kernels::filter_gpu, defines, kernel, s, 1, weights);
    }
    patches(s, tile.device())
        .run(tile, build_filter(tile, kernels::filter_linear, defines), kernel, weights);
  }

 private:
  PatchLaunch patches(const Stencil& s, const Device& device) const {
    const Index ring = s.y.window + 3;
    return PatchLaunch::of_lines(s, types_, device, separable_ ? ring + 4 : ring * s.z.window);
  }

  template <class Real>
  void add_plane(const Stencil& s, Index dz, const Real* padded, Real* sums) const {
    const Index pitch = s.padded_width();
    if (separable_) {
      return add_taps(sums, padded_area(s), padded, 0, &weights_[s.x.window + s.y.window + dz], 1);
    }
    for (Index y = 0; y < s.y.output; ++y) {
      for (Index dx = 0; dx < s.x.window; ++dx) {
        add_taps(sums + y * pitch, s.width(), padded + y * pitch + dx * s.channels, pitch,
                 &weights_[(dz * s.x.window + dx) * s.y.window], s.y.window);
      }
    }
  }

  /// Down the columns into `line`, and from there along the row.
  template <class Real>
  void sum_within_plane(const Stencil& s, Real* plane, Real* line) const {
    const Index pitch = s.padded_width();
    for (Real* row = plane; row < plane + s.y.output * pitch; row += pitch) {
      std::fill_n(line, pitch, Real{});
      add_taps(line, pitch, row, pitch, &weights_[s.x.window], s.y.window);
      std::fill_n(row, pitch, Real{});
      add_taps(row, s.width(), line, s.channels, weights_.data(), s.x.window);
    }
  }

  std::vector<double> weights_;
  bool separable_;
  KernelTypes types_;
};

}  // namespace

Value add_separable_sum(Job& job, const Value& image, const Neighbourhood& around,
                        SeparableWeights weights, DType output) {
  const double gain = gain_of(weights.x) * gain_of(weights.y) * gain_of(weights.z);
  // One pass holds the window's rows with their halo, which grows as the square of its side.
  constexpr std::size_t widest_in_one_pass = 400;
  if (std::min(weights.x.size(), weights.y.size()) > widest_in_one_pass) {
    const Halo& halo = around.halo;
    const Value columns =
        add_separable_sum(job, image, {{{}, halo.y, halo.z}, around.border},
                          {{1}, weights.y, weights.z}, real_type_for(image.dtype(), output, gain));
    return add_separable_sum(job, columns, {{halo.x, {}, {}}, around.border}, {weights.x}, output);
  }
  // The kernels skip the sum across a single plane.
  if (weights.z.size() == 1) {
    for (double& weight : weights.x) weight *= weights.z[0];
    weights.z[0] = 1;
  }
  std::vector<double> all = weights.x;
  all.insert(all.end(), weights.y.begin(), weights.y.end());
  all.insert(all.end(), weights.z.begin(), weights.z.end());
  return job.add<WeightedSumPass>({image}, image, around, output, all, gain, true);
}

Value add_dense_sum(Job& job, const Value& image, const Neighbourhood& around,
                    const std::vector<double>& weights, DType output) {
  const Index width = around.halo.x.size();
  const Index height = around.halo.y.size();
  std::vector<double> by_columns(weights.size());
  for (Index i = 0; i < around.halo.volume(); ++i) {
    by_columns[(i / width / height * width + i % width) * height + i / width % height] = weights[i];
  }
  return job.add<WeightedSumPass>({image}, image, around, output, by_columns, gain_of(weights),
                                  false);
}

}  // namespace plenor::improc
