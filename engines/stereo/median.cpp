// A weighted median that follows the picture's edges: down the columns, and then along the rows.
//
// It puts the edges of objects back where matching has spread them, and closes the holes in smooth
// surfaces. Holes first take the background of their row, so that they vote for it. Few pixels
// change: a vote that vectorises finds them, and only they are sorted.
#include <cmath>
#include <cstring>

#include "disparity.hpp"

namespace plenor::stereo {
namespace {

using Byte = std::uint8_t;

constexpr std::array<Index, 8> taps{-11, -7, -4, -2, 2, 4, 7, 11};
constexpr Index reach = 11;
/// A neighbour that differs by this many levels has no weight.
constexpr int unlike_levels = 48;
constexpr Index stride = 32;
constexpr Index margin = 16;

/// One row with margins, which repeat its ends. The colours are planes.
struct Row {
  std::vector<float> values;
  std::array<std::vector<Byte>, 3> colours;
};

/// Where the values and colours of a pixel's neighbours lie, relative to its own column.
struct Neighbours {
  struct Line {
    const float* values;
    std::array<const Byte*, 3> colours;
  };
  Line own;
  std::array<Line, taps.size()> others;
  /// The weight of a neighbour that looks the same.
  Byte full_weight;
};

Neighbours::Line line_of(const float* values, const Row& row, Index shift) {
  Neighbours::Line line{values + margin + shift, {}};
  for (std::size_t c = 0; c < 3; ++c) {
    line.colours[c] = row.colours[row.colours[c].empty() ? 0 : c].data() + margin + shift;
  }
  return line;
}

using Weights = std::array<std::array<Byte, stride>, taps.size()>;

float median_at(const Neighbours& around, const Weights& weights, Index start, Index lane) {
  std::array<float, taps.size()> values{};
  std::array<int, taps.size()> votes{};
  const float own = around.own.values[start + lane];
  int total = around.full_weight;
  for (std::size_t i = 0; i < taps.size(); ++i) {
    const float value = around.others[i].values[start + lane];
    values[i] = std::isnan(value) ? own : value;
    total += votes[i] = weights[i][lane];
  }
  std::array<int, taps.size()> up_to{};
  for (std::size_t i = 0; i < taps.size(); ++i)
    up_to[i] = own <= values[i] ? around.full_weight : 0;
  for (std::size_t j = 0; j < taps.size(); ++j) {
    for (std::size_t i = 0; i < taps.size(); ++i) up_to[i] += values[j] <= values[i] ? votes[j] : 0;
  }
  float median = std::numeric_limits<float>::infinity();
  for (std::size_t i = 0; i < taps.size(); ++i) {
    median = std::min(median, 2 * up_to[i] >= total ? values[i] : median);
  }
  return median;
}

/// Whether any neighbour of `stride` pixels is more than 1 off.
bool has_steps(const Neighbours& around, Index start) {
  const float* own = around.own.values + start;
  int any = 0;
  for (Index x = 0; x < stride; ++x) {
    for (const Neighbours::Line& other : around.others) {
      any |= std::abs(other.values[start + x] - own[x]) > 1 ? 1 : 0;
    }
  }
  return any != 0;
}

template <std::size_t Colours>
PLENOR_ALSO_FOR_AVX2 void filter_row(const Neighbours around, Index width,
                                     float* __restrict result) {
  std::copy_n(around.own.values, width, result);
  const Byte full = around.full_weight;
  for (Index start = 0; start < width; start += stride) {
    if (!has_steps(around, start)) continue;
    const float* own = around.own.values + start;
    Weights weights;
    // Twice the weight that is more than 1 above or below, less all the weight.
    std::array<std::int32_t, stride> above;
    std::array<std::int32_t, stride> below;
    above.fill(-full);
    below.fill(-full);
    for (std::size_t i = 0; i < taps.size(); ++i) {
      const Neighbours::Line& other = around.others[i];
#pragma GCC unroll 1
      for (Index x = 0; x < stride; ++x) {
        Byte gap = 0;
        for (std::size_t c = 0; c < Colours; ++c) {
          const Byte a = around.own.colours[c][start + x];
          const Byte b = other.colours[c][start + x];
          gap = std::max<Byte>(gap, std::max(a, b) - std::min(a, b));
        }
        weights[i][x] = full - std::min(gap, full);
      }
      for (Index x = 0; x < stride; ++x) {
        const float step = other.values[start + x] - own[x];
        const std::int32_t weight = weights[i][x];
        above[x] += step > 1 ? weight : -weight;
        below[x] += step < -1 ? weight : -weight;
      }
    }
    int any = 0;
    for (Index x = 0; x < stride; ++x) any |= above[x] = std::max({above[x], below[x], 0});
    for (Index x = 0; any != 0 && x < std::min(stride, width - start); ++x) {
      if (above[x] > 0) result[start + x] = median_at(around, weights, start, x);
    }
  }
}

template <class T>
void repeat_ends(std::vector<T>& row, Index width) {
  std::fill_n(row.begin(), margin, row[margin]);
  std::fill(row.begin() + margin + width, row.end(), row[margin + width - 1]);
}

template <Index Channels>
PLENOR_ALSO_FOR_AVX2 void split_colours(const Byte* pixels, Index width, Byte* __restrict red,
                                        Byte* __restrict green, Byte* __restrict blue) {
  for (Index x = 0; x < width; ++x) {
    red[x] = pixels[Channels * x];
    green[x] = pixels[Channels * x + 1];
    blue[x] = pixels[Channels * x + 2];
  }
}

class MedianPass : public plugin::Pass {
 public:
  MedianPass(Spec map, Spec picture, std::vector<Exposures> exposures, bool is_reversed)
      : map_(std::move(map)),
        picture_(std::move(picture)),
        exposures_(std::move(exposures)),
        width_(map_.shape.back()),
        channels_(Window(picture_).channels),
        is_reversed_(is_reversed) {}

