// Sobel's gradient: a difference along one axis, smoothed by 1 2 1 along the others.
#include <array>
#include <cmath>

#include "filters/gpu_block.hpp"
#include "filters/parameters.hpp"
#include "filters/pixels.hpp"
#include "filters/sobel_bytes.hpp"
#include "kernels.hpp"
#include "operations.hpp"

namespace plenor::improc {
namespace {

using namespace plugin;

/// Numbered as in the kernel.
enum class Gradient { x, y, z, magnitude };

/// Integers widen, so that no gradient of theirs is rounded or clipped.
KernelTypes gradient_types(DType input, Gradient gradient) {
  const int bytes = traits(input).bytes;
  if (bytes == 8) return {input, DType::float64, DType::float64};
  if (gradient == Gradient::magnitude || input == DType::float32) {
    return {input, real_type_for(input, DType::float32), DType::float32};
  }
  const DType wider = bytes == 1 ? DType::int16 : bytes == 2 ? DType::int32 : DType::int64;
  return {input, wider, wider};
}

/// The padded rows of one output row's windows, by plane and row.
template <class Work>
struct Rows {
  std::array<std::array<Work*, 3>, 3> lines;
  Index depth;
  Index step;  ///< from one pixel to the next
};

/// Adds `weight` times a difference along a row, smoothed over three rows or pixels.
template <class Work>
void add_smoothed(Work* sums, Index width, Work weight, std::array<const Work*, 3> from,
                  std::array<const Work*, 3> to) {
  for (Index x = 0; x < width; ++x) {
    const Work middle = to[1][x] - from[1][x];
    sums[x] += weight * ((to[0][x] - from[0][x]) + (to[2][x] - from[2][x]) + middle + middle);
  }
}

template <class Work>
void gradient_row(const Rows<Work>& rows, Gradient axis, Index width, Work* result) {
  const auto row = [&](Index z, Index y) -> std::array<const Work*, 3> {
    const Work* line = rows.lines[z][y];
    return {line, line + rows.step, line + 2 * rows.step};
  };
  const auto column = [&](Index z, Index x) -> std::array<const Work*, 3> {
    return {row(z, 0)[x], row(z, 1)[x], row(z, 2)[x]};
  };
  std::fill_n(result, width, Work{});
  for (Index i = 0; i < rows.depth; ++i) {
    const Work weight = i == 1 ? 2 : 1;
    if (axis == Gradient::x) add_smoothed(result, width, weight, column(i, 0), column(i, 2));
    if (axis == Gradient::y) add_smoothed(result, width, weight, row(i, 0), row(i, 2));
    if (axis == Gradient::z) add_smoothed(result, width, weight, row(0, i), row(2, i));
  }
}

class SobelPass : public StencilPass {
 public:
  SobelPass(const Value& image, const Neighbourhood& around, Gradient gradient)
      : StencilPass(image, around, gradient_types(image.dtype(), gradient).output),
        gradient_(gradient),
        types_(gradient_types(image.dtype(), gradient)) {
    layout_.has_device_map = true;
    layout_.extension = types_.extension();
    layout_.cost = static_cast<double>(traits(types_.work).bytes * halo().z.size()) /
                   (gradient == Gradient::magnitude ? 1 : 4);
  }

  void footprint(const Region& region, const Device& device, Footprint& footprint) const override {
    StencilPass::footprint(region, device, footprint);
    if (is_host(device)) footprint.allocates<double>(host_lines * stencil(region).padded_width());
  }

  void map_host(Tile& tile) const override {
    if (gradient_ == Gradient::magnitude) return map<double>(tile);
    const Stencil s = stencil(tile.region());
    if (input_dtype() == DType::uint8 && s.z.window == 1 && s.x.output >= least_byte_columns &&
        s.y.output >= least_byte_rows) {
      return sobel_of_bytes(tile, s, gradient_ == Gradient::x);
    }
    switch (types_.work) {
      case DType::int16: return map<std::int16_t>(tile);
      case DType::int32: return map<std::int32_t>(tile);
      case DType::int64: return map<std::int64_t>(tile);
      case DType::float32: return map<float>(tile);
      default: return map<double>(tile);
    }
  }

