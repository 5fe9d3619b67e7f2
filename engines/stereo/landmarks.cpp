// The picture is cut into bands, and each band into cells. Both views of a band are shrunk, and the
// sharpest patch of each cell is compared with every place in the other view. A clear winner is
// then followed to a fraction of a pixel at the full size.
#include "landmarks.hpp"

#include <cmath>
#include <cstring>
#include <optional>

#include "plenor/math/matrix.hpp"

namespace plenor::stereo {
namespace {

using Byte = std::uint8_t;

// In shrunk pixels.
constexpr Index side = 8;
constexpr Index most_drop = 3;
constexpr Index border = 3;
constexpr Index strip_rows = side + 2 * most_drop + 1;
constexpr Index longest_search = 256;
// At the full size.
constexpr Index window = 16;

constexpr Index most_bands = 8, cells = 14, most_frames = 4;

/// A band of one view: `strip_rows` times `factor` rows.
template <class Pixel>
struct Rows {
  const Pixel* pixels;
  Index width;
  Index factor;
};

template <Index Factor>
void add_groups(const std::int32_t* columns, Index count, std::int32_t* __restrict sums) {
  for (Index x = 0; x < count; ++x) {
    std::int32_t sum = 0;
    for (Index i = 0; i < Factor; ++i) sum += columns[x * Factor + i];
    sums[x] = sum;
  }
}

/// A shrunk band, blurred so that half a pixel changes little, less its local mean along the row,
/// which leaves little of the exposure. For each drop, `side`
/// rows are stored column by column, so that a patch is one run of bytes.
class Strip {
 public:
  template <class Pixel>
  Strip(const Rows<Pixel>& band, int shift)
      : width_(band.width / band.factor), columns_((2 * most_drop + 1) * width_) {
    const Index width = width_;
    std::vector<std::int32_t> sums(strip_rows * width);
    std::vector<std::int32_t> column_sums(band.width);
    const auto add = band.factor == 2   ? add_groups<2>
                     : band.factor == 4 ? add_groups<4>
                                        : add_groups<8>;
    for (Index y = 0; y < strip_rows; ++y) {
      std::int32_t* __restrict totals = column_sums.data();
      const Pixel* row = band.pixels + y * band.factor * band.width;
      std::copy_n(row, band.width, totals);
      for (Index more = 1; more < band.factor; ++more) {
        row += band.width;
        for (Index x = 0, count = band.width; x < count; ++x) totals[x] += row[x];
      }
      add(totals, width, &sums[y * width]);
    }
    const int scale = shift + (band.factor == 2 ? 4 : band.factor == 4 ? 6 : 8);
    std::vector<std::uint64_t> rolling(width);
    for (Index y = 1; y < strip_rows; ++y) {
      std::int32_t* __restrict at = column_sums.data();
      for (Index x = 0; x < width; ++x) at[x] = sums[(y - 1) * width + x] + sums[y * width + x];
      std::uint64_t* __restrict last_rows = rolling.data();
      for (Index x = border; x + border < width; ++x) {
        const int detail =
            4 * at[x] + at[x - 1] + at[x + 1] - 2 * (at[x - 2] + at[x + 2]) - at[x - 3] - at[x + 3];
        const auto byte =
            static_cast<std::uint32_t>(std::min(std::max(detail >> scale, -63), 63) + 128);
        last_rows[x] = last_rows[x] << 8U | byte;
      }
      if (y >= side) std::copy_n(last_rows, width, &columns_[(y - side) * width]);
    }
  }

  /// Patches may start at `border` up to this.
  Index last_start() const { return width_ - border - side; }
  const Byte* patch(Index x, Index drop) const {
    return reinterpret_cast<const Byte*>(&columns_[(drop + most_drop) * width_ + x]);
  }

