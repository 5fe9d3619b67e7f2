// Stencils: passes in which a pixel depends on a window around it. Give a halo and a border rule,
// and the pass tiles, streams and chains like any other. A whole plan may be:
//
//     const Value image = job.input("image");
//     const Neighbourhood around{Halo::of(3, 3), border_of(job)};
//     job.set_output("result", job.add<PixelStencil>({image}, image, around, DType::float32,
//         "return at(-1, 0) + at(1, 0) + at(0, -1) + at(0, 1) - 4 * at(0, 0);"));
//
// For a kernel or a host map of your own, derive from StencilPass.
#pragma once

#include <algorithm>
#include <cstdint>
#include <limits>
#include <string>
#include <utility>
#include <vector>

#include "plenor/abi/descriptor.hpp"
#include "plenor/plugin/job.hpp"
#include "plenor/plugin/point_chain.hpp"
#include "plenor/plugin/stencil_geometry.hpp"

namespace plenor::plugin {

/// The `border` parameter, which border_of reads.
inline Parameter border_parameter(Border usual = Border::reflect) {
  return Parameter::choice("border",
                           "What lies beyond the edge: a mirror image without the edge pixel, the "
                           "edge pixel, zeros, or nothing (the result is smaller)",
                           {border_names.begin(), border_names.end()})
      .by_default(border_names.at(static_cast<std::size_t>(usual)));
}

inline Border border_of(const Job& job) {
  const std::string& name = job.parameter("border").text();
  const auto* found = std::find(border_names.begin(), border_names.end(), name);
  if (found == border_names.end()) refuse("--border cannot be '", name, "'");
  return static_cast<Border>(found - border_names.begin());
}

/// How far a window reaches from its pixel along one axis.
struct Reach {
  Index before = 0;
  Index after = 0;

  /// An even window has its extra pixel before.
  static Reach of(Index size) { return {size / 2, (size - 1) / 2}; }
  Index size() const { return before + 1 + after; }
};

/// With no reach along z, each plane is filtered by itself. Channels never mix.
struct Halo {
  Reach x, y, z;

  static Halo of(Index width, Index height, Index depth = 1) {
    return {Reach::of(width), Reach::of(height), Reach::of(depth)};
  }
  Index volume() const { return x.size() * y.size() * z.size(); }
};

struct Neighbourhood {
  Halo halo;
  Border border = Border::reflect;
};

/// Which axes of an array are an image's columns, rows and planes.
struct ImageAxes {
  int x = -1;
  int y = -1;  ///< -1 for a single line
  int z = -1;  ///< -1 unless it was asked for

  /// Throws Error unless X follows Y. With `needs_depth`, the planes are Z, or else the only
  /// stacked axis, and they must come before the rows.
  static ImageAxes of(const Value& image, bool needs_depth) {
    const Spec& spec = image.spec();
    ImageAxes axes{spec.axis('X'), spec.axis('Y'), needs_depth ? spec.axis('Z') : -1};
    if (axes.x < 0 || axes.y != axes.x - 1) {
      fail(image.origin(), " has the axes '", spec.axes,
           "', but an image has Y and then X; --axes names them");
    }
    if (!needs_depth) return axes;
    const std::size_t first = spec.axes.find_first_not_of('C');
    const auto next = static_cast<int>(spec.axes.find_first_not_of('C', first + 1));
    if (axes.z < 0 && next == axes.y) axes.z = static_cast<int>(first);
    if (axes.z < 0 || axes.z > axes.y) {
      refuse(image.origin(), " has the axes '", spec.axes,
             "', but work across planes needs Z before Y and X; --axes names them");
    }
    return axes;
  }

  /// The geometry of two blocks, for a window of one pixel.
  Stencil geometry(const Region& input, const Region& output) const {
    const auto product = [](const Shape& size, int first, int last) {
      Index count = 1;
      for (int axis = first; axis < last; ++axis) count *= size[axis];
      // Kernels count within a row, and count rows and planes, in 32 bits.
      if (count > Index{1} << 30) throw Error(Status::out_of_memory, "the tile is too large");
      return static_cast<std::int32_t>(count);
    };
    const auto along = [&](int axis) -> StencilAxis {
      if (axis < 0) return {1, 1, 0, 1, 0};
      const int last = axis == x ? input.rank() : axis + 1;
      product(input.size, axis, last);
      product(output.size, axis, last);
      return {static_cast<std::int32_t>(input.size[axis]),
              static_cast<std::int32_t>(output.size[axis]),
              static_cast<std::int32_t>(output.start[axis] - input.start[axis]), 1,
              static_cast<std::int32_t>(output.start[axis] % (Index{1} << 30))};
    };
    return {along(x),
            along(y),
            along(z),
            product(output.size, x + 1, output.rank()),
            product(output.size, 0, y),
            z < 0 ? 1 : product(output.size, z + 1, y),
            Border::replicate};
  }
};

/// Plans a stencil over its first input. A subclass adds map_host, map_device or both, and says
/// which in `layout_`. The output keeps the input's axes and attributes.
class StencilPass : public Pass {
 public:
  /// Throws Error if `image` is not an image, or if the border rule leaves nothing of it.
  StencilPass(const Value& image, const Neighbourhood& around, DType output)
      : around_(around),
        axes_(ImageAxes::of(image, around.halo.z.size() > 1)),
        input_(image.spec()) {
    if (input_.dtype == DType::bit) {
      fail(image.origin(), " holds packed bits; convert it to uint8 first");
    }
    Spec spec = input_;
    spec.dtype = output;
    if (around.border == Border::valid) {
      for_each_axis([&](int axis, const Reach& reach) { trim(image, spec, axis, reach); });
    }
    layout_.label = "filtering";
    layout_.domain = spec.shape;
    layout_.pullable = true;
    layout_.cost = static_cast<double>(around.halo.volume());
    layout_.outputs = {{spec}};
  }

