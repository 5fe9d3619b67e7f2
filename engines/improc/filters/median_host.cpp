#include "filters/median_host.hpp"

#include <numeric>

#include "filters/pixels.hpp"

namespace plenor::improc {
namespace {

using namespace plugin;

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
void find_medians(Tile& tile, const Stencil& s, const Keys<Key>& pixels) {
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

}  // namespace

void declare_host_median(Footprint& footprint, const Stencil& stencil, DType dtype) {
  const HostSizes sizes(stencil, dtype);
  footprint.allocates<std::byte>((sizes.keys + stencil.width()) * traits(dtype).bytes);
  footprint.allocates<std::uint32_t>(2 * sizes.keys + CountTree::size_for(sizes.bins));
}

void median_on_host(Tile& tile, const Stencil& stencil) {
  visit_keys(tile.input().dtype, false, [&](auto pixels) { find_medians(tile, stencil, pixels); });
}

}  // namespace plenor::improc
