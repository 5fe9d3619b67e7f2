#include "exposure.hpp"

#include <cmath>
#include <optional>

namespace plenor::stereo {
namespace {

constexpr Index sampled_rows = 32, sampled_columns = 128;

/// Roughness is the second difference along the row of that down the column: mostly noise.
struct Sample {
  std::array<std::int32_t, 2> values, roughness;  ///< of the left and the right view
};

/// Picks an even grid of samples: (frames..., rows, columns, 4). With winners as a third input, the
/// right ones are the partners of the left, and a left value without one is -1.
class SamplePass : public plugin::Pass {
 public:
  SamplePass(Spec picture, std::optional<int> first_disparity)
      : picture_(std::move(picture)),
        samples_(with_pixels(picture_, DType::int32, 4)),
        first_disparity_(first_disparity) {
    samples_.attributes = {};
    samples_.shape[row_axis(samples_)] = std::min(sampled_rows, Window(picture_).rows);
    samples_.shape[row_axis(samples_) + 1] = std::min(sampled_columns, Window(picture_).columns);
  }

  plugin::Layout layout() const override { return filling("measuring exposure", samples_, 2); }
  void footprint(const Region& region, const Device& /*device*/,
                 Footprint& footprint) const override {
    const int y = row_axis(picture_);
    Region block = same_pixels(region, picture_);
    for (const int axis : {y, y + 1}) {
      block = block.with(axis, source(axis, region.start[axis]),
                         source(axis, region.end(axis) - 1) + 1);
    }
    block = with_halo(block, picture_, 1, 1);
    if (first_disparity_) {
      block = block.with(y + 1, 0, picture_.shape[y + 1]);
      footprint.reads(2, block);
    }
    footprint.reads(0, block);
    footprint.reads(1, block);
  }
  void map_host(Tile& tile) const override {
    picture_.dtype == DType::uint16 ? pick<std::uint16_t>(tile) : pick<std::uint8_t>(tile);
  }

 private:
  Index source(int axis, Index sample) const {
    return (2 * sample + 1) * picture_.shape[axis] / (2 * samples_.shape[axis]);
  }

  template <class Pixel>
  void pick(Tile& tile) const {
    const int y = row_axis(picture_);
    const Window part(tile.region(), y);
    const Window block(tile.input().region, y);
    const auto* left = tile.input(0).data<Pixel>();
    const auto* right = tile.input(1).data<Pixel>();
    const auto* winners = first_disparity_ ? tile.input(2).data<std::uint32_t>() : nullptr;
    std::vector<Index> columns(part.columns);
    for (Index x = 0; x < part.columns; ++x) columns[x] = source(y + 1, part.left + x);
    auto* samples = tile.output().data<Sample>();
    for (Index row = 0; row < part.frames * part.rows; ++row) {
      const Index line = source(y, part.top + row % part.rows);
      const Index start = block.at(row / part.rows, line, 0);
      for (const Index x : columns) {
        const Index at = start + x;
        const bool has_partner = winners == nullptr || winners[at] != 0;
        const Index disparity = winners != nullptr && has_partner
                                    ? Index{winners[at] >> 16U} - 1 + first_disparity_.value_or(0)
                                    : 0;
        const bool is_inner = winners == nullptr && block.contains(line - 1, x - 1) &&
                              block.contains(line + 1, x + 1);
        const auto roughness = [&](const Pixel* pixel) {
          const auto along = [&](Index i) { return pixel[i - 1] - 2 * pixel[i] + pixel[i + 1]; };
          return is_inner ? std::abs(along(-block.columns) - 2 * along(0) + along(block.columns))
                          : 0;
        };
        *samples++ = {{has_partner ? left[at] : -1, right[at - disparity]},
                      {roughness(left + at), roughness(right + at)}};
      }
    }
  }

