// The OpenCL program around a user's stencil or kernel.
#pragma once

#include "loading/kernel_files/recipe.hpp"

namespace plenor::kernel_files {

/// What a call fixes in the program. Sizes and parameters are not among it, so need no new build.
struct Variant {
  std::vector<DType> stored;  ///< the inputs as they come
  std::vector<DType> seen;    ///< and as the user's code reads them
  std::vector<DType> outputs;
  std::array<Index, 3> halo{};
  DType real = DType::float32;
};

/// The `Tile` of the kernels.
struct TileArgument {
  Index row, plane, slice;
  std::int32_t width, height, planes, channels;
  std::int32_t x, y, z, image_width, image_height;
  std::int32_t depth, between, unused;
};

/// The parameters that the kernel takes: all but the border rule, which the padding applies.
std::vector<Parameter> kernel_parameters(const Recipe& recipe);

/// It has a kernel `pad_N` for each input, which adds the halo by the border rule, and `run`. That
/// takes the padded inputs, the outputs, the tile and the parameters. A stencil's also takes three
/// integers, in which it notes a read beyond the halo.
std::string program_text(const Recipe& recipe, const Variant& variant, const std::string& source);

}  // namespace plenor::kernel_files
