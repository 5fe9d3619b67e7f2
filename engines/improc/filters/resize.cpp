// Resizing by interpolation or by averaging.
#include "filters/resize.hpp"

#include <array>
#include <cmath>

#include "alpha.hpp"
#include "filters/kernel_setup.hpp"
#include "filters/parameters.hpp"
#include "filters/pixels.hpp"
#include "filters/resampling.hpp"
#include "kernels.hpp"
#include "operations.hpp"
#include "wide.hpp"

namespace plenor::improc {
namespace {

using namespace plugin;

constexpr double largest_side = 1 << 28;

/// Along x, y and z.
template <class T>
using PerAxis = std::array<T, 3>;

PerAxis<int> numbers_of(const ImageAxes& axes) { return {axes.x, axes.y, axes.z}; }

/// A tile's taps, which count from the corner of its input block: all those along x, then y, then
/// z. In the tile's Stencil, `window` is the taps per pixel and `first` is where an axis's start.
struct Taps {
  Stencil stencil;
  std::vector<std::int32_t> sources;
  std::vector<double> weights;
};

class ResizePass : public Pass {
 public:
  ResizePass(const Spec& input, Spec output, const ImageAxes& axes,
             const PerAxis<Resampling>& resamplings)
      : output_(std::move(output)),
        axes_(axes),
        resamplings_(resamplings),
        types_{input.dtype, working_type(input.dtype), output_.dtype} {}

  Layout layout() const override {
    Layout layout;
    layout.label = "resizing";
    layout.domain = output_.shape;
    layout.pullable = true;
    const Index rows = resamplings_[1].taps() * resamplings_[2].taps();
    layout.cost = 2 * static_cast<double>(resamplings_[0].taps()) +
                  static_cast<double>(rows) * resamplings_[0].step();
    layout.has_device_map = true;
    layout.extension = types_.extension();
    layout.outputs = {{output_}};
    return layout;
  }

  void footprint(const Region& region, const Device& device, Footprint& footprint) const override {
    const Region input = input_region(region);
    footprint.reads(0, input);
    const Stencil s = axes_.geometry(input, region);
    footprint.allocates<Resampling::Tap>(s.x.output * resamplings_[0].taps() +
                                         s.y.output * resamplings_[1].taps() +
                                         s.z.output * resamplings_[2].taps());
    if (!wants_gpu_kernels(device) || is_host(device)) {
      footprint.allocates<double>((is_host(device) ? 1 : cpu_items(device)) * scratch_size(s));
    }
  }

  void map_host(Tile& tile) const override {
    const Taps taps = taps_of(tile.region());
    visit_reals(types_.work, 1, [&](auto pixels) { map(tile, taps, pixels); });
  }

  void map_device(Tile& tile) const override {
    const Taps taps = taps_of(tile.region());
    const Stencil& s = taps.stencil;
    const bool gpu = wants_gpu_kernels(tile.device());
    const Program program =
        build_filter(tile, kernels::filter_resize, types_.rounding_defines(gpu, types_.work));
    const Buffer sources = tile.upload(taps.sources);
    const Buffer weights = upload_reals(tile, taps.weights, types_.work);
    if (gpu) {
      return program.launch("resize", gpu_items(s, 1), {64, 2}, tile.input(), tile.output(), s,
                            sources, weights);
    }
    const Index items = cpu_items(tile.device());
    const Buffer scratch =
        tile.allocate<std::byte>(items * scratch_size(s) * traits(types_.work).bytes);
    program.launch("resize", items, 1, tile.input(), tile.output(), s, sources, weights, scratch,
                   scratch_size(s));
  }

 private:
  DType working_type(DType input) const {
    const Index terms = resamplings_[0].taps() + resamplings_[1].taps() * resamplings_[2].taps();
    return real_type_for_terms(real_type_for(input, output_.dtype), terms);
  }

  static Index cpu_items(const Device& device) { return 2 * Index{device.compute_units}; }
  /// A row of the input and one of the output.
  static Index scratch_size(const Stencil& s) {
    return round_up((Index{s.x.input} + s.x.output) * s.channels + 64, 64);
  }

  Region input_region(Region region) const {
    for (std::size_t i = 0; i < 3; ++i) {
      const int axis = numbers_of(axes_)[i];
      if (axis < 0) continue;
      const auto [first, last] = resamplings_[i].sources(region.start[axis], region.end(axis));
      region = region.with(axis, first, last);
    }
    return region;
  }