 private:
  Index width_;
  std::vector<std::uint64_t> columns_;
};

int difference(const Byte* a, const Byte* b) {
  int sum = 0;
  for (Index i = 0; i < side * side; ++i) sum += std::abs(a[i] - b[i]);
  return sum;
}

/// The patch that differs most from its neighbours, in the direction in which it differs less.
Index sharpest(const Strip& strip, Index begin, Index end) {
  std::pair<int, Index> best{-1, begin};
  for (Index x = begin; x < end; ++x) {
    const Byte* patch = strip.patch(x, 0);
    const int sharpness = std::min(
        {difference(patch, strip.patch(x + 1, 0)), difference(patch, strip.patch(x, 1)),
         difference(patch, strip.patch(x + 1, 1)), difference(patch, strip.patch(x + 1, -1))});
    best = std::max(best, {sharpness, x});
  }
  return best.second;
}

struct Place {
  double x, drop;
};

/// Nothing unless one place is clearly the best.
std::optional<Place> search(const Strip& left, Index start, const Strip& right) {
  const Index distance = std::min(right.last_start() * 2 / 5, longest_search);
  const Index begin = std::max(start - distance, border);
  const Index count = std::min(start + distance, right.last_start()) + 1 - begin;
  std::array<Byte, side * side> patch{};
  std::memcpy(patch.data(), left.patch(start, 0), patch.size());
  // Each column's least difference, above its drop.
  std::array<int, 2 * longest_search + 1> costs{};
  for (Index x = 0; x < count; ++x) {
    int least = std::numeric_limits<int>::max();
    for (int drop = 0; drop <= 2 * most_drop; ++drop) {
      least = std::min(
          least, difference(patch.data(), right.patch(begin + x, drop - most_drop)) * 8 + drop);
    }
    costs[x] = least;
  }
  const Index winner = std::min_element(costs.begin(), costs.begin() + count) - costs.begin();
  const int best = costs[winner];
  for (Index x = 0; x < count; ++x) {
    if (std::abs(x - winner) > 1 && costs[x] / 8 * 17 <= best / 8 * 20) return std::nullopt;
  }
  const Index x = begin + winner;
  const Index drop = best % 8 - most_drop;
  // Where a V through three differences turns.
  const auto vertex = [&](Index dx, Index dy) {
    const int before = difference(patch.data(), right.patch(x - dx, drop - dy));
    const int after = difference(patch.data(), right.patch(x + dx, drop + dy));
    return 0.5 * (before - after) / std::max(std::max(before, after) - best / 8, 1);
  };
  return Place{static_cast<double>(x) + vertex(1, 0),
               static_cast<double>(drop) + (std::abs(drop) < most_drop ? vertex(0, 1) : 0)};
}

using Patch = std::array<float, window * window>;

float inner_product(const Patch& a, const Patch& b) {
  std::array<float, window> sums{};
  for (Index y = 0; y < window; ++y) {
#pragma GCC unroll 1
    for (Index x = 0; x < window; ++x) sums[x] += a[y * window + x] * b[y * window + x];
  }
  for (Index half = window / 2; half > 0; half /= 2) {
    for (Index x = 0; x < half; ++x) sums[x] += sums[x + half];
  }
  return sums[0];
}

/// Bilinear, from the window's top left corner, less its mean. Nothing if it leaves the band.
template <class Pixel>
bool sample(const Rows<Pixel>& band, double x, double y, Patch& patch) {
  if (!(x >= 0 && y >= 0 && x < static_cast<double>(band.width - window) &&
        y < static_cast<double>(strip_rows * band.factor - window))) {
    return false;
  }
  const auto column = static_cast<Index>(x);
  const auto row = static_cast<Index>(y);
  const auto east = static_cast<float>(x - static_cast<double>(column));
  const auto south = static_cast<float>(y - static_cast<double>(row));
  std::array<float, window*(window + 1)> rows;
  for (Index v = 0; v <= window; ++v) {
    const Pixel* pixels = band.pixels + (row + v) * band.width + column;
#pragma GCC unroll 1
    for (Index u = 0; u < window; ++u) {
      rows[v * window + u] =
          static_cast<float>(pixels[u]) + east * static_cast<float>(pixels[u + 1] - pixels[u]);
    }
  }
  for (Index i = 0; i < window * window; ++i)
    patch[i] = rows[i] + south * (rows[i + window] - rows[i]);
  Patch share;
  share.fill(1.0F / (window * window));
  const float mean = inner_product(patch, share);
  for (float& value : patch) value -= mean;
  return true;
}

/// Lucas and Kanade's steps, from the right window's `guess`, with a free gain and offset.
template <class Pixel>
std::optional<Vector2> follow(const Rows<Pixel>& left, const Vector2& corner,
                              const Rows<Pixel>& right, Vector2 guess) {
  Patch own;
  std::array<Patch, 2> slopes;
  Patch other;
  if (!sample(left, corner[0], corner[1], own)) return std::nullopt;
  for (std::size_t axis = 0; axis < 2; ++axis) {
    const Index step = axis == 0 ? 1 : left.width;
    const Pixel* pixels =
        left.pixels + static_cast<Index>(corner[1]) * left.width + static_cast<Index>(corner[0]);
    for (Index v = 0; v < window; ++v, pixels += left.width) {
#pragma GCC unroll 1
      for (Index u = 0; u < window; ++u) {
        slopes[axis][v * window + u] =
            0.5F * static_cast<float>(pixels[u + step] - pixels[u - step]);
      }
    }
  }
  const double xx = inner_product(slopes[0], slopes[0]);
  const double xy = inner_product(slopes[0], slopes[1]);
  const double yy = inner_product(slopes[1], slopes[1]);
  const double determinant = xx * yy - xy * xy;
  const double energy = inner_product(own, own);
  // Along a straight edge, a drop cannot be told from a disparity.
  if (!(determinant > 0.04 * (xx + yy) * (xx + yy)) || energy == 0) return std::nullopt;
  const Vector2 own_lean{{inner_product(slopes[0], own), inner_product(slopes[1], own)}};
  for (int round = 0; round < 10; ++round) {
    if (!sample(right, guess[0], guess[1], other)) return std::nullopt;
    const double gain = std::sqrt(energy / std::max(inner_product(other, other), 1e-6F));
    const Vector2 lean =
        own_lean -
        Vector2{{inner_product(slopes[0], other), inner_product(slopes[1], other)}} * gain;
    const Vector2 step =
        Vector2{{yy * lean[0] - xy * lean[1], xx * lean[1] - xy * lean[0]}} * (1 / determinant);
    guess = guess + step;
    if (dot(step, step) < 0.01) {
      return inner_product(own, other) * gain > 0.75 * energy ? std::optional(guess) : std::nullopt;
    }
  }
  return std::nullopt;
}

/// Fills `cells` landmarks, with rows that count from the band's first. NaN marks none.
template <class Pixel>
PLENOR_ALSO_FOR_AVX2 void survey(const Rows<Pixel>& left, const Rows<Pixel>& right, int shift,
                                 Landmark* landmarks) {
  const Strip left_strip(left, shift);
  const Strip right_strip(right, shift);
  const auto corner = [&](double x, double drop) {
    const auto full = [&](double start) {
      return (start + side / 2.0) * static_cast<double>(left.factor) - window / 2.0;
    };
    return Vector2{{full(x), full(0.5 + most_drop + drop)}};
  };
  for (Index cell = 0; cell < cells; ++cell) {
    landmarks[cell] = {unknown, unknown, unknown, unknown};
    const auto edge = [&](Index number) {
      return border + (left_strip.last_start() - border) * number / cells;
    };
    if (edge(cell) == edge(cell + 1)) continue;
    const Index start = sharpest(left_strip, edge(cell), edge(cell + 1));
    const std::optional<Place> place = search(left_strip, start, right_strip);
    if (!place) continue;
    const Vector2 own = corner(static_cast<double>(start), 0);
    const std::optional<Vector2> found = follow(left, own, right, corner(place->x, place->drop));
    if (!found) continue;
    landmarks[cell] = {
        static_cast<float>(own[0] + window / 2.0), static_cast<float>(own[1] + window / 2.0),
        static_cast<float>(own[0] - (*found)[0]), static_cast<float>((*found)[1] - own[1])};
  }
}

/// Its domain is (bands, cells, the numbers of a landmark). The bands of several frames follow each
/// other, and a tile is one band.
class LandmarkPass : public plugin::Pass {
 public:
  LandmarkPass(Spec picture, Index factor, int shift)
      : picture_(std::move(picture)),
        whole_(picture_),
        factor_(factor),
        bands_(std::min(most_bands, 2 * whole_.rows / (strip_rows * factor) - 1)),
        frames_(std::min(whole_.frames, most_frames)),
        shift_(shift) {}

