// Semi-global matching of one band of rows on the host: costs, paths and winners.
#pragma once

#include "exposure.hpp"
#include "matching.hpp"

namespace plenor::stereo {

// As in stereo/sgm_rules.cl.
inline constexpr int band_rows = 64;
inline constexpr int run_up = 8;
inline constexpr std::uint8_t level_cap = 4, across_cap = 4, down_cap = 3, outside_cost = 10;

using Byte = std::uint8_t;

inline Byte add_saturated(Byte a, Byte b) { return static_cast<Byte>(std::min<Byte>(a, ~b) + b); }
inline Byte distance(Byte a, Byte b) { return static_cast<Byte>(std::max(a, b) - std::min(a, b)); }

inline Byte count_bits(std::uint16_t bits) {
  bits -= (bits >> 1) & 0x5555;
  bits = (bits & 0x3333) + ((bits >> 2) & 0x3333);
  bits = (bits + (bits >> 4)) & 0x0F0F;
  return static_cast<Byte>(bits + (bits >> 8));
}

/// One frame's block of one view.
template <class Pixel>
struct Picture {
  const Pixel* pixels;
  Exposure exposure;
};

/// The winners of the half-size pair, if there is one.
struct Guide {
  const std::uint32_t* winners;
  /// The first column and row of the pictures' block within the winners' block, in the pictures'
  /// pixels, and the columns of the winners' block.
  std::array<std::int32_t, 4> place;

  std::uint32_t at(int x, int y) const {
    return winners == nullptr ? 0
                              : winners[Index{(place[1] + y) / 2} * place[2] + (place[0] + x) / 2];
  }
};

/// For a run of pixels in a row: which of 8 neighbours on each of two rings are darker, the
/// brightness, and 128 more than its gradients.
struct Features {
  template <class Pixel>
  Features(const Picture<Pixel>& picture, int y, int first_x, int count, const Search& search)
      : census(static_cast<std::size_t>(count)), level(census.size()), across(level), down(level) {
    const int radius = search.radius;
    const auto fetch = [&](int dy) {
      const Pixel* row =
          picture.pixels + Index{std::clamp(y + dy, 0, search.height - 1)} * search.width;
      std::vector<Pixel> run(census.size() + 2 * static_cast<std::size_t>(radius));
      for (int i = 0; i < count + 2 * radius; ++i) {
        run[i] = row[std::clamp(first_x + i - radius, 0, search.width - 1)];
      }
      return run;
    };
    const int inner = (radius + 1) / 2;
    const std::array near{fetch(-inner), fetch(0), fetch(inner)};
    const std::array wide{fetch(-radius), near[1], fetch(radius)};
    add_ring(near, inner, radius);
    add_ring(wide, radius, radius);

    const auto levels_of = [&](const std::vector<Pixel>& run) {
      std::vector<Byte> levels(run.size());
      std::transform(run.begin(), run.end(), levels.begin(), picture.exposure);
      return levels;
    };
    const std::array rows{levels_of(wide[0]), levels_of(near[0]), levels_of(near[1]),
                          levels_of(near[2]), levels_of(wide[2])};
    const auto at = [&](int row, int dx) { return rows[row].data() + radius + dx; };
    std::copy_n(at(2, 0), count, level.begin());
    gradient({at(1, -radius), at(2, -radius), at(3, -radius)},
             {at(1, radius), at(2, radius), at(3, radius)}, across);
    gradient({at(0, -inner), at(0, 0), at(0, inner)}, {at(4, -inner), at(4, 0), at(4, inner)},
             down);
  }

  void reverse() {
    std::reverse(census.begin(), census.end());
    for (auto* bytes : {&level, &across, &down}) std::reverse(bytes->begin(), bytes->end());
  }

  std::vector<std::uint16_t> census;
  std::vector<Byte> level, across, down;

