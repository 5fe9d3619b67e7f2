// Γ of layers O_z that glow independently, for one patch, and the gradient of its misfit.
//
// Γ(a, b) = |G|², with G = Σ_z H_a(z) diag(O_z) H_b(z)†. Write the wave that reaches b as a sum of
// plane waves, the views, each with a frequency g inside the pupil P. With Ô_z a layer's spectrum:
//
//     S(g, k) = P(g) P(g + k) Σ_z Ô_z(k) exp(−iπλ (z_a − z) ((g + k)² − g²))
//     G(a, b) = Σ_g exp(iπλ (z_b − z_a) g² + 2πi g·(a − b)) Σ_k exp(2πi k·a) S(g, k)
//
// G is small unless b is near a, so a few views serve, however large the field is. In a microscope
// each b is one view. Every transform factors by axis, and goes from a short band of frequencies to
// a short run of places at any pitch: so they are matrix products, and not FFTs.
#pragma once

#include <optional>
#include <vector>

#include "section/halves.hpp"
#include "section/matrices.hpp"

namespace plenor::cpi {

/// The model's factors along x or y.
struct AxisFactors {
  AxisFactors(plugin::Tile& tile, const Optics& optics, const PatchAxis& axis, Index patch);
  static void declare(const Patches& patches, const PatchAxis& axis, plugin::Footprint& footprint);

  /// The first of the layers' frequencies that each view passes.
  std::vector<std::int32_t> firsts;
  /// For each view, g and then g + k for each k that it passes: squared, and padded.
  std::vector<float> squares;
  plugin::Buffer device_firsts;
  plugin::Buffer device_squares;
  ComplexArray to_spectrum;    ///< (plane, grid, frequency)
  ComplexArray from_spectrum;  ///< its adjoint
  ComplexArray defocus;        ///< (plane, view, frequency); 0 where the view does not pass
  ComplexArray to_a;           ///< (view, passed frequency, sample of A)
  ComplexArray from_a;         ///< its adjoint
  ComplexArray to_b;           ///< (offset on B, view)
};

class WaveModel {
 public:
  /// The residuals are response · Γ + flicker · `level` − the target, which starts as observed.
  struct Misfit {
    double squares = 0;
    double by_level = 0;  ///< its derivative
  };

  WaveModel(plugin::Tile& tile, const Patches& patches, const Patch& patch,
            const Observed& observed);
  static void declare(const Patches& patches, plugin::Footprint& footprint);
  /// The complex multiplications of one misfit with its gradient.
  static double work(const Patches& patches);

  void set_target(const std::vector<float>& target);
  /// `layers` has Patches::voxels(). `check` is called often, and may throw.
  Misfit misfit(const std::vector<float>& layers, float level, const std::function<void()>& check);
  /// Of the last misfit's squares, by each voxel. It can be taken once.
  std::vector<float> gradient(const std::function<void()>& check);
  /// response · Γ of the last misfit.
  std::vector<float> predicted() { return tile_.download<float>(predicted_, patches_.pairs()); }

  /// `Sizes` in section.cl. Rows along x are padded.
  struct Sizes {
    explicit Sizes(const Patches& patches);

    std::int32_t planes, views_y, views_x, frequencies_y, frequencies_x, passed_y, passed_x;
    std::int32_t window_y, window_x, pixels_y, pixels_x, points_a, points_b;
    /// The pupil's amplitude is 1/2 + (edge − f²) · slope, between 0 and 1.
    float edge, wave_slope, view_slope;
  };

 private:
  /// Some rows of views, which are computed together.
  struct Group {
    Index first;
    Index count;
  };

  std::array<Product, 2> to_spectra() const;
  std::array<Product, 3> to_windows(const Group& group) const;
  Product to_field() const;
  void run(const Product& product) const { product.run(kernels_, is_gpu_); }

  void sum_layers(const Group& group);
  void spread_to_layers(const Group& group);
  void pass_pupil(const Group& group);
  void compare(float level);
  template <class... Arguments>
  void launch(const char* kernel, Index row, Index y, Index z, const Arguments&... arguments) const;

  plugin::Tile& tile_;
  const Patches& patches_;
  Sizes sizes_;
  std::optional<plugin::Program> kernels_;
  bool is_gpu_;
  AxisFactors y_;
  AxisFactors x_;
  Index group_rows_;

  // Each stage of the model. On the way back, each holds the gradient by that stage.
  ComplexArray layers_;   ///< (plane, y, x)
  ComplexArray by_rows_;  ///< (plane, y, kx)
  ComplexArray spectra_;  ///< (plane, ky, kx)
  ComplexArray passed_;   ///< S: (gy, ky, gx, kx)
  ComplexArray lines_;    ///< (gy, ky, gx, xa)
  ComplexArray images_;   ///< (gy, ya, gx, xa)
  ComplexArray columns_;  ///< (dy, ya, gx, xa)
  ComplexArray field_;    ///< G: (dy, ya, dx, xa)

  plugin::Buffer response_;
  plugin::Buffer flicker_;
  plugin::Buffer target_;
  plugin::Buffer predicted_;
  plugin::Buffer sums_;  ///< the two parts of Misfit, each as (dy, ya, xa)
};

}  // namespace plenor::cpi