  Taps taps_of(const Region& region) const {
    const Region input = input_region(region);
    Taps taps{axes_.geometry(input, region), {}, {}};
    const PerAxis<StencilAxis*> geometry{&taps.stencil.x, &taps.stencil.y, &taps.stencil.z};
    for (std::size_t i = 0; i < 3; ++i) {
      const int axis = numbers_of(axes_)[i];
      geometry[i]->first = static_cast<std::int32_t>(taps.sources.size());
      geometry[i]->window = static_cast<std::int32_t>(resamplings_[i].taps());
      std::vector<Resampling::Tap> along;
      for (Index pixel = 0; pixel < geometry[i]->output; ++pixel) {
        resamplings_[i].append_taps(axis < 0 ? 0 : region.start[axis] + pixel, along);
      }
      for (const auto& [source, weight] : along) {
        taps.sources.push_back(
            static_cast<std::int32_t>(axis < 0 ? 0 : source - input.start[axis]));
        taps.weights.push_back(weight);
      }
    }
    return taps;
  }

  /// Each output row blends some input rows into one, and then samples that.
  template <class Real>
  static void map(Tile& tile, const Taps& taps, const Numbers<Real>& pixels) {
    const Stencil& s = taps.stencil;
    const Buffer scratch = tile.allocate<Real>(scratch_size(s));
    Real* blend = scratch.data<Real>();
    Real* row = blend + Index{s.x.input} * s.channels;
    for (Index plane = 0; plane < s.planes; ++plane) {
      for (Index y = 0; y < s.y.output; ++y) {
        blend_rows(tile.input(), taps, plane, y, blend);
        for (Index x = 0; x < s.x.output; ++x) {
          for (Index c = 0; c < s.channels; ++c) {
            Real sum = 0;
            for (Index tap = x * s.x.window; tap < (x + 1) * s.x.window; ++tap) {
              sum += Real(taps.weights[tap]) * blend[Index{taps.sources[tap]} * s.channels + c];
            }
            row[x * s.channels + c] = sum;
          }
        }
        pixels.write(tile.output(), s.output_row(plane, y), row, s.width());
      }
    }
  }

  template <class Real>
  static void blend_rows(const Block& input, const Taps& taps, Index plane, Index y, Real* blend) {
    const Stencil& s = taps.stencil;
    const Index width = Index{s.x.input} * s.channels;
    const Index stack = plane / s.between;
    std::fill_n(blend, width, Real{});
    for (Index tap = 0; tap < Index{s.z.window} * s.y.window; ++tap) {
      const Index z_tap = s.z.first + stack % s.z.output * s.z.window + tap / s.y.window;
      const Index y_tap = s.y.first + y * s.y.window + tap % s.y.window;
      const Index source =
          (stack / s.z.output * s.z.input + taps.sources[z_tap]) * s.between + plane % s.between;
      const auto weight = static_cast<Real>(taps.weights[z_tap] * taps.weights[y_tap]);
      visit_dtype(input.dtype, [&](auto type) {
        const auto* from =
            input.data<const decltype(type)>() + (source * s.y.input + taps.sources[y_tap]) * width;
        for (Index x = 0; x < width; ++x) blend[x] += weight * static_cast<Real>(from[x]);
      });
    }
  }

