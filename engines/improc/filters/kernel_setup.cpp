#include "filters/kernel_setup.hpp"

#include <cmath>

namespace plenor::improc {
namespace {

using plugin::Defines;
using plugin::Device;
using plugin::Stencil;

/// Lines are handled in blocks of vectors of up to this many bytes.
constexpr Index block_bytes = 512;
constexpr Index cached_bytes = 384 << 10;
constexpr Index most_scratch_bytes = 64 << 20;
/// An output of this size would push its own input out of the cache.
constexpr Index streamed_bytes = 8 << 20;

/// Several patches for each core even out their speeds.
Index wanted_items(const Device& device) { return 4 * Index{device.compute_units}; }

}  // namespace

DType real_type_for(DType input, DType output, double gain) {
  const auto is_wide = [](DType dtype) {
    return traits(dtype).bytes > 2 && dtype != DType::float32;
  };
  if (is_wide(input) || is_wide(output)) return DType::float64;
  const bool has_levels = !traits(input).is_float && !traits(output).is_float;
  const double largest_sum = std::ldexp(gain, 8 * traits(input).bytes);
  return has_levels && largest_sum > 1 << 20 ? DType::float64 : DType::float32;
}

KernelTypes KernelTypes::keys(DType dtype) {
  if (!traits(dtype).is_float) return {dtype, dtype, dtype};
  const DType bits = dtype == DType::float32 ? DType::int32 : DType::int64;
  return {bits, bits, bits, true};
}

Defines KernelTypes::defines(bool scalar) const {
  Defines defines;
  defines("IN", input)("WORK", work)("OUT", output)("IN_IS_FLOAT", traits(input).is_float);
  defines("FLOAT_KEYS", float_keys)("LANE_BYTES", scalar ? 0 : traits(work).bytes);
  return defines;
}

Defines KernelTypes::rounding_defines(bool scalar, DType real) const {
  Defines rounding = defines(scalar);
  rounding("REAL", real)("REAL_BYTES", traits(real).bytes);
  const DTypeTraits& type = traits(output);
  if (type.is_float) return rounding;
  const double limit = std::ldexp(1, 8 * type.bytes - (type.is_signed ? 1 : 0));
  const auto highest = static_cast<std::uint64_t>(std::nextafter(limit, 0));
  const std::string lowest = type.is_signed ? concat("(-1-", std::uint64_t(limit) - 1, "L)") : "0";
  return rounding("OUT_LOWEST", lowest)("OUT_HIGHEST", concat(highest, "UL"));
}

std::string KernelTypes::extension() const {
  const bool has_doubles =
      input == DType::float64 || work == DType::float64 || output == DType::float64;
  return has_doubles ? "cl_khr_fp64" : "";
}

plugin::Program build_filter(plugin::Tile& tile, const char* source, const Defines& defines) {
  return tile.build(std::string(plugin::stencil_source).append(source).c_str(), defines);
}

plugin::Buffer upload_reals(plugin::Tile& tile, const std::vector<double>& values, DType real) {
  if (real == DType::float64) return tile.upload(values);
  return tile.upload(std::vector<float>(values.begin(), values.end()));
}

PatchLaunch PatchLaunch::of_lines(const Stencil& stencil, const KernelTypes& types,
                                  const Device& device, Index lines) {
  const Index bytes = traits(types.work).bytes;
  const Index block = block_bytes / bytes;
  const Index halo = stencil.padded_width() - stencil.width();
  // A patch repeats the work on its halo, so it is never much smaller than that.
  const Index fitting = std::min<Index>(cached_bytes / std::max<Index>(lines, 1), 16 << 10) / bytes;
  const Index widest = round_up(std::max(fitting, 2 * halo), block);
  const Index width = round_up(even_part(stencil.width(), widest), block);
  const Index columns = divide_up(stencil.width(), width) * stencil.planes;
  const Index share = divide_up(stencil.y.output, divide_up(wanted_items(device), columns));
  const Index rows = even_part(stencil.y.output, std::max<Index>(share, 4 * stencil.y.window));
  // An odd number of cache lines keeps the lines of a ring on different cache sets.
  const Index pitch = round_up(width + halo, block) + 5 * 64 / bytes;
  return {stencil, types, device, width, round_up(rows, 4), pitch, lines * pitch};
}

PatchLaunch PatchLaunch::of_squares(const Stencil& stencil, const KernelTypes& types,
                                    const Device& device, Index side, Index scratch_bytes) {
  const Index width = even_part(stencil.x.output, side) * stencil.channels;
  const Index scratch = round_up(scratch_bytes, 128) / traits(types.work).bytes;
  return {stencil, types, device, width, even_part(stencil.y.output, side), 0, scratch};
}

PatchLaunch::PatchLaunch(const Stencil& stencil, const KernelTypes& types, const Device& device,
                         Index width, Index rows, Index pitch, Index scratch)
    : stencil_(stencil) {
  const Index output_bytes = stencil.output_row(stencil.planes, 0) * traits(types.output).bytes;
  patches_ = {scratch, static_cast<std::int32_t>(width), static_cast<std::int32_t>(rows),
              static_cast<std::int32_t>(pitch), output_bytes >= streamed_bytes ? 1 : 0};
  const Index count =
      divide_up(stencil.width(), width) * divide_up(stencil.y.output, rows) * stencil.planes;
  const Index item_bytes = scratch * traits(types.work).bytes;
  const Index affordable = std::max<Index>(most_scratch_bytes / std::max<Index>(item_bytes, 1), 2);
  items_ = std::min({count, wanted_items(device), affordable});
  bytes_ = items_ * item_bytes;
}

}  // namespace plenor::improc
