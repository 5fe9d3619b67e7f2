// The median of a window.
#include <numeric>

#include "filters/kernel_setup.hpp"
#include "filters/operations.hpp"
#include "filters/parameters.hpp"
#include "filters/pixels.hpp"
#include "kernels.hpp"

namespace plenor::improc {
namespace {

using namespace plugin;

constexpr double largest_window = 1023;

/// A histogram with levels above it, each bin of which counts 16 of the level below.
class CountTree {
 public:
  /// The counts that a tree of `bins` bins needs, at most.
  static Index size_for(Index bins) { return bins + bins / 8 + 256; }

  CountTree(std::uint32_t* counts, Index bins) {
    std::fill_n(counts, size_for(bins), 0);
    do {
      levels_.push_back(counts);
      bins = divide_up(bins, 16);
      counts += 16 * bins;
    } while (bins > 1);
  }

  void add(std::uint32_t bin, int change) {
    for (std::uint32_t* level : levels_) {
      level[bin] += change;
      bin /= 16;
    }
  }

  /// The bin of the entry that has `rank` others before it.
  std::uint32_t find(std::uint32_t rank) const {
    std::uint32_t bin = 0;
    for (auto level = levels_.rbegin(); level != levels_.rend(); ++level) {
      for (bin *= 16; (*level)[bin] <= rank; ++bin) rank -= (*level)[bin];
    }
    return bin;
  }