  Layout layout() const override { return layout_; }

  void footprint(const Region& region, const Device& /*device*/,
                 Footprint& footprint) const override {
    footprint.reads(0, input_region(region));
  }

 protected:
  /// The geometry of the tile that makes `region`.
  Stencil stencil(const Region& region) const {
    Stencil stencil = axes_.geometry(input_region(region), region);
    stencil.border = around_.border;
    const auto widen = [&](StencilAxis& axis, const Reach& reach) {
      axis.window = static_cast<std::int32_t>(reach.size());
      if (around_.border != Border::valid) axis.first -= static_cast<std::int32_t>(reach.before);
    };
    widen(stencil.x, around_.halo.x);
    widen(stencil.y, around_.halo.y);
    widen(stencil.z, around_.halo.z);
    return stencil;
  }

  /// A mirrored pixel may lie as far after the tile as the window reaches before it, so the halo
  /// is the same on both sides. The border rule then needs nothing but the block itself.
  Region input_region(Region region) const {
    for_each_axis([&](int axis, const Reach& reach) {
      region = around_.border == Border::valid
                   ? region.with(axis, region.start[axis], region.end(axis) + reach.size() - 1)
                   : region.grown(axis, std::max(reach.before, reach.after));
    });
    return region.clipped(input_.shape);
  }

  const Halo& halo() const { return around_.halo; }
  const ImageAxes& axes() const { return axes_; }
  DType input_dtype() const { return input_.dtype; }
  DType output_dtype() const { return layout_.outputs.front().spec.dtype; }

  Layout layout_;

 private:
  template <class Visit>
  void for_each_axis(Visit&& visit) const {
    visit(axes_.x, around_.halo.x);
    if (axes_.y >= 0) visit(axes_.y, around_.halo.y);
    if (axes_.z >= 0) visit(axes_.z, around_.halo.z);
  }

  static void trim(const Value& image, Spec& spec, int axis, const Reach& reach) {
    const std::string letter = lower_case(spec.axes.substr(static_cast<std::size_t>(axis), 1));
    if (spec.shape[axis] < reach.size()) {
      refuse("--border valid leaves nothing of ", image.origin(), ": it has ", spec.shape[axis],
             " pixels along ", letter, ", and the window has ", reach.size());
    }
    Attributes coordinates = spec.attributes["coordinates"];
    if (static_cast<Index>(coordinates[letter].size()) == spec.shape[axis]) {
      const std::vector<double> all = coordinates[letter].numbers();
      coordinates.set(letter, std::vector(all.begin() + reach.before, all.end() - reach.after));
      spec.attributes.set("coordinates", coordinates);
    }
    spec.shape[axis] -= reach.size() - 1;
  }

  Neighbourhood around_;
  ImageAxes axes_;
  Spec input_;
};

/// A stencil given as the body of an OpenCL C function that returns one pixel as a float. It reads
/// its neighbours, as floats, with `at(dx, dy)` or `at3(dx, dy, dz)`, which fail beyond the
/// halo, and `values` as `value[0]` and so on. An integer output is rounded and saturated.
/// On a CPU it becomes vector code if it has no loops left: bound them by the constants HALO_X,
/// HALO_Y and HALO_Z, and put `#pragma unroll` before each. Each new halo costs a build.
class PixelStencil : public StencilPass {
 public:
  PixelStencil(const Value& image, const Neighbourhood& around, DType output,
               const std::string& body, std::vector<float> values = {})
      : StencilPass(image, around, output),
        source_(concat(stencil_source, stencil_padding_source, before_rounding,
                       detail::rounding_text({"", {}, {}, DType::float32, output, {}}), before_body,
                       body, after_body)),
        values_(std::move(values)) {
    layout_.has_host_map = false;
    layout_.has_device_map = true;
    if (image.dtype() == DType::float64 || output == DType::float64) {
      layout_.extension = "cl_khr_fp64";
    }
  }

