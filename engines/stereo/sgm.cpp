// Semi-global matching: a cost for each candidate, smoothed along four paths into each pixel. The
// pair is first matched at a quarter and at half of its size, where noise, compression and smooth
// surfaces do less harm, and candidates near the smaller pair's result cost a little less.
//
// Horizontal paths span the picture. Vertical ones start a little outside fixed bands of rows,
// which makes the bands independent: they run in parallel and in the cache, and the result does
// not depend on how they are dealt out.
#include "halves.hpp"
#include "kernels.hpp"
#include "plenor/plugin/kernel_size.hpp"
#include "sgm_host.hpp"

namespace plenor::stereo {
namespace {

/// Where memory forces a tile to be narrower than the picture, its paths start this far outside.
constexpr int side_run_up = 64;
/// A tile that was narrower still would spend nearly all its time outside itself.
constexpr Index narrowest_tile = 128;

/// The work-items of a GPU that share out the candidates of one path.
plugin::KernelSize row_items() { return {"stereo.sgm.row_items", 256, {32, 64, 128, 256}}; }
plugin::KernelSize column_items() { return {"stereo.sgm.column_items", 64, {32, 64, 128, 256}}; }

/// Takes the two pictures and, if it is guided, the winners of the half-size pair.
class SgmPass : public MatchPass {
 public:
  SgmPass(const Spec& picture, const Search& search, std::vector<Exposures> exposures,
          bool is_guided)
      : MatchPass(picture, search, run_up + search.radius, side_run_up + search.radius),
        exposures_(std::move(exposures)),
        is_guided_(is_guided) {}

