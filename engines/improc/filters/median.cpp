// The median of a window.
#include "filters/kernel_setup.hpp"
#include "filters/median_gpu.hpp"
#include "filters/median_host.hpp"
#include "filters/parameters.hpp"
#include "kernels.hpp"
#include "operations.hpp"

namespace plenor::improc {
namespace {

using namespace plugin;

constexpr double largest_median = 1023;

/// The CPU kernels, each of which is the fastest for some windows and types. A GPU has the first
/// two, and sorts squares in place of the others.
enum class Method { network, selection, histograms, ranks };

constexpr Index most_selected_keys = 169;

Method method_for(const Halo& halo, DType dtype) {
  const Index side = halo.x.size();
  const Index bytes = traits(dtype).bytes;
  if (halo.z.size() == 1 && halo.y.size() == side && (side == 3 || side == 5)) {
    return Method::network;
  }
  // Selection takes a round for each bit, on vectors that hold fewer keys the wider they are.
  if (halo.volume() <= most_selected_keys && halo.volume() * bytes * bytes <= 800) {
    return Method::selection;
  }
  return bytes == 1 ? Method::histograms : Method::ranks;
}

class MedianPass : public StencilPass {
 public:
  MedianPass(const Value& image, const Neighbourhood& around)
      : StencilPass(image, around, image.dtype()),
        method_(method_for(around.halo, image.dtype())),
        types_(KernelTypes::keys(image.dtype())) {
    layout_.has_device_map = true;
    const Index edge = (method_ == Method::histograms ? 1 : halo().y.size()) * halo().z.size();
    layout_.cost = static_cast<double>(method_ == Method::network ? 4 * edge : 40 + 8 * edge);
  }

  void footprint(const Region& region, const Device& device, Footprint& footprint) const override {
    StencilPass::footprint(region, device, footprint);
    const Stencil s = stencil(region);
    if (is_host(device)) {
      declare_host_median(footprint, s, input_dtype());
    } else if (!wants_gpu_kernels(device)) {
      patches(s, device).declare(footprint);
    } else if (sorts_squares(device)) {
      SortedSquares(s, types_).declare(footprint);
    }
  }

  void map_host(Tile& tile) const override { median_on_host(tile, stencil(tile.region())); }

  void map_device(Tile& tile) const override {
    const Stencil s = stencil(tile.region());
    const bool gpu = wants_gpu_kernels(tile.device());
    const Defines defines = types_.defines(gpu)("NAN_IS_LOWEST", false);
    if (gpu && sorts_squares(tile.device())) return SortedSquares(s, types_).run(tile, defines);
    const Program program = build(tile, defines);
    if (gpu && method_ == Method::network) {
      program.launch("median", gpu_items(s, 2), {64, 2}, tile.input(), tile.output(), s);
    } else if (gpu) {
      const Index group = std::min(gpu_width, program.group_limit("median"));
      Items items = gpu_items(s, block_rows);
      items.counts[0] = divide_up(s.x.output, block_width) * s.channels * group;
      program.launch("median", items, group, tile.input(), tile.output(), s, Local{block_bytes()});
    } else if (method_ == Method::ranks) {
      patches(s, tile.device())
          .run(tile, program, "median", static_cast<std::int32_t>(ranked_pixels(s)));
    } else {
      patches(s, tile.device()).run(tile, program, "median");
    }
  }

 private:
  /// A GPU's group selects among the windows of so many columns and rows.
  static constexpr Index block_width = 32;
  static constexpr Index block_rows = 8;

  std::size_t block_bytes() const {
    const Index keys = (block_width + halo().x.size() - 1) * (block_rows + halo().y.size() - 1);
    return static_cast<std::size_t>(keys * halo().z.size() * traits(types_.work).bytes);
  }

  bool sorts_squares(const Device& gpu) const {
    if (method_ != Method::selection) return method_ != Method::network;
    return block_bytes() > std::min<std::uint64_t>(gpu.local_memory, 32 << 10) / 2;
  }

  /// A window of over 65,535 pixels overflows narrower counters.
  DType count_type() const { return halo().volume() > 65535 ? DType::uint32 : DType::uint16; }

  Program build(Tile& tile, Defines defines) const {
    if (method_ == Method::ranks) return build_filter(tile, kernels::filter_median_ranks, defines);
    if (method_ == Method::histograms) {
      return build_filter(tile, kernels::filter_median_bytes, defines("COUNT", count_type()));
    }
    defines("SIDE", method_ == Method::network ? halo().x.size() : 0)("BLOCK_ROWS", block_rows);
    return build_filter(tile, kernels::filter_median_small,
                        defines("MOST_KEYS", most_selected_keys)("BLOCK_WIDTH", block_width));
  }

  /// Small squares sort quickly and make many work-items, but each sorts its halo again.
  Index square_side() const { return std::max<Index>({48, halo().x.size(), halo().y.size()}); }

  Index ranked_pixels(const Stencil& s) const {
    const auto padded = [&](const StencilAxis& axis) {
      return std::min<Index>(square_side(), axis.output) + axis.window - 1;
    };
    const Index count = round_up(padded(s.x) * padded(s.y) * s.z.window, 64);
    if (count > 1 << 30) throw Error(Status::out_of_memory, "the median's window is too large");
    return count;
  }

  PatchLaunch patches(const Stencil& s, const Device& device) const {
    if (method_ == Method::ranks) {
      const Index bytes = 2 * ranked_pixels(s) * (4 + traits(types_.work).bytes);
      return PatchLaunch::of_squares(s, types_, device, square_side(), bytes);
    }
    const Index histogram_lines = 17 * 16 * traits(count_type()).bytes + 1;
    return PatchLaunch::of_lines(s, types_, device,
                                 method_ == Method::network     ? s.y.window + 1
                                 : method_ == Method::selection ? s.y.window * s.z.window
                                                                : histogram_lines);
  }

  Method method_;
  KernelTypes types_;
};

void plan_median(Job& job) {
  const Value image = image_input(job);
  job.set_output("result", job.add<MedianPass>({image}, image, window_of(job)));
}

}  // namespace

Operation median() {
  OperationDescriptor descriptor = filter_descriptor(
      "median", "Removes specks with the median of a window",
      "The border repeats the edge pixel by default, as in OpenCV's medianBlur. Of an even number "
      "of pixels it takes the upper middle one. A NaN ranks above every number.",
      window_parameters(largest_median), border_parameter(Border::replicate));
  descriptor.example =
      filter_example("noisy.tif --size 5 -o clean.tif", Attributes::group({{"size", "5"}}));
  descriptor.trials = {filter_trial("3 x 3 floats", DType::float32, {{"size", "3"}}),
                       filter_trial("selection", DType::uint16, {{"size", "7x3"}}),
                       filter_trial("histograms", DType::uint8, {{"size", "19"}}, {9, 23}),
                       filter_trial("ranks", DType::float32, {{"size", "9"}}, {9, 23})};
  return {descriptor, plan_median};
}

}  // namespace plenor::improc