  void footprint(const Region& region, const Device& device, Footprint& footprint) const override {
    StencilPass::footprint(region, device, footprint);
    const Stencil s = stencil(region);
    footprint.scratch<std::byte>("padded", s.padded_planes() * s.y.padded() * s.padded_width() *
                                               traits(input_dtype()).bytes);
    footprint.scratch<std::int32_t>("beyond", 1);
    footprint.allocates<float>(static_cast<Index>(values_.size()));
  }

  void map_device(Tile& tile) const override {
    const bool gpu = wants_gpu_kernels(tile.device());
    const Index row_items = gpu ? 128 : 1;
    Defines defines;
    defines("PLENOR_GPU", gpu)("IN", input_dtype())("OUT", output_dtype());
    for (const auto& [axis, reach] :
         {std::pair("X", halo().x), std::pair("Y", halo().y), std::pair("Z", halo().z)}) {
      defines(concat("PLENOR_BEFORE_", axis), reach.before)(concat("PLENOR_AFTER_", axis),
                                                            reach.after);
    }
    const Program program = tile.build(source_.c_str(), defines);
    const Buffer padded = tile.scratch("padded");
    const Buffer values = values_.empty() ? Buffer() : tile.upload(values_);
    Stencil s = stencil(tile.region());
    program.launch("plenor_pad", {row_items, s.y.padded(), s.padded_planes()}, row_items,
                   tile.input(), padded, s);
    for (StencilAxis* axis : {&s.x, &s.y, &s.z}) {
      axis->input = static_cast<std::int32_t>(axis->padded());
      axis->first = 0;
    }
    const Buffer beyond = tile.scratch("beyond");
    tile.clear(beyond);
    program.launch("run", {row_items, s.y.output, s.planes}, row_items, padded, tile.output(), s,
                   values, beyond);
    if (tile.download<std::int32_t>(beyond, 1).front() != 0) {
      fail("a PixelStencil reads beyond the `halo` of its Neighbourhood");
    }
  }

 private:
  static constexpr const char* before_rounding = R"(
PAD_KERNEL(plenor_pad, IN, IN, (IN))
#define real float
OUT plenor_rounded(real v) {
)";

  // With constant offsets, the test against the halo folds away.
  static constexpr const char* before_body = R"(}
#undef real
#if !PLENOR_GPU && defined(__clang__) && (defined(__x86_64__) || defined(__aarch64__))
#pragma clang diagnostic ignored "-Wpass-failed"
#define PLENOR_WIDE_VECTORS 1
#endif
enum { HALO_X = PLENOR_AFTER_X, HALO_Y = PLENOR_AFTER_Y, HALO_Z = PLENOR_AFTER_Z };

__attribute__((always_inline))
long plenor_place(const Stencil* s, long corner, int* beyond, int dx, int dy, int dz) {
  const int in_halo = (dx >= -PLENOR_BEFORE_X) & (dx <= HALO_X) & (dy >= -PLENOR_BEFORE_Y) &
                      (dy <= HALO_Y) & (dz >= -PLENOR_BEFORE_Z) & (dz <= HALO_Z);
  const long step =
      stencil_step(s, dz + PLENOR_BEFORE_Z, dy + PLENOR_BEFORE_Y, dx + PLENOR_BEFORE_X);
  *beyond |= !in_halo;
  return in_halo ? corner + step : 0;
}
#define at3(dx, dy, dz) ((float)in[plenor_place(s, plenor_corner, plenor_beyond, dx, dy, dz)])
#define at(dx, dy) at3(dx, dy, 0)

__attribute__((always_inline))
float pixel(global const IN* in, const Stencil* s, int plane, int y, int x,
            long plenor_corner, int* plenor_beyond, global const float* value) {
#line 1 "body"
)";

  static constexpr const char* after_body = R"(
}

kernel void run(global const IN* restrict in, global OUT* restrict out, Stencil s,
                global const float* restrict value, global int* any_beyond) {
  const int y = get_global_id(1), plane = get_global_id(2), width = stencil_width(&s);
  const long corner = stencil_input_row(&s, plane, 0, y), row = stencil_output_row(&s, plane, y);
  int beyond = 0;
#if PLENOR_WIDE_VECTORS
#pragma clang loop vectorize_width(32)
#endif
  ALONG_ROW(x, 0, width) {
    out[row + x] = plenor_rounded(pixel(in, &s, plane, y, x, corner + x, &beyond, value));
  }
  if (beyond) atomic_or(any_beyond, 1);
}
)";

  std::string source_;
  std::vector<float> values_;
};

}  // namespace plenor::plugin