 private:
  std::vector<std::uint32_t*> levels_;
};

/// Huang's algorithm on one channel of one row: the window's histogram slides along it, and gains
/// and loses a column at each step. `bins` is the row's first window, among padded planes.
template <class Found>
void slide(const Stencil& s, const std::uint32_t* bins, CountTree& window, const Found& found) {
  const auto change_column = [&](Index x, int change) {
    for (Index dz = 0; dz < s.z.window; ++dz) {
      const std::uint32_t* column = bins + dz * padded_area(s) + x * s.channels;
      for (Index dy = 0; dy < s.y.window; ++dy) window.add(column[dy * s.padded_width()], change);
    }
  };
  const auto middle = static_cast<std::uint32_t>(s.x.window * s.y.window * s.z.window / 2);
  for (Index x = 1 - s.x.window; x < s.x.padded(); ++x) {
    if (x < s.x.output) change_column(x + s.x.window - 1, 1);
    if (x >= 0 && x < s.x.output) found(x, window.find(middle));
    if (x >= 0) change_column(x, -1);
  }
}

/// What the host map holds for one output plane.
struct HostSizes {
  HostSizes(const Stencil& s, DType dtype)
      : keys(padded_area(s) * s.z.window),
        bins(traits(dtype).bytes <= 2 ? Index{1} << (8 * traits(dtype).bytes) : keys) {}
  Index keys;
  Index bins;
};

/// Gives each key a bin, in order. A narrow key is its own bin; wide ones get their ranks, and
/// `order` then says where the key of each rank is.
template <class Key>
void assign_bins(const Key* keys, Index count, std::uint32_t* bins, std::uint32_t* order) {
  if constexpr (sizeof(Key) <= 2) {
    std::copy_n(keys, count, bins);
  } else {
    std::iota(order, order + count, 0);
    std::sort(order, order + count, [&](auto a, auto b) { return keys[a] < keys[b]; });
    for (std::uint32_t rank = 0; rank < count; ++rank) bins[order[rank]] = rank;
  }
}

template <class Key>
void median_on_host(Tile& tile, const Stencil& s, const Keys<Key>& pixels) {
  const HostSizes sizes(s, tile.input().dtype);
  const Buffer key_memory = tile.allocate<Key>(sizes.keys + s.width());
  const Buffer bin_memory =
      tile.allocate<std::uint32_t>(2 * sizes.keys + CountTree::size_for(sizes.bins));
  Key* keys = key_memory.data<Key>();
  Key* medians = keys + sizes.keys;
  auto* bins = bin_memory.data<std::uint32_t>();
  std::uint32_t* order = bins + sizes.keys;
  CountTree window(order + sizes.keys, sizes.bins);
  for (Index plane = 0; plane < s.planes; ++plane) {
    for (Index dz = 0; dz < s.z.window; ++dz) {
      read_plane(pixels, tile.input(), s, plane, dz, keys + dz * padded_area(s));
    }
    assign_bins(keys, sizes.keys, bins, order);
    for (Index y = 0; y < s.y.output; ++y) {
      for (Index c = 0; c < s.channels; ++c) {
        slide(s, bins + y * s.padded_width() + c, window, [&](Index x, std::uint32_t bin) {
          medians[x * s.channels + c] = sizeof(Key) <= 2 ? static_cast<Key>(bin) : keys[order[bin]];
        });
      }
      pixels.write(tile.output(), s.output_row(plane, y), medians, s.width());
      tile.report(static_cast<double>(plane * s.y.output + y) / s.planes / s.y.output);
    }
  }
}

/// The kernels, each of which is the fastest for some windows and types.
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
      const HostSizes sizes(s, input_dtype());
      footprint.allocates<std::byte>((sizes.keys + s.width()) * traits(input_dtype()).bytes);
      footprint.allocates<std::uint32_t>(2 * sizes.keys + CountTree::size_for(sizes.bins));
    } else if (!is_per_pixel(device)) {
      patches(s, device).declare(footprint);
    }
  }

  void map_host(Tile& tile) const override {
    visit_keys(input_dtype(), false,
               [&](auto pixels) { median_on_host(tile, stencil(tile.region()), pixels); });
  }

  void map_device(Tile& tile) const override {
    const Stencil s = stencil(tile.region());
    const Program program = build(tile);
    if (is_per_pixel(tile.device())) {
      program.launch("median", gpu_items(s, 2), {64, 2}, tile.input(), tile.output(), s);
    } else if (method_ == Method::ranks) {
      const auto most = static_cast<std::int32_t>(ranked_pixels(s, tile.device()));
      patches(s, tile.device()).run(tile, program, "median", most);
    } else {
      patches(s, tile.device()).run(tile, program, "median");
    }
  }

 private:
  bool is_per_pixel(const Device& device) const {
    return wants_gpu_kernels(device) && method_ <= Method::selection;
  }

  /// A window of over 65,535 pixels overflows narrower counters.
  DType count_type() const { return halo().volume() > 65535 ? DType::uint32 : DType::uint16; }

  Program build(Tile& tile) const {
    Defines defines = types_.defines(wants_gpu_kernels(tile.device()))("NAN_IS_LOWEST", false);
    if (method_ == Method::ranks) return build_filter(tile, kernels::filter_median_ranks, defines);
    if (method_ == Method::histograms) {
      return build_filter(tile, kernels::filter_median_bytes, defines("COUNT", count_type()));
    }
    defines("SIDE", method_ == Method::network ? halo().x.size() : 0);
    return build_filter(tile, kernels::filter_median_small,
                        defines("MOST_KEYS", most_selected_keys));
  }

  /// Small squares sort quickly and make many work-items, but each sorts its halo again.
  Index square_side(const Device& device) const {
    const Index least = wants_gpu_kernels(device) ? 16 : 48;
    return std::max({least, halo().x.size(), halo().y.size()});
  }

  Index ranked_pixels(const Stencil& s, const Device& device) const {
    const auto padded = [&](const StencilAxis& axis) {
      return std::min<Index>(square_side(device), axis.output) + axis.window - 1;
    };
    const Index count = round_up(padded(s.x) * padded(s.y) * s.z.window, 64);
    if (count > 1 << 30) throw Error(Status::out_of_memory, "the median's window is too large");
    return count;
  }

  PatchLaunch patches(const Stencil& s, const Device& device) const {
    if (method_ == Method::ranks) {
      const Index bytes = 2 * ranked_pixels(s, device) * (4 + traits(types_.work).bytes);
      return PatchLaunch::of_squares(s, types_, device, square_side(device), bytes);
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

void plan(Job& job) {
  const Value image = image_input(job);
  job.set_output("result", job.add<MedianPass>({image}, image, window_of(job)));
}

}  // namespace

Operation median() {
  OperationDescriptor descriptor = filter_descriptor(
      "median", "Removes specks with the median of a window",
      "The border repeats the edge pixel by default, as in OpenCV's medianBlur. Of an even number "
      "of pixels it takes the upper middle one. A NaN ranks above every number.",
      window_parameters(largest_window), border_parameter(Border::replicate));
  descriptor.example =
      filter_example("noisy.tif --size 5 -o clean.tif", Attributes::group({{"size", "5"}}));
  descriptor.trials = {filter_trial("3 x 3 floats", DType::float32, {{"size", "3"}}),
                       filter_trial("selection", DType::uint16, {{"size", "7x3"}}),
                       filter_trial("histograms", DType::uint8, {{"size", "19"}}, {9, 23}),
                       filter_trial("ranks", DType::float32, {{"size", "9"}}, {9, 23})};
  return {descriptor, plan};
}

}  // namespace plenor::improc
