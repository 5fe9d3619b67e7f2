// Block matching by the sum of absolute differences.
#include "kernels.hpp"
#include "sad_host.hpp"

namespace plenor::stereo {
namespace {

/// The scratch of stereo/sad_cpu.cl, in costs.
struct CpuBands {
  CpuBands(const Search& search, const Device& device)
      : items(std::clamp<Index>(search.rows / (8 + search.radius), 1, device.compute_units)),
        // With 16 lanes or 32, whichever takes more.
        share(std::max(costs(search, 16), costs(search, 32))) {}

  static Index costs(const Search& search, Index lanes) {
    const Index steps = divide_up(search.width, lanes);
    const Index margins = 2 * Index{search.radius} + 3;
    const Index vectors =
        (margins + 2) * (2 * steps + search.count) + (steps + margins) * search.count + 6 * steps;
    return round_up(vectors * lanes, 64);
  }

  Index items, share;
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
  DType cost_type() const {
    const Index block = 2 * settings().radius + 1;
    const Index brightest = picture().dtype == DType::uint8 ? 0xFF : 0xFFFF;
    const bool fits =
        block * block * (settings().cap > 0 ? 2 * Index{settings().cap} : brightest) < 0xFFFF;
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
    const DType gradient = picture().dtype == DType::uint8 ? DType::int16 : DType::int32;
    const auto program = tile.build(
        kernels::sad_cpu, kernel_types(cost_type(), cost_type(), false)("GRADIENT", gradient));
    const Buffer scratch = tile.allocate<std::byte>(bytes_of(bands.items * bands.share));
    for (Index frame = 0; frame < frames_in(tile.region()); ++frame) {
      program.launch("sad_bands", bands.items, 1, tile.input(0), tile.input(1),
                     frame * search.width * search.height, tile.output(),
                     frame * search.columns * search.rows, search,
                     static_cast<std::int32_t>(divide_up(search.rows, bands.items)), scratch,
                     bands.share);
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