  void map_device(Tile& tile) const override {
    const Stencil s = stencil(tile.region());
    const bool gpu = wants_gpu_kernels(tile.device());
    Defines defines = types_.defines(gpu)("AXIS", static_cast<int>(gradient_))("DEPTH", s.z.window);
    if (gpu) {
      // Neighbours share their columns, and fill one store of 16 bytes.
      const Index run = s.channels == 1 && s.z.window == 1 ? 16 / traits(types_.output).bytes : 1;
      return GpuBlock::of_sobel(tile).launch(tile, kernels::filter_sobel, defines("RUN", run),
                                             "sobel", s, run);
    }
    const Program program = build_filter(tile, kernels::filter_sobel, defines);
    PatchLaunch::of_lines(s, types_, tile.device(), 0).run(tile, program, "sobel");
  }

 private:
  /// The nine of a window, a gradient, and the sum of squares.
  static constexpr Index host_lines = 11;

  template <class Work>
  void map(Tile& tile) const {
    const Stencil s = stencil(tile.region());
    const Block input = tile.input();
    const Block output = tile.output();
    const Buffer scratch = tile.allocate<Work>(host_lines * s.padded_width());
    const auto line = [&](Index number) {
      return scratch.data<Work>() + number * s.padded_width();
    };
    Rows<Work> rows{{}, s.z.window, s.channels};
    for (Index plane = 0; plane < s.planes; ++plane) {
      for (Index y = -2; y < s.y.output; ++y) {
        for (Index z = 0; z < rows.depth; ++z) {
          for (Index dy = 0; dy < 3; ++dy) rows.lines[z][dy] = line(3 * z + (y + 3 + dy) % 3);
          Numbers<Work>().read_row(input, s, plane, z, y + 2, rows.lines[z][2]);
        }
        if (y < 0) continue;
        if (gradient_ != Gradient::magnitude) {
          gradient_row(rows, gradient_, s.width(), output.data<Work>() + s.output_row(plane, y));
        } else if constexpr (std::is_same_v<Work, double>) {
          magnitude_row(rows, s.width(), line(9), line(10));
          Numbers<Work>().write(output, s.output_row(plane, y), line(10), s.width());
        }
      }
    }
  }

  static void magnitude_row(const Rows<double>& rows, Index width, double* part, double* result) {
    std::fill_n(result, width, 0);
    for (const Gradient axis : {Gradient::x, Gradient::y, Gradient::z}) {
      if (axis == Gradient::z && rows.depth == 1) break;
      gradient_row(rows, axis, width, part);
      for (Index x = 0; x < width; ++x) result[x] += part[x] * part[x];
    }
    for (Index x = 0; x < width; ++x) result[x] = std::sqrt(result[x]);
  }

  Gradient gradient_;
  KernelTypes types_;
};

void plan_sobel(Job& job) {
  const Value image = intensity_input(job);
  const std::string& axis = job.parameter("axis").text();
  const bool across_planes = is_3d(job);
  if (axis == "z" && !across_planes) refuse("--axis z needs --3d");
  const auto gradient = axis == "magnitude" ? Gradient::magnitude : Gradient(axis[0] - 'x');
  const Neighbourhood around{Halo::of(3, 3, across_planes ? 3 : 1), border_of(job)};
  job.set_output("result", job.add<SobelPass>({image}, image, around, gradient));
}

}  // namespace

Operation sobel() {
  OperationDescriptor descriptor = filter_descriptor(
      "sobel", "Finds edges with Sobel's gradient",
      "Along x it is right minus left, along y lower minus upper, and along z next minus previous. "
      "These are exact: 8-bit pixels give int16, 16-bit give int32, and 32-bit give int64. The "
      "magnitude is float32. 64-bit pixels give float64.",
      {Parameter::choice("axis", "The direction of the gradient, or its length",
                         {"x", "y", "z", "magnitude"})});
  descriptor.example = filter_example("photo.png --axis x -o edges.tif");
  descriptor.agreement = agrees_but_for_rounding;
  descriptor.trials = {filter_trial("magnitude in 3D", DType::float32,
                                    {{"axis", "magnitude"}, {"3d", true}}, {3, 9, 21})};
  return {descriptor, plan_sobel};
}

}  // namespace plenor::improc