  Spec output_;
  ImageAxes axes_;
  PerAxis<Resampling> resamplings_;
  KernelTypes types_;
};

/// The extents that the parameters ask for.
PerAxis<Index> wanted_extents(const Job& job, const PerAxis<Index>& extents, bool across_planes) {
  const Attributes& size = job.parameter("size");
  const Attributes& scale = job.parameter("scale");
  const Attributes& depth = job.parameter("size_z");
  if (size.is_none() == scale.is_none() && (!size.is_none() || depth.is_none())) {
    refuse("give either --size or --scale");
  }
  if (across_planes && scale.is_none() && depth.is_none()) refuse("--3d needs --size-z or --scale");
  PerAxis<Index> wanted = extents;
  for (std::size_t i = 0; i < 3 && !scale.is_none(); ++i) {
    const double scaled = std::rint(static_cast<double>(extents[i]) * scale.real());
    if (scaled > largest_side)
      refuse("--scale gives a side of over ", Index(largest_side), " pixels");
    wanted[i] = std::max<Index>(static_cast<Index>(scaled), 1);
  }
  if (!size.is_none()) std::copy_n(size.integers().begin(), 2, wanted.begin());
  if (!depth.is_none()) wanted[2] = depth.integer();
  return wanted;
}

/// Makes `wanted` pixels of the first `extents` along each axis.
Value resized(Job& job, const Value& image, const ImageAxes& axes, const PerAxis<Index>& extents,
              const PerAxis<Index>& wanted, Resampling::Method method, Border border, DType dtype) {
  if (method == Resampling::Method::nearest && is_wide_integer(image.dtype())) {
    // Pixels pass through float64, which holds a half of each.
    constexpr Wide base = Wide{1} << 32;
    const auto half = [&](const WideFunction& function) {
      const Value part = add_exact(job, {{"a", image}}, function, DType::float64);
      return resized(job, part, axes, extents, wanted, method, border, DType::int64);
    };
    return add_exact(job,
                     {{"high", half(on_wide([](Wide a, Wide /*none*/) { return a / base; }))},
                      {"low", half(on_wide([](Wide a, Wide /*none*/) { return a % base; }))}},
                     on_wide([](Wide high, Wide low) { return high * base + low; }), dtype);
  }
  const PerAxis<int> numbers = numbers_of(axes);
  Spec output = image.spec();
  PerAxis<Resampling> resamplings;
  for (std::size_t i = 0; i < 3 && numbers[i] >= 0; ++i) {
    if (wanted[i] != image.shape()[numbers[i]]) output = with_extent(output, numbers[i], wanted[i]);
    resamplings[i] = {extents[i], wanted[i], method, border};
    scale_pixel_size(output, std::array{"x", "y", "z"}[i], resamplings[i].step());
  }
  output = Spec::array(dtype, output.shape, output.axes, output.attributes);
  return job.add<ResizePass>({image}, image.spec(), output, axes, resamplings);
}

PerAxis<Index> extents_of(const Value& image, const ImageAxes& axes) {
  PerAxis<Index> extents{};
  for (std::size_t i = 0; i < 3; ++i) {
    extents[i] = numbers_of(axes)[i] < 0 ? 1 : image.shape()[numbers_of(axes)[i]];
  }
  return extents;
}

void plan_resize(Job& job) {
  using Method = Resampling::Method;
  const Value image = image_input(job);
  const bool across_planes = is_3d(job, "size_z");
  const ImageAxes axes = ImageAxes::of(image, across_planes);
  if (axes.y < 0) fail(image.origin(), " is a single line, but resizing needs rows");
  const PerAxis<Index> extents = extents_of(image, axes);
  const PerAxis<Index> wanted = wanted_extents(job, extents, across_planes);
  const std::string& name = job.parameter("method").text();
  const Method method = name == "nearest" || holds_labels(image.spec()) ? Method::nearest
                        : name == "linear"                              ? Method::linear
                        : name == "cubic"                               ? Method::cubic
                                                                        : Method::area;
  const Mix resizing = [&](const Value& pixels, DType dtype) {
    return resized(job, pixels, axes, extents, wanted, method, border_of(job), dtype);
  };
  const DType dtype = chosen_dtype(job, image.dtype());
  job.set_output("result", method == Method::nearest ? resizing(image, dtype)
                                                     : mixed(job, image, dtype, resizing));
}

}  // namespace

Value middles_of_blocks(Job& job, const Value& image, const std::array<Index, 3>& block) {
  const ImageAxes axes = ImageAxes::of(image, block[2] > 1);
  PerAxis<Index> extents = extents_of(image, axes);
  PerAxis<Index> wanted{};
  for (std::size_t i = 0; i < 3; ++i) {
    wanted[i] = extents[i] / block[i];
    extents[i] = wanted[i] * block[i];
  }
  return resized(job, image, axes, extents, wanted, Resampling::Method::nearest, Border::replicate,
                 image.dtype());
}

Operation resize() {
  OperationDescriptor descriptor = filter_descriptor(
      "resize", "Changes the number of pixels",
      "The image's outer edges stay in place, and its pixel size changes to match. For shrinking, "
      "area averages every pixel, while the others sample and may alias. Labels always take the "
      "nearest pixel, and colours count by their alpha.",
      {Parameter::of(Parameter::Type::size, "size", "The result's WIDTHxHEIGHT")
           .between(1, largest_side)
           .unit("pixels")
           .optional(),
       Parameter::real("scale", "A factor on each side, in place of --size").above(0).optional(),
       Parameter::integer("size_z", "The result's depth with --3d")
           .between(1, largest_side)
           .unit("planes")
           .optional(),
       Parameter::choice("method", "How to interpolate", {"linear", "nearest", "cubic", "area"}),
       result_type_parameter()},
      Parameter::choice("border", "What lies beyond the edge", {"replicate", "reflect", "zero"}));
  descriptor.example = filter_example("photo.png --scale 0.4 --method area -o small.png",
                                      Attributes::group({{"scale", 0.4}, {"method", "area"}}));
  descriptor.agreement = agrees_but_for_rounding;
  descriptor.trials = {filter_trial("cubic, in colour", DType::uint8,
                                    {{"scale", 1.5}, {"method", "cubic"}}, {9, 14, 3})};
  return {descriptor, plan_resize};
}

}  // namespace plenor::improc