  plugin::Layout layout() const override {
    const Shape shape{frames_ * bands_, cells, 4};
    plugin::Layout layout =
        filling("finding landmarks", Spec::array(DType::float32, shape, "YXC"), 1e4);
    for (Index band = 0; band < shape[0]; ++band) {
      layout.regions.push_back(Region::whole(shape).with(0, band, band + 1));
    }
    layout.grain[1] = cells;
    return layout;
  }
  void footprint(const Region& region, const Device& /*device*/,
                 Footprint& footprint) const override {
    Region block = Region::whole(band_of(picture_, strip_rows * factor_));
    const int y = row_axis(picture_);
    block.start[y] =
        (whole_.rows - block.size[y]) * (region.start[0] % bands_) / std::max<Index>(bands_ - 1, 1);
    Index frame =
        (whole_.frames - 1) * (region.start[0] / bands_) / std::max<Index>(frames_ - 1, 1);
    for (int axis = y - 1; axis >= 0; --axis) {
      block.start[axis] = frame % picture_.shape[axis];
      frame /= picture_.shape[axis];
    }
    footprint.reads(0, block);
    footprint.reads(1, block);
  }
  void map_host(Tile& tile) const override {
    picture_.dtype == DType::uint16 ? find<std::uint16_t>(tile) : find<Byte>(tile);
  }

