// Semi-global matching: a census cost, smoothed along four paths into each pixel.
//
// Horizontal paths span the picture. Vertical ones start a little outside fixed bands of rows,
// which makes the bands independent: they run in parallel and in the cache, and the result does
// not depend on how they are dealt out.
#include "kernels.hpp"
#include "matching.hpp"

namespace plenor::stereo {
namespace {

// As in stereo/sgm_rules.cl.
constexpr int band_rows = 64;
constexpr int run_up = 16;
constexpr std::uint8_t level_cost_cap = 3;
/// Where memory forces a tile to be narrower than the picture, its paths start this far outside.
constexpr int side_run_up = 64;

using Byte = std::uint8_t;

Byte add_saturated(Byte a, Byte b) { return static_cast<Byte>(std::min<Byte>(a, ~b) + b); }
Byte distance(Byte a, Byte b) { return static_cast<Byte>(std::max(a, b) - std::min(a, b)); }

Byte count_bits(std::uint16_t bits) {
  bits -= (bits >> 1) & 0x5555;
  bits = (bits & 0x3333) + ((bits >> 2) & 0x3333);
  bits = (bits + (bits >> 4)) & 0x0F0F;
  return static_cast<Byte>(bits + (bits >> 8));
}

/// For a run of pixels: which of 8 neighbours on each of two rings are darker, and the brightness.
struct Features {
  template <class Pixel>
  Features(const Pixel* picture, int y, int first_x, int step, int count, const Search& search)
      : census(static_cast<std::size_t>(count)), level(census.size()) {
    const auto fetch = [&](int dx, int dy) {
      const Pixel* row = picture + Index{std::clamp(y + dy, 0, search.height - 1)} * search.width;
      std::vector<Pixel> run(census.size());
      for (int i = 0; i < count; ++i) {
        run[i] = row[std::clamp(first_x + i * step + dx, 0, search.width - 1)];
      }
      return run;
    };
    const std::vector<Pixel> centre = fetch(0, 0);
    for (const int reach : {(search.radius + 1) / 2, search.radius}) {
      for (const int place : {0, 1, 2, 3, 5, 6, 7, 8}) {
        const std::vector<Pixel> other = fetch((place % 3 - 1) * reach, (place / 3 - 1) * reach);
        for (int i = 0; i < count; ++i) census[i] = census[i] << 1 | (other[i] < centre[i] ? 1 : 0);
      }
    }
    for (int i = 0; i < count; ++i) {
      level[i] =
          static_cast<Byte>(std::min(std::max(centre[i] - search.black, 0) >> search.shift, 255));
    }
  }

  std::vector<std::uint16_t> census;
  std::vector<Byte> level;
};

/// One path's least cost of reaching each candidate of its last pixel.
class Path {
 public:
  explicit Path(const Search& search)
      : search_(search), last_(static_cast<std::size_t>(search.count) + 2, 255), next_(last_) {}

  /// Goes on to a pixel, and adds what smoothness costs there to its `sums`.
  void advance(const Byte* costs, Byte level, Byte* __restrict sums) {
    // A jump is cheaper across an edge in the picture, and free into the first pixel.
    const int eased = search_.jump_penalty - 2 * distance(level, level_);
    const auto jump = static_cast<Byte>(started_ ? std::max(eased, search_.step_penalty) : 0);
    const auto step = static_cast<Byte>(search_.step_penalty);
    const Byte* last = last_.data() + 1;
    Byte* __restrict next = next_.data() + 1;
    const Byte floor = least_;
    Byte least = 255;
    for (int i = 0, count = search_.count; i < count; ++i) {
      const Byte stepped = add_saturated(std::min(last[i - 1], last[i + 1]) - floor, step);
      const Byte adds = std::min(std::min<Byte>(last[i] - floor, jump), stepped);
      const Byte reached = costs[i] + adds;
      next[i] = reached;
      least = std::min(least, reached);
      sums[i] = add_saturated(sums[i], adds);
    }
    last_.swap(next_);
    least_ = least;
    level_ = level;
    started_ = true;
  }

 private:
  const Search& search_;
  std::vector<Byte> last_, next_;
  Byte least_ = 0, level_ = 0;
  bool started_ = false;
};

/// One band on the host. Its volumes are (rows, width, count), and include the run-ups.
class Band {
 public:
  static Index volume(const Search& search) {
    return Index{std::min(band_rows + 2 * run_up, search.height)} * search.width * search.count;
  }

  Band(const Search& search, int top, Byte* costs, Byte* sums)
      : search_(search),
        top_(top),
        bottom_(std::min(top + band_rows, search.top + search.rows)),
        begin_(std::max(top - run_up, 0)),
        end_(std::min(bottom_ + run_up, search.height)),
        costs_(costs),
        sums_(sums) {}

