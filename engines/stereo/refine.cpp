// From the winners of semi-global matching to disparities.
//
// A pixel takes the median of its 3x3 winners. Those of its 5x5 neighbours that are within one of
// that then give their mean winner, plus where a V through their summed matching costs turns. The
// paths' sums would not do for the V: their step penalty pulls every fit towards a whole number.
#include "kernels.hpp"
#include "matching.hpp"

namespace plenor::stereo {
namespace {

constexpr int cost_reach = 2;
using CostPatch = std::array<std::array<std::uint32_t, 2 * cost_reach + 1>, 2 * cost_reach + 1>;

std::uint32_t median(std::uint32_t a, std::uint32_t b, std::uint32_t c) {
  return std::max(std::min(a, b), std::min(std::max(a, b), c));
}

std::uint32_t median_of_nine(const CostPatch& around) {
  std::uint32_t highest_low = 0;
  std::uint32_t lowest_high = ~highest_low;
  std::array<std::uint32_t, 3> middles{};
  for (std::size_t i = 0; i < 3; ++i) {
    const auto& row = around[i + 1];
    highest_low = std::max(highest_low, std::min({row[1], row[2], row[3]}));
    lowest_high = std::min(lowest_high, std::max({row[1], row[2], row[3]}));
    middles[i] = median(row[1], row[2], row[3]);
  }
  return median(highest_low, median(middles[0], middles[1], middles[2]), lowest_high);
}

float refined(const CostPatch& around, const Search& search) {
  const std::uint32_t chosen = median_of_nine(around) >> 16U;
  const int index = static_cast<int>(chosen) - 1;
  if (index < 0) return unknown;
  const auto whole = static_cast<float>(search.first + index);
  if (index == 0 || index == search.count - 1) return whole;
  int fall = 0;
  int rise = 0;
  int steps = 0;
  int voters = 0;
  for (const auto& row : around) {
    for (const std::uint32_t word : row) {
      const auto step = static_cast<int>((word >> 16U) - chosen);
      if (std::abs(step) > 1) continue;
      steps += step;
      ++voters;
      fall += static_cast<int>(word >> 8U & 255U) - PackedWinner::bias;
      rise += static_cast<int>(word & 255U) - PackedWinner::bias;
    }
  }
  const int steeper = std::max({fall, rise, 1});
  const int lean = std::clamp(fall - rise, -steeper, steeper);
  return whole + static_cast<float>(lean * voters + 2 * steeper * steps) /
                     static_cast<float>(2 * steeper * voters);
}

class RefinePass : public plugin::Pass {
 public:
  RefinePass(const Spec& winners, const Search& search)
      : output_(with_pixels(winners, DType::float32)), search_(search) {}

  plugin::Layout layout() const override {
    plugin::Layout layout = filling("refining", output_, 30);
    layout.has_device_map = true;
    return layout;
  }
  void footprint(const Region& region, const Device& /*device*/,
                 Footprint& footprint) const override {
    footprint.reads(0, with_halo(region, output_, cost_reach, cost_reach));
  }

  void map_host(Tile& tile) const override {
    const Window part(tile.region(), row_axis(output_));
    const Window block(tile.input().region, row_axis(output_));
    const auto* winners = tile.input().data<std::uint32_t>();
    auto* disparities = tile.output().data<float>();
    for (Index frame = 0; frame < part.frames; ++frame) {
      for (Index y = part.top; y < part.top + part.rows; ++y) {
        for (Index x = part.left; x < part.left + part.columns; ++x) {
          *disparities++ = refined(neighbours(winners, block, frame, y, x), search_);
        }
      }
    }
  }

  void map_device(Tile& tile) const override {
    const Window part(tile.region(), row_axis(output_));
    const Window block(tile.input().region, row_axis(output_));
    const bool on_gpu = plugin::wants_gpu_kernels(tile.device());
    const Index span = on_gpu ? 1 : part.columns;
    const plugin::Items group = on_gpu ? plugin::Items(64, 2) : plugin::Items(1, 16);
    tile.build(kernels::refine, plugin::Defines()("LANE_BYTES", on_gpu ? 0 : 4))
        .launch("refine", {part.columns / span, part.rows, part.frames}, group, tile.input(),
                block.as_int4(), tile.output(), part.as_int4(), search_.first, search_.count,
                static_cast<std::int32_t>(span));
  }

 private:
  /// Rows repeat beyond the picture; beyond its sides a pixel stands in for its neighbour.
  static CostPatch neighbours(const std::uint32_t* winners, const Window& block, Index frame,
                              Index y, Index x) {
    CostPatch around{};
    for (Index dy = -cost_reach; dy <= cost_reach; ++dy) {
      const Index row = std::clamp(y + dy, block.top, block.top + block.rows - 1);
      const std::uint32_t* centre = winners + block.at(frame, row, x);
      for (Index dx = -cost_reach; dx <= cost_reach; ++dx) {
        const bool inside = block.contains(row, x + dx);
        around[dy + cost_reach][dx + cost_reach] = centre[inside ? dx : 0];
      }
    }
    return around;
  }

  Spec output_;
  Search search_;
};

}  // namespace

Value refine(Job& job, const Value& winners, const Search& search) {
  return job.add<RefinePass>({winners}, winners.spec(), search);
}

}  // namespace plenor::stereo