 private:
  template <class Pixel>
  void add_ring(const std::array<std::vector<Pixel>, 3>& rows, int reach, int radius) {
    const Pixel* centre = rows[1].data() + radius;
    std::uint16_t* __restrict bits = census.data();
    for (const int place : {0, 1, 2, 3, 5, 6, 7, 8}) {
      const Pixel* other = rows[place / 3].data() + radius + Index{place % 3 - 1} * reach;
      for (std::size_t i = 0, count = census.size(); i < count; ++i) {
        bits[i] = bits[i] << 1 | (other[i] < centre[i] ? 1 : 0);
      }
    }
  }

  /// From one line of three pixels to another, each weighted 1, 2, 1.
  static void gradient(std::array<const Byte*, 3> from, std::array<const Byte*, 3> to,
                       std::vector<Byte>& result) {
    const auto mean = [](int a, int b) { return (a + b + 1) >> 1; };
    Byte* __restrict steps = result.data();
    for (std::size_t i = 0, count = result.size(); i < count; ++i) {
      const int step =
          mean(mean(to[0][i], to[2][i]), to[1][i]) - mean(mean(from[0][i], from[2][i]), from[1][i]);
      steps[i] = static_cast<Byte>(std::clamp(128 + step, 0, 255));
    }
  }
};

/// One path's least cost of reaching each candidate of its last pixel.
class Path {
 public:
  explicit Path(const Search& search)
      : search_(search), last_(static_cast<std::size_t>(search.count) + 2, 255), next_(last_) {}

  /// Goes on to a pixel, and adds what smoothness costs there to its `sums`.
  void advance(const Byte* costs, Byte level, Byte* __restrict sums) {
    // A jump is cheaper across an edge in the picture, and free into the first pixel.
    const int edge = distance(level, level_);
    const int eased = search_.jump_penalty * std::max({128 - 12 * edge, 64 - 2 * edge, 0}) >> 7;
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

  /// A candidate costs the census bits that differ, capped differences of the brightness and its
  /// gradients, and 1 if it is not within one of the guide's. A partner outside the right picture
  /// is little evidence either way, so its cost is capped too.
  template <class Pixel>
  void compute_costs(const Picture<Pixel>& left_picture, const Picture<Pixel>& right_picture,
                     const Guide& guide) {
    const int width = search_.width;
    const int count = search_.count;
    const int span = width + count - 1;
    std::vector<Byte> limits(static_cast<std::size_t>(span));
    for (int i = 0; i < span; ++i) {
      const int x = width - 1 - search_.first - i;
      limits[i] = x >= 0 && x < width ? 255 : outside_cost;
    }
    for (int y = begin_; y < end_; ++y) {
      const Features left(left_picture, y, 0, width, search_);
      Features right(right_picture, y, width - search_.first - span, span, search_);
      right.reverse();
      for (int x = 0; x < width; ++x) {
        Byte* __restrict costs = costs_ + place(x, y);
        const std::uint16_t census = left.census[x];
        const Byte level = left.level[x];
        const Byte across = left.across[x];
        const Byte down = left.down[x];
        const int nearest = width - 1 - x;
        const std::uint16_t* other_census = right.census.data() + nearest;
        const Byte* other_level = right.level.data() + nearest;
        const Byte* other_across = right.across.data() + nearest;
        const Byte* other_down = right.down.data() + nearest;
        const Byte* limit = limits.data() + nearest;
        const std::uint32_t word = guide.at(x, y);
        const Byte astray = word != 0 ? 1 : 0;
        // Indices wrap around at 256 here, as in the kernels.
        auto past = static_cast<Byte>(3 + (search_.first & 1) - 2 * (word >> 16U));
        for (int i = 0; i < count; ++i, ++past) {
          const Byte cost = count_bits(census ^ other_census[i]) +
                            std::min<Byte>(distance(level, other_level[i]) >> 2, level_cap) +
                            std::min(distance(across, other_across[i]), Byte{across_cap}) +
                            std::min(distance(down, other_down[i]), Byte{down_cap});
          costs[i] = std::min(cost, Byte{limit[i]}) + (past > 2 ? astray : 0);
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

}  // namespace plenor::stereo