  plugin::Layout layout() const override {
    plugin::Layout layout = filling("taking medians", map_, 12);
    layout.grain.back() = width_;
    return layout;
  }
  void footprint(const Region& region, const Device& /*device*/,
                 Footprint& footprint) const override {
    footprint.reads(0, with_halo(region, map_, reach, 0));
    footprint.reads(1, with_halo(region, picture_, reach, 0));
    footprint.allocates<Byte>(7 * (2 * reach + 2) * pitch());
  }

  void map_host(Tile& tile) const override {
    const Window part(tile.region(), row_axis(map_));
    const Window block(tile.input().region, row_axis(map_));
    const std::vector<Index> frames = frame_numbers(tile.region(), map_);
    const auto filter = channels_ >= 3 ? filter_row<3> : filter_row<1>;
    std::array<Row, 2 * reach + 1> ring;
    const auto clamped = [&](Index y) {
      return std::clamp(y, block.top, block.top + block.rows - 1);
    };
    const auto row_at = [&](Index y) -> Row& { return ring[clamped(y) % ring.size()]; };
    std::vector<float> between(pitch());
    for (Index frame = 0; frame < part.frames; ++frame) {
      const Exposure& exposure = exposures_[frames[frame]][0];
      const Byte full = full_weight(exposure);
      Index loaded = block.top;
      for (Index y = part.top; y < part.top + part.rows; ++y) {
        for (; loaded <= clamped(y + reach); ++loaded) {
          load(tile, block.at(frame, loaded, 0), exposure, row_at(loaded));
        }
        const Row& own = row_at(y);
        Neighbours down{line_of(own.values.data(), own, 0), {}, full};
        Neighbours along{line_of(between.data(), own, 0), {}, full};
        std::array<const float*, taps.size()> matched{};
        for (std::size_t i = 0; i < taps.size(); ++i) {
          const Row& other = row_at(y + taps[i]);
          down.others[i] = line_of(other.values.data(), other, 0);
          along.others[i] = line_of(between.data(), own, taps[i]);
          matched[i] = tile.input().data<float>() + block.at(frame, clamped(y + taps[i]), 0);
        }
        filter(down, width_, between.data() + margin);
        repeat_ends(between, width_);
        float* result = tile.output().data<float>() + part.at(frame, y, 0);
        filter(along, width_, result);
        reopen_holes(tile.input().data<float>() + block.at(frame, y, 0), matched, result);
      }
    }
  }

