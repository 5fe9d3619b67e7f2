// Semi-global matching: a census cost, smoothed along four paths into each pixel.
//
// Horizontal paths span the picture. Vertical ones start a little outside fixed bands of rows,
// which makes the bands independent: they run in parallel and in the cache, and the result does
// not depend on how they are dealt out.
#include "kernels.hpp"
#include "sgm_host.hpp"

namespace plenor::stereo {
namespace {

/// Where memory forces a tile to be narrower than the picture, its paths start this far outside.
constexpr int side_run_up = 64;
/// A tile that was narrower still would spend nearly all its time outside itself.
constexpr Index narrowest_tile = 128;

class SgmPass : public MatchPass {
 public:
  SgmPass(const Spec& picture, const Search& search)
      : MatchPass(picture, search, run_up + search.radius, side_run_up + search.radius) {}

  plugin::Layout layout() const override {
    plugin::Layout layout =
        filling("matching", with_pixels(picture(), DType::uint32), 8.0 * settings().count);
    layout.grain[row_axis(picture())] = band_rows;
    layout.grain[row_axis(picture()) + 1] = narrowest_tile;
    layout.has_device_map = true;
    return layout;
  }
  Shape preferred_tile(const Device& device) const override {
    return even_bands(device, band_rows);
  }

  void map_host(Tile& tile) const override {
    picture().dtype == DType::uint16 ? on_host<std::uint16_t>(tile) : on_host<std::uint8_t>(tile);
  }
  void map_device(Tile& tile) const override {
    takes_gpu_variant(tile.device()) ? on_gpu(tile) : on_cpu(tile);
  }

 private:
  /// A path's costs at two pixels. Its kernels have a few words besides.
  Index path_memory() const { return 2 * Index{settings().count}; }
  bool takes_gpu_variant(const Device& device) const {
    return runs_gpu_variant(device, path_memory() + 64);
  }

  static Index padded_pitch(const Search& search) {
    return round_up(search.width, 64) + round_up(search.count + 2 * search.radius, 64) + 64;
  }
  Index padded_bytes(const Search& search) const {
    return 2 * padded_pitch(search) * search.height * traits(picture().dtype).bytes;
  }
  /// The bytes that `lay_out` in stereo/sgm_cpu.cl takes, with vectors of 64.
  static Index band_scratch(const Search& search) {
    const Index width = round_up(search.width, 64);
    const Index slot = search.count + 1;
    return round_up(64 * (2 * width * slot + 7 * width + 11 * slot + 8), 256);
  }
  static Index cpu_items(const Search& search, const Device& device) {
    return std::min<Index>(divide_up(search.rows, band_rows), device.compute_units);
  }
  static Index feature_count(const Search& search) {
    return 2 * Index{search.width + search.count} * search.height;
  }

  void declare_scratch(const Search& search, const Device& device,
                       Footprint& footprint) const override {
    const Index pixels = Index{search.width} * search.rows;
    if (plugin::is_host(device)) {
      footprint.allocates<Byte>(2 * Band::volume(search));
      return;
    }
    footprint.allocates<Byte>(padded_bytes(search));
    if (takes_gpu_variant(device)) {
      footprint.allocates<std::uint32_t>(feature_count(search));
      footprint.allocates<Byte>(pixels * search.count);
      footprint.allocates<Byte>(pixels * search.count);
      footprint.allocates<std::uint16_t>(pixels);
    } else {
      footprint.allocates<Byte>(cpu_items(search, device) * band_scratch(search));
    }
  }