  template <class Pixel>
  void compute_costs(const Pixel* left_picture, const Pixel* right_picture) {
    const int width = search_.width;
    const int count = search_.count;
    for (int y = begin_; y < end_; ++y) {
      const Features left(left_picture, y, 0, 1, width, search_);
      const Features right(right_picture, y, width - 1 - search_.first, -1, width + count, search_);
      for (int x = 0; x < width; ++x) {
        Byte* __restrict costs = costs_ + place(x, y);
        const std::uint16_t census = left.census[x];
        const Byte level = left.level[x];
        const std::uint16_t* other_census = right.census.data() + (width - 1 - x);
        const Byte* other_level = right.level.data() + (width - 1 - x);
        for (int i = 0; i < count; ++i) {
          costs[i] = count_bits(census ^ other_census[i]) +
                     std::min<Byte>(distance(level, other_level[i]) >> 1, level_cost_cap);
        }
      }
      levels_.push_back(left.level);
    }
  }

  /// A candidate's sum is its cost, counted once, and what each path adds.
  void aggregate() {
    std::copy(costs_, costs_ + place(0, end_), sums_);
    follow_columns(begin_, bottom_, 1);
    follow_columns(end_ - 1, top_ - 1, -1);
    for (int y = top_; y < bottom_; ++y) {
      Path rightward(search_);
      Path leftward(search_);
      for (int x = 0; x < search_.width; ++x) {
        advance(rightward, x, y);
        advance(leftward, search_.width - 1 - x, y);
      }
    }
  }

  void choose(std::uint32_t* winners) const {
    RowChooser<Byte> chooser(search_);
    for (int y = top_; y < bottom_; ++y) {
      chooser.start(sums_ + place(0, y));
      for (int x = search_.left; x < search_.left + search_.columns; ++x) {
        const auto [index, rival, passed] = chooser.choose(x);
        const Byte* costs = costs_ + place(x, y);
        const int reach = index > 0 && index < search_.count - 1 ? 1 : 0;
        const int fall = costs[index - reach] - costs[index];
        const int rise = costs[index + reach] - costs[index];
        *winners++ = passed ? PackedWinner::of(index, fall, rise) : 0;
      }
    }
  }

 private:
  Index place(int x, int y) const {
    return (Index{y - begin_} * search_.width + x) * search_.count;
  }

  void advance(Path& path, int x, int y) {
    path.advance(costs_ + place(x, y), levels_[y - begin_][x], sums_ + place(x, y));
  }

  void follow_columns(int from, int to, int dy) {
    std::vector<Path> paths(static_cast<std::size_t>(search_.width), Path(search_));
    for (int y = from; y != to; y += dy) {
      for (int x = 0; x < search_.width; ++x) advance(paths[x], x, y);
    }
  }

  const Search& search_;
  int top_, bottom_, begin_, end_;
  Byte* costs_;
  Byte* sums_;
  std::vector<std::vector<Byte>> levels_;
};

class SgmPass : public MatchPass {
 public:
  SgmPass(const Spec& picture, const Search& search)
      : MatchPass(picture, search, run_up + search.radius, side_run_up + search.radius) {}

  plugin::Layout layout() const override {
    plugin::Layout layout =
        filling("matching", with_pixels(picture(), DType::uint32), 8.0 * settings().count);
    layout.grain[row_axis(picture())] = band_rows;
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
    runs_gpu_variant(tile.device(), path_memory()) ? on_gpu(tile) : on_cpu(tile);
  }

 private:
  static constexpr Index team = 32;
  Index path_memory() const { return gpu_group / team * 2 * (team + settings().count); }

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
    if (runs_gpu_variant(device, path_memory())) {
      footprint.allocates<std::uint32_t>(feature_count(search));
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
    const Buffer sums = tile.allocate<Byte>(width * search.rows * search.count);
    const Buffer right_index = tile.allocate<std::uint16_t>(width * search.rows);
    const plugin::Items pixels(width, search.rows);
    const plugin::Items columns(team, width, divide_up(search.rows, band_rows));
    const plugin::Local memory{static_cast<std::size_t>(path_memory())};
    for (Index frame = 0; frame < frames_in(tile.region()); ++frame) {
      program.launch("sgm_pad", {pitch, search.height, 2}, gpu_group, tile.input(0), tile.input(1),
                     frame * width * search.height, padded, pitch, search, 1);
      program.launch("sgm_describe", {width + search.count, search.height, 2}, gpu_group, padded,
                     pitch, features, search);
      for (const auto& [dx, dy] : {std::pair{0, 1}, {0, -1}, {1, 0}, {-1, 0}}) {
        program.launch("sgm_paths", dy == 0 ? plugin::Items(team, search.rows) : columns,
                       {team, gpu_group / team}, features, sums, search, dx, dy, memory);
      }
      if (search.tolerance >= 0) {
        program.launch("right_winners", pixels, gpu_group, sums, right_index, search);
      }
      program.launch("sgm_winners", pixels, gpu_group, sums, right_index, features, tile.output(),
                     frame * search.columns * search.rows, search);
    }
  }
};

}  // namespace

Value match_semi_globally(Job& job, const Value& left, const Value& right, const Search& search) {
  return refine(job, job.add<SgmPass>({left, right}, left.spec(), search), search);
}

}  // namespace plenor::stereo