 private:
  Index pitch() const { return round_up(width_, stride) + 2 * margin; }

  /// Bytes are compared as they are, and so need a limit on their own scale.
  Byte full_weight(const Exposure& exposure) const {
    if (picture_.dtype != DType::uint8) return unlike_levels;
    return static_cast<Byte>(std::min((unlike_levels << 16) / exposure.gain, 255));
  }

  void load(Tile& tile, Index first, const Exposure& exposure, Row& row) const {
    row.values.resize(pitch());
    std::copy_n(tile.input(0).data<float>() + first, width_, &row.values[margin]);
    fill_row(&row.values[margin], width_, is_reversed_);
    repeat_ends(row.values, width_);
    const std::size_t colours = channels_ >= 3 ? 3 : 1;
    for (std::size_t c = 0; c < colours; ++c) row.colours[c].resize(pitch());
    Byte* const plane = &row.colours[0][margin];
    if (picture_.dtype != DType::uint8) {
      const auto* pixels = tile.input(1).data<std::uint16_t>() + first;
      std::transform(pixels, pixels + width_, plane, exposure);
    } else if (colours == 1) {
      std::copy_n(tile.input(1).data<Byte>() + first, width_, plane);
    } else {
      (channels_ == 3 ? split_colours<3>
                      : split_colours<4>)(tile.input(1).data<Byte>() + first * channels_, width_,
                                          plane, &row.colours[1][margin], &row.colours[2][margin]);
    }
    for (std::size_t c = 0; c < colours; ++c) repeat_ends(row.colours[c], width_);
  }

  /// A hole stays one if something nearer hides it from the other camera, or if no matched
  /// neighbour agrees with its median. `own` and `others` are the rows as they were matched.
  void reopen_holes(const float* own, const std::array<const float*, taps.size()>& others,
                    float* result) const {
    const Index width = width_;
    const float sign = is_reversed_ ? -1 : 1;
    // The walk comes from the other camera's side, and keeps the furthest partner so far.
    float covered = std::numeric_limits<float>::infinity();
    for (Index step = 0; step < width; ++step) {
      const Index x = is_reversed_ ? step : width - 1 - step;
      const float value = result[x];
      const float partner = static_cast<float>(x) - value;
      covered = std::min(covered, sign * partner);
      if (!std::isnan(own[x])) continue;
      const bool is_seen =
          sign * partner <= covered + 1 && partner >= 0 && partner <= static_cast<float>(width - 1);
      bool agrees = false;
      for (std::size_t i = 0; is_seen && !agrees && i < taps.size(); ++i) {
        const float beside = own[std::clamp<Index>(x + taps[i], 0, width - 1)];
        agrees = std::abs(others[i][x] - value) <= 1 || std::abs(beside - value) <= 1;
      }
      if (!agrees) result[x] = unknown;
    }
  }

  Spec map_, picture_;
  std::vector<Exposures> exposures_;
  Index width_, channels_;
  bool is_reversed_;
};

}  // namespace

Value take_medians(Job& job, const Value& disparity, const Value& picture,
                   const std::vector<Exposures>& exposures, bool is_reversed) {
  return job.add<MedianPass>({disparity, picture}, disparity.spec(), picture.spec(), exposures,
                             is_reversed);
}

}  // namespace plenor::stereo