 private:
  template <class Pixel>
  void find(Tile& tile) const {
    auto* landmarks = tile.output().data<Landmark>();
    survey<Pixel>({tile.input(0).data<Pixel>(), whole_.columns, factor_},
                  {tile.input(1).data<Pixel>(), whole_.columns, factor_}, shift_, landmarks);
    const auto top = static_cast<float>(tile.input().region.start[row_axis(picture_)]);
    for (Index cell = 0; cell < cells; ++cell) landmarks[cell].y += top;
  }

  Spec picture_;
  Window whole_;
  Index factor_, bands_, frames_;
  int shift_;
};

}  // namespace

std::vector<Landmark> find_landmarks(Job& job, const Pair& gray, int shift) {
  const Window whole(gray.left.spec());
  Index factor = whole.columns > 2000 ? 8 : whole.columns > 600 ? 4 : 2;
  while (factor > 2 && whole.rows < 2 * strip_rows * factor) factor /= 2;
  if (whole.rows < strip_rows * factor || whole.columns < 4 * side * factor) return {};
  const std::vector<float> numbers = job.read<float>(
      job.add<LandmarkPass>({gray.left, gray.right}, gray.left.spec(), factor, shift));
  std::vector<Landmark> landmarks;
  for (std::size_t i = 0; i < numbers.size(); i += 4) {
    if (!std::isnan(numbers[i]))
      landmarks.push_back({numbers[i], numbers[i + 1], numbers[i + 2], numbers[i + 3]});
  }
  return landmarks;
}

}  // namespace plenor::stereo
