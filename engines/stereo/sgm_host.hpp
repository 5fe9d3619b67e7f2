// Semi-global matching of one band of rows on the host: costs, paths and winners.
#pragma once

#include "matching.hpp"

namespace plenor::stereo {

// As in stereo/sgm_rules.cl.
inline constexpr int band_rows = 64;
inline constexpr int run_up = 16;
inline constexpr std::uint8_t level_cost_cap = 3;

using Byte = std::uint8_t;

inline Byte add_saturated(Byte a, Byte b) { return static_cast<Byte>(std::min<Byte>(a, ~b) + b); }
inline Byte distance(Byte a, Byte b) { return static_cast<Byte>(std::max(a, b) - std::min(a, b)); }

inline Byte count_bits(std::uint16_t bits) {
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

}  // namespace plenor::stereo
