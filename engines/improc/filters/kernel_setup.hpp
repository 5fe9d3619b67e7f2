// The host's half of kernels_cl/improc/filter_pixels.cl and filter_patches.cl.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "plenor/plugin/stencil.hpp"

namespace plenor::improc {

/// The float type in which sums over `input` are right to a fraction of a level of `output`.
/// `gain` is the sum of the weights' magnitudes.
DType real_type_for(DType input, DType output, double gain = 1);

/// `real`, or float64 if a sum has so many terms that float32 would drift.
constexpr DType real_type_for_terms(DType real, Index terms) {
  return terms > 512 ? DType::float64 : real;
}

/// The types that a kernel reads, computes in and writes.
struct KernelTypes {
  DType input;
  DType work;
  DType output;

  /// For a kernel that only compares. It then needs no floats, and ranks NaN at one end.
  static KernelTypes keys(DType dtype);

  /// With vectors that fill a register, or with scalars for a GPU.
  plugin::Defines defines(bool scalar) const;
  /// The same, for a kernel that rounds its results from the type `real`.
  plugin::Defines rounding_defines(bool scalar, DType real) const;
  /// For Layout::extension.
  std::string extension() const;

  bool float_keys = false;
};

plugin::Program build_filter(plugin::Tile& tile, const char* source,
                             const plugin::Defines& defines);

/// `values` on the device, as the float type `real`.
plugin::Buffer upload_reals(plugin::Tile& tile, const std::vector<double>& values, DType real);

/// The group of a GPU kernel whose speed does not depend on it.
inline constexpr Index gpu_width = 128;

inline plugin::Items gpu_items(const plugin::Stencil& stencil, Index rows) {
  return {stencil.width(), divide_up(stencil.y.output, rows), stencil.planes};
}

/// The size of equal parts of at most about `most`.
inline Index even_part(Index whole, Index most) { return divide_up(whole, divide_up(whole, most)); }

/// How the work-items of a CPU kernel share a tile. It is a kernel argument as it stands.
struct Patches {
  std::int64_t scratch;  ///< work elements for each item
  std::int32_t width;    ///< in elements
  std::int32_t rows;
  std::int32_t pitch;
  std::int32_t streaming;
};

/// The launch of a kernel whose work-items each walk through patches with scratch of their own.
class PatchLaunch {
 public:
  /// Patches as wide as lets `lines` lines of scratch stay in the cache.
  static PatchLaunch of_lines(const plugin::Stencil& stencil, const KernelTypes& types,
                              const plugin::Device& device, Index lines);
  /// Patches of at most `side` by `side` pixels.
  static PatchLaunch of_squares(const plugin::Stencil& stencil, const KernelTypes& types,
                                const plugin::Device& device, Index side, Index scratch_bytes);

  void declare(plugin::Footprint& footprint) const { footprint.allocates<std::byte>(bytes_); }

  /// Launches `kernel(input, output, stencil, patches, scratch, arguments...)`.
  template <class... Arguments>
  void run(plugin::Tile& tile, const plugin::Program& program, const char* kernel,
           const Arguments&... arguments) const {
    const plugin::Buffer scratch = bytes_ > 0 ? tile.allocate<std::byte>(bytes_) : plugin::Buffer();
    program.launch(kernel, items_, 1, tile.input(), tile.output(), stencil_, patches_, scratch,
                   arguments...);
  }

  /// Keeps the output in the cache, for a kernel that reads it back.
  void avoid_streaming() { patches_.streaming = 0; }

 private:
  PatchLaunch(const plugin::Stencil& stencil, const KernelTypes& types,
              const plugin::Device& device, Index width, Index rows, Index pitch, Index scratch);

  plugin::Stencil stencil_;
  Patches patches_;
  Index items_;
  Index bytes_;
};

}  // namespace plenor::improc