  Spec picture_;
  Spec samples_;
  std::optional<int> first_disparity_;
};

struct Spread {
  double mean = 0, deviation = 65536;
};

/// Values are held within four deviations of the mean, a few times over, so that hot pixels and
/// lamps count for little.
Spread spread_of(const std::vector<std::int32_t>& values) {
  const auto count = static_cast<std::int64_t>(values.size());
  Spread spread;
  for (int round = 0; round < 3; ++round) {
    const auto low = static_cast<std::int32_t>(spread.mean - 4 * spread.deviation);
    const auto high = static_cast<std::int32_t>(spread.mean + 4 * spread.deviation + 1);
    std::int64_t sum = 0;
    std::int64_t squares = 0;
    for (const std::int32_t value : values) {
      const std::int64_t held = std::clamp(value, low, high);
      sum += held;
      squares += held * held;
    }
    spread = {
        static_cast<double>(sum) / static_cast<double>(count),
        std::sqrt(static_cast<double>(squares * count - sum * sum)) / static_cast<double>(count)};
  }
  return spread;
}

Exposure exposure_of(double middle, double gain) {
  const auto fixed =
      static_cast<std::int32_t>(std::lround(std::clamp(gain * 65536, 16.0, 8.0 * 65536)));
  return {static_cast<std::int32_t>(std::lround(std::clamp(middle, 0.0, 65535.0) * 16)),
          (129 << 20) / fixed, fixed};
}

struct ViewSamples {
  std::vector<std::int32_t> values, roughness;
};

/// Calls `visit(frame, left, right)` with the samples of each frame.
template <class Visit>
void for_each_frame(Job& job, const Value& grid, const Visit& visit) {
  const Window window(grid.spec());
  const Value kept = window.frames > 1 ? job.keep(grid) : grid;
  const Region whole = Region::whole(grid.shape());
  Index frame = 0;
  for_each_position(whole, row_axis(grid.spec()), [&](const Shape& position) {
    const std::vector<std::int32_t> numbers =
        job.read<std::int32_t>(kept, {position, band_of(grid.spec(), window.rows)});
    std::array<ViewSamples, 2> views;
    for (std::size_t i = 0; i < numbers.size(); i += 4) {
      for (std::size_t side = 0; side < 2 && numbers[i] >= 0; ++side) {
        views[side].values.push_back(numbers[i + side]);
        views[side].roughness.push_back(numbers[i + 2 + side]);
      }
    }
    visit(frame++, views[0], views[1]);
  });
}

Exposure measured(ViewSamples& view) {
  const Spread spread = spread_of(view.values);
  Exposure exposure = exposure_of(spread.mean, 56 / std::max(spread.deviation, 1.0));
  const auto middle =
      view.roughness.begin() + static_cast<std::ptrdiff_t>(view.roughness.size() / 2);
  std::nth_element(view.roughness.begin(), middle, view.roughness.end());
  // The median roughness of white noise is 4 deviations.
  exposure.noise = static_cast<std::int32_t>(std::int64_t{*middle} * exposure.gain >> 14);
  return exposure;
}

}  // namespace

std::vector<Exposures> measure_exposures(Job& job, const Pair& gray) {
  std::vector<Exposures> exposures;
  for_each_frame(job, job.add<SamplePass>({gray.left, gray.right}, gray.left.spec(), std::nullopt),
                 [&](Index /*frame*/, ViewSamples& left, ViewSamples& right) {
                   exposures.push_back({measured(left), measured(right)});
                 });
  return exposures;
}

void relate_exposures(Job& job, const Pair& small, const Value& winners, int first_disparity,
                      std::vector<Exposures>& exposures) {
  constexpr std::size_t least_matches = 200;
  const Value grid =
      job.add<SamplePass>({small.left, small.right, winners}, small.left.spec(), first_disparity);
  for_each_frame(
      job, grid, [&](Index frame, const ViewSamples& own_view, const ViewSamples& other_view) {
        if (own_view.values.size() < least_matches) return;
        const Spread left = spread_of(own_view.values);
        const Spread right = spread_of(other_view.values);
        if (left.deviation < 1 || right.deviation < 1) return;
        const double ratio = right.deviation / left.deviation;
        const Exposure& own = exposures[frame][0];
        exposures[frame][1] = exposure_of(right.mean + (own.middle / 16.0 - left.mean) * ratio,
                                          own.gain / 65536.0 / ratio);
      });
}

}  // namespace plenor::stereo
