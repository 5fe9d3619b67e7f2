// Block matching by the sum of absolute differences.
#include "kernels.hpp"
#include "matching.hpp"

namespace plenor::stereo {
namespace {

/// One frame on the host. Running sums down the columns and along the rows make the cost of a
/// window independent of its size.
template <class Pixel, class Cost>
class BlockMatcher {
 public:
  /// `scratch` holds two rows of costs.
  BlockMatcher(const Search& search, const Pixel* left, const Pixel* right, Cost* scratch)
      : search_(search),
        views_{left, right},
        columns_(scratch),
        costs_(scratch + Index{search.width} * search.count),
        chooser_(search) {}

  void match(Tile& tile, float* disparities) {
    const Search& s = search_;
    std::fill(columns_, costs_, Cost{0});
    for (int y = s.top - s.radius; y < s.top + s.radius; ++y) add_row(y, std::plus<>());
    for (int y = s.top; y < s.top + s.rows; ++y) {
      add_row(y + s.radius, std::plus<>());
      sum_windows();
      chooser_.start(costs_);
      for (int x = s.left; x < s.left + s.columns; ++x) *disparities++ = disparity_at(x);
      add_row(y - s.radius, std::minus<>());
      if (y % 16 == 0) tile.report(static_cast<double>(y - s.top) / s.rows);
    }
  }

 private:
  static constexpr Cost no_cost = RowChooser<Cost>::no_cost;

  /// A pixel's value or, with a cap, its clipped horizontal Sobel gradient.
  Pixel compared_at(int view, int x, int y) const {
    const auto at = [&](int dx, int dy) -> int {
      return views_[view][Index{std::clamp(y + dy, 0, search_.height - 1)} * search_.width +
                          std::clamp(x + dx, 0, search_.width - 1)];
    };
    if (search_.cap == 0) return static_cast<Pixel>(at(0, 0));
    const int gradient = at(1, -1) - at(-1, -1) + 2 * (at(1, 0) - at(-1, 0)) + at(1, 1) - at(-1, 1);
    return static_cast<Pixel>(std::clamp(gradient >> search_.shift, -search_.cap, search_.cap) +
                              search_.cap);
  }

  /// Rows outside the picture add nothing, which clips the window.
  template <class Combine>
  void add_row(int y, Combine combine) {
    if (y < 0 || y >= search_.height) return;
    const int width = search_.width;
    const int count = search_.count;
    reversed_right_.clear();
    for (int x = width - 1 - search_.first; x > -search_.first - count; --x) {
      reversed_right_.push_back(compared_at(1, x, y));
    }
    for (int x = 0; x < width; ++x) {
      const Pixel left = compared_at(0, x, y);
      const Pixel* right = reversed_right_.data() + (width - 1 - x);
      Cost* column = columns_ + Index{x} * count;
      for (int i = 0; i < count; ++i) {
        const Pixel other = right[i];
        const auto difference = static_cast<Pixel>(std::max(left, other) - std::min(left, other));
        column[i] = static_cast<Cost>(combine(column[i], Cost{difference}));
      }
    }
  }

  void sum_windows() {
    const int width = search_.width;
    const int count = search_.count;
    const int radius = search_.radius;
    std::vector<Cost> window(static_cast<std::size_t>(count));
    const auto add_column = [&](int x, auto combine) {
      if (x < 0 || x >= width) return;
      const Cost* column = columns_ + Index{x} * count;
      std::transform(window.begin(), window.end(), column, window.begin(), combine);
    };
    for (int x = 0; x < radius; ++x) add_column(x, std::plus<Cost>());
    for (int x = 0; x < width; ++x) {
      add_column(x + radius, std::plus<Cost>());
      // Skip the candidates whose window leaves the right picture.
      const int least = std::min(x + radius, width - 1) - (width - 1) - search_.first;
      const int most = std::max(x - radius, 0) - search_.first;
      Cost* costs = costs_ + Index{x} * count;
      std::copy(window.begin(), window.end(), costs);
      std::fill(costs, costs + std::clamp(least, 0, count), no_cost);
      std::fill(costs + std::clamp(most + 1, 0, count), costs + count, no_cost);
      add_column(x - radius, std::minus<Cost>());
    }
  }

  float disparity_at(int x) const {
    const auto [index, rival, passed] = chooser_.choose(x);
    const Cost* at = costs_ + Index{x} * search_.count + index;
    const bool unrivalled = search_.uniqueness >= 0 && search_.count > 3 && rival == no_cost;
    if (!passed || *at == no_cost || unrivalled) return unknown;
    const auto whole = static_cast<float>(search_.first + index);
    if (index == 0 || index == search_.count - 1 || at[-1] == no_cost || at[1] == no_cost) {
      return whole;
    }
    // The parabola's vertex stays short of half a pixel, so that rounding gives the winner back.
    constexpr float limit = 0.5F - 0x1p-15F;
    const auto fall = static_cast<float>(at[-1] - *at);
    const auto rise = static_cast<float>(at[1] - *at);
    return whole + std::clamp((fall - rise) / (2 * (fall + rise)), -limit, limit);
  }

  Search search_;
  std::array<const Pixel*, 2> views_;
  Cost* columns_;
  Cost* costs_;
  std::vector<Pixel> reversed_right_;
  RowChooser<Cost> chooser_;
};

/// The scratch of stereo/sad_cpu.cl, in costs.
struct CpuBands {
  CpuBands(const Search& search, const Device& device)
      : items(std::clamp<Index>(search.rows / (8 + search.radius), 1, device.compute_units)),
        // An odd number of cache lines keeps the candidates' rows in different sets.
        pitch(round_up(search.width, 64) + 160),
        share(round_up((2 * Index{search.count} + 10) * pitch + 4 * Index{192}, 64)) {}