  plugin::Layout layout() const override {
    plugin::Layout layout = filling("matching semi-globally", with_pixels(picture(), DType::uint32),
                                    8.0 * settings().count);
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
  static Index padded_plane(const Search& search) { return padded_pitch(search) * search.height; }
  /// The bytes that `lay_out` in stereo/sgm_cpu.cl takes, with vectors of 64.
  static Index band_scratch(const Search& search) {
    const Index width = round_up(search.width, 64);
    const Index slot = search.count + 1;
    const Index features = Index{band_rows + 2 * run_up} * (13 * width + 6 * (slot + 128));
    return round_up(64 * (2 * width * slot + 7 * width + 11 * slot + 8) + features, 256);
  }
  static Index cpu_items(const Search& search, const Device& device) {
    return std::min<Index>(divide_up(search.rows, band_rows), device.compute_units);
  }
  static Index feature_count(const Search& search) {
    return 2 * Index{search.width + search.count} * search.height;
  }

  void declare_inputs(const Region& block, Footprint& footprint) const override {
    if (is_guided_) footprint.reads(2, halved(block));
  }
  std::array<std::int32_t, 4> guide_place(Tile& tile) const {
    const auto block = Window(tile.input(0).region, row_axis(picture())).as_int4();
    const auto half = Window(halved(tile.input(0).region), row_axis(picture())).as_int4();
    return {block[0] % 2, block[1] % 2, half[2], half[3]};
  }

  void declare_scratch(const Search& search, const Device& device,
                       Footprint& footprint) const override {
    const Index pixels = Index{search.width} * search.rows;
    if (plugin::is_host(device)) {
      footprint.scratch<Byte>("volumes", 2 * Band::volume(search));
      return;
    }
    footprint.scratch<Byte>("pixels", 2 * padded_plane(search) * traits(picture().dtype).bytes);
    footprint.scratch<Byte>("bytes", 5 * padded_plane(search));
    if (takes_gpu_variant(device)) {
      footprint.scratch<std::uint64_t>("features", feature_count(search));
      footprint.scratch<Byte>("leftward", pixels * search.count);
      footprint.scratch<Byte>("sums", pixels * search.count);
      footprint.scratch<std::uint16_t>("right index", pixels);
    } else {
      footprint.scratch<Byte>("bands", cpu_items(search, device) * band_scratch(search));
    }
  }

  template <class Pixel>
  PLENOR_ALSO_FOR_AVX2 static void match_band(Band& band, const Picture<Pixel>& left,
                                              const Picture<Pixel>& right, const Guide& guide,
                                              std::uint32_t* winners) {
    band.compute_costs(left, right, guide);
    band.aggregate();
    band.choose(winners);
  }

  template <class Pixel>
  void on_host(Tile& tile) const {
    const Search search = search_in(tile.region());
    const Buffer volumes = tile.scratch("volumes");
    const std::vector<Index> frames = frame_numbers(tile.region(), picture());
    for (Index frame = 0; frame < frames_in(tile.region()); ++frame) {
      const auto view = [&](std::size_t side) {
        return Picture<Pixel>{tile.input(side).data<Pixel>() + frame * search.width * search.height,
                              exposures_[frames[frame]][side]};
      };
      Guide guide{nullptr, guide_place(tile)};
      if (is_guided_) {
        guide.winners =
            tile.input(2).data<std::uint32_t>() + frame * guide.place[2] * guide.place[3];
      }
      for (int row = 0; row < search.rows; row += band_rows) {
        Band band(search, search.top + row, volumes.data<Byte>(),
                  volumes.data<Byte>() + Band::volume(search));
        match_band(
            band, view(0), view(1), guide,
            tile.output().data<std::uint32_t>() + (frame * search.rows + row) * search.columns);
        tile.report(static_cast<double>(row) / search.rows);
      }
    }
  }

  /// What `Padded` in stereo/sgm_rules.cl points to.
  struct Padded {
    Buffer pixels, bytes;
    std::int32_t pitch;
  };
  Padded padded_for(Tile& tile) const {
    return {tile.scratch("pixels"), tile.scratch("bytes"),
            static_cast<std::int32_t>(padded_pitch(search_in(tile.region())))};
  }
  /// A work-item of a CPU takes a whole row.
  void pad(Tile& tile, const plugin::Program& program, const Padded& padded, Index frame) const {
    const Search search = search_in(tile.region());
    const bool on_gpu = takes_gpu_variant(tile.device());
    const std::int32_t span = on_gpu ? 1 : padded.pitch;
    const plugin::Items group = on_gpu ? plugin::Items(gpu_group, 1) : plugin::Items(1, 64);
    program.launch("sgm_pad", {padded.pitch / span, search.height, 2}, group, tile.input(0),
                   tile.input(1), frame * search.width * search.height, padded.pixels, padded.bytes,
                   padded.pitch, search, exposures_[frame_numbers(tile.region(), picture())[frame]],
                   span);
    if (!is_guided_) return;
    const std::array<std::int32_t, 4> place = guide_place(tile);
    program.launch("sgm_guide", {divide_up(place[2], span), search.height}, group, tile.input(2),
                   frame * place[2] * place[3], place, padded.bytes, padded.pitch, search, span);
  }

  void on_cpu(Tile& tile) const {
    const Search search = search_in(tile.region());
    const DType index = search.count <= 256 ? DType::uint8 : DType::uint16;
    const auto program = tile.build(kernels::sgm_cpu, kernel_types(DType::uint8, index, false));
    const Padded padded = padded_for(tile);
    const Buffer scratch = tile.scratch("bands");
    for (Index frame = 0; frame < frames_in(tile.region()); ++frame) {
      pad(tile, program, padded, frame);
      program.launch("sgm_bands", cpu_items(search, tile.device()), 1, padded.pixels, padded.bytes,
                     padded.pitch, tile.output(), frame * search.columns * search.rows, search,
                     scratch, band_scratch(search));
    }
  }

  void on_gpu(Tile& tile) const {
    const Search search = search_in(tile.region());
    const auto program =
        tile.build(kernels::sgm_gpu, kernel_types(DType::uint8, DType::uint16, true));
    const Index width = search.width;
    const Padded padded = padded_for(tile);
    const Buffer features = tile.scratch("features");
    const Buffer leftward = tile.scratch("leftward");
    const Buffer sums = tile.scratch("sums");
    const Buffer right_index = tile.scratch("right index");
    const plugin::Items pixels(width, search.rows);
    const auto team = [&](const plugin::KernelSize& size, const char* kernel) {
      return std::min({size.on(tile), round_up(search.count, 32), program.group_limit(kernel)});
    };
    const Index row_team = team(row_items(), "sgm_rows");
    const Index column_team = team(column_items(), "sgm_columns");
    const plugin::Items columns(width * column_team, divide_up(search.rows, band_rows));
    const plugin::Local memory{static_cast<std::size_t>(path_memory())};
    for (Index frame = 0; frame < frames_in(tile.region()); ++frame) {
      pad(tile, program, padded, frame);
      program.launch("sgm_describe", {width + search.count, search.height, 2}, gpu_group,
                     padded.pixels, padded.bytes, padded.pitch, features, search);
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

  std::vector<Exposures> exposures_;
  bool is_guided_;
};

/// The winners of a pair, guided by up to `levels` smaller ones. The second of those corrects
/// `exposures`.
Value find_winners(Job& job, const Pair& pair, const Search& search, int levels,
                   std::vector<Exposures>& exposures) {
  constexpr Index least_side = 32;
  std::vector<Value> inputs{pair.left, pair.right};
  const Window size(pair.left.spec());
  if (levels > 0 && std::min(size.rows, size.columns) >= least_side) {
    Search coarse = search;
    coarse.first = search.first >> 1;
    coarse.count = ((search.first + search.count) >> 1) - coarse.first + 1;
    coarse.uniqueness = 10;
    coarse.tolerance = 1;
    const Pair halves{job.keep(halved(job, pair.left)), job.keep(halved(job, pair.right))};
    inputs.push_back(find_winners(job, halves, coarse, levels - 1, exposures));
    if (levels == 1) {
      inputs.back() = job.keep(inputs.back());
      relate_exposures(job, halves, inputs.back(), coarse.first, exposures);
    }
  }
  return job.add<SgmPass>(inputs, pair.left.spec(), search, exposures, inputs.size() > 2);
}

}  // namespace

Value match_semi_globally(Job& job, const Value& left, const Value& right, const Search& search,
                          std::vector<Exposures> exposures) {
  return refine(job, find_winners(job, {left, right}, search, 2, exposures), search);
}

}  // namespace plenor::stereo