  template <class Pixel>
  void on_host(Tile& tile) const {
    const Search search = search_in(tile.region());
    const Buffer volumes = tile.allocate<Byte>(2 * Band::volume(search));
    for (Index frame = 0; frame < frames_in(tile.region()); ++frame) {
      const Index offset = frame * search.width * search.height;
      for (int row = 0; row < search.rows; row += band_rows) {
        Band band(search, search.top + row, volumes.data<Byte>(),
                  volumes.data<Byte>() + Band::volume(search));
        band.compute_costs(tile.input(0).data<Pixel>() + offset,
                           tile.input(1).data<Pixel>() + offset);
        band.aggregate();
        band.choose(tile.output().data<std::uint32_t>() +
                    (frame * search.rows + row) * search.columns);
        tile.report(static_cast<double>(row) / search.rows);
      }
    }
  }

  void on_cpu(Tile& tile) const {
    const Search search = search_in(tile.region());
    const DType index = search.count <= 256 ? DType::uint8 : DType::uint16;
    const auto program = tile.build(kernels::sgm_cpu, kernel_types(DType::uint8, index, false));
    const auto pitch = static_cast<std::int32_t>(padded_pitch(search));
    const Index items = cpu_items(search, tile.device());
    const Buffer padded = tile.allocate<Byte>(padded_bytes(search));
    const Buffer scratch = tile.allocate<Byte>(items * band_scratch(search));
    for (Index frame = 0; frame < frames_in(tile.region()); ++frame) {
      program.launch("sgm_pad", {1, search.height, 2}, {1, 64}, tile.input(0), tile.input(1),
                     frame * search.width * search.height, padded, pitch, search, pitch);
      program.launch("sgm_bands", items, 1, padded, pitch, tile.output(),
                     frame * search.columns * search.rows, search, scratch, band_scratch(search));
    }
  }

  void on_gpu(Tile& tile) const {
    const Search search = search_in(tile.region());
    const auto program =
        tile.build(kernels::sgm_gpu, kernel_types(DType::uint8, DType::uint16, true));
    const auto pitch = static_cast<std::int32_t>(padded_pitch(search));
    const Index width = search.width;
    const Buffer padded = tile.allocate<Byte>(padded_bytes(search));
    const Buffer features = tile.allocate<std::uint32_t>(feature_count(search));
    const Buffer leftward = tile.allocate<Byte>(width * search.rows * search.count);
    const Buffer sums = tile.allocate<Byte>(width * search.rows * search.count);
    const Buffer right_index = tile.allocate<std::uint16_t>(width * search.rows);
    const plugin::Items pixels(width, search.rows);
    // More candidates leave a tile fewer rows, so each of those then takes more work-items.
    const Index row_team = std::min(search.count > 2 * gpu_group ? 4 * gpu_group : gpu_group,
                                    program.group_limit("sgm_rows"));
    const Index column_team = group_for(program, "sgm_columns");
    const plugin::Items columns(width * column_team, divide_up(search.rows, band_rows));
    const plugin::Local memory{static_cast<std::size_t>(path_memory())};
    for (Index frame = 0; frame < frames_in(tile.region()); ++frame) {
      program.launch("sgm_pad", {pitch, search.height, 2}, gpu_group, tile.input(0), tile.input(1),
                     frame * width * search.height, padded, pitch, search, 1);
      program.launch("sgm_describe", {width + search.count, search.height, 2}, gpu_group, padded,
                     pitch, features, search);
      program.launch("sgm_rows", {search.rows * row_team, 2}, row_team, features, leftward, sums,
                     search, memory);
      for (const std::int32_t dy : {1, -1}) {
        program.launch("sgm_columns", columns, column_team, features, leftward, sums, search, dy,
                       memory);
      }
      if (search.tolerance >= 0) {
        program.launch("right_winners", pixels, group_for(program, "right_winners"), sums,
                       right_index, search);
      }
      program.launch("sgm_winners", pixels, group_for(program, "sgm_winners"), sums, right_index,
                     features, tile.output(), frame * search.columns * search.rows, search);
    }
  }
};

}  // namespace

Value match_semi_globally(Job& job, const Value& left, const Value& right, const Search& search) {
  return refine(job, job.add<SgmPass>({left, right}, left.spec(), search), search);
}

}  // namespace plenor::stereo