  Index items, pitch, share;
};

class SadPass : public MatchPass {
 public:
  SadPass(const Spec& picture, const Search& search)
      : MatchPass(picture, search, search.radius + 1, search.radius + 1) {}

  plugin::Layout layout() const override {
    plugin::Layout layout =
        filling("matching blocks", with_pixels(picture(), DType::float32), 4.0 * settings().count);
    layout.has_device_map = true;
    return layout;
  }
  Shape preferred_tile(const Device& device) const override { return even_bands(device, 1); }

  void map_host(Tile& tile) const override {
    const bool deep = picture().dtype == DType::uint16;
    if (cost_type() == DType::uint16) {
      deep ? on_host<std::uint16_t, std::uint16_t>(tile)
           : on_host<std::uint8_t, std::uint16_t>(tile);
    } else {
      deep ? on_host<std::uint16_t, std::uint32_t>(tile)
           : on_host<std::uint8_t, std::uint32_t>(tile);
    }
  }
  void map_device(Tile& tile) const override {
    runs_gpu_variant(tile.device()) ? on_gpu(tile) : on_cpu(tile);
  }

 private:
  /// Raw sums always take 32 bits, so that no block size is slower than another.
  DType cost_type() const {
    const Index block = 2 * settings().radius + 1;
    const bool fits = settings().cap > 0 && block * block * 2 * settings().cap < 0xFFFF;
    return fits ? DType::uint16 : DType::uint32;
  }
  Index bytes_of(Index costs) const { return costs * traits(cost_type()).bytes; }

  void declare_scratch(const Search& search, const Device& device,
                       Footprint& footprint) const override {
    const Index row = Index{search.width} * search.count;
    if (plugin::is_host(device)) {
      footprint.allocates<std::byte>(bytes_of(2 * row));
    } else if (runs_gpu_variant(device)) {
      footprint.allocates<std::uint16_t>(2 * Index{search.width} * search.height);
      footprint.allocates<std::byte>(bytes_of(row * search.rows));
      footprint.allocates<std::byte>(bytes_of(row * search.rows));
      footprint.allocates<std::uint16_t>(Index{search.width} * search.rows);
    } else {
      const CpuBands bands(search, device);
      footprint.allocates<std::byte>(bytes_of(bands.items * bands.share));
    }
  }

  template <class Pixel, class Cost>
  void on_host(Tile& tile) const {
    const Search search = search_in(tile.region());
    const Buffer scratch = tile.allocate<Cost>(2 * Index{search.width} * search.count);
    for (Index frame = 0; frame < frames_in(tile.region()); ++frame) {
      const Index offset = frame * search.width * search.height;
      BlockMatcher<Pixel, Cost>(search, tile.input(0).data<Pixel>() + offset,
                                tile.input(1).data<Pixel>() + offset, scratch.data<Cost>())
          .match(tile, tile.output().data<float>() + frame * search.columns * search.rows);
    }
  }

  void on_cpu(Tile& tile) const {
    const Search search = search_in(tile.region());
    const CpuBands bands(search, tile.device());
    const auto program =
        tile.build(kernels::sad_cpu, kernel_types(cost_type(), cost_type(), false));
    const Buffer scratch = tile.allocate<std::byte>(bytes_of(bands.items * bands.share));
    for (Index frame = 0; frame < frames_in(tile.region()); ++frame) {
      program.launch("sad_bands", bands.items, 1, tile.input(0), tile.input(1),
                     frame * search.width * search.height, tile.output(),
                     frame * search.columns * search.rows, search,
                     static_cast<std::int32_t>(divide_up(search.rows, bands.items)), scratch,
                     bands.share, static_cast<std::int32_t>(bands.pitch));
    }
  }

  void on_gpu(Tile& tile) const {
    const Search search = search_in(tile.region());
    const Index width = search.width;
    const Index volume_bytes = bytes_of(width * search.rows * search.count);
    const auto program = tile.build(kernels::sad_gpu, kernel_types(cost_type(), cost_type(), true));
    const Buffer compared = tile.allocate<std::uint16_t>(2 * width * search.height);
    const Buffer columns = tile.allocate<std::byte>(volume_bytes);
    const Buffer volume = tile.allocate<std::byte>(volume_bytes);
    const Buffer right_index = tile.allocate<std::uint16_t>(width * search.rows);
    // Segments grow with the block, so that starting a running sum stays a small part of them.
    const std::int32_t segment = std::max(128, 8 * search.radius);
    const plugin::Items pixels(width, search.rows);
    for (Index frame = 0; frame < frames_in(tile.region()); ++frame) {
      program.launch("sad_prefilter", {width, search.height, 2}, gpu_group, tile.input(0),
                     tile.input(1), frame * width * search.height, compared, search);
      program.launch("sad_columns", {search.count, width, divide_up(search.rows, segment)}, {32, 2},
                     compared, columns, search, segment);
      program.launch("sad_windows", {search.count, search.rows, divide_up(width, segment)}, {32, 2},
                     columns, volume, search, segment);
      if (search.tolerance >= 0) {
        program.launch("right_winners", pixels, group_for(program, "right_winners"), volume,
                       right_index, search);
      }
      program.launch("sad_winners", pixels, group_for(program, "sad_winners"), volume, right_index,
                     tile.output(), frame * search.columns * search.rows, search);
    }
  }
};

}  // namespace

Value match_blocks(Job& job, const Value& left, const Value& right, const Search& search) {
  return job.add<SadPass>({left, right}, left.spec(), search);
}

}  // namespace plenor::stereo
