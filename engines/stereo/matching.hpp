// What the matchers share: the search, its tiling, and the choice among a pixel's candidates.
#pragma once

#include <algorithm>
#include <cstdint>
#include <cstdlib>
#include <vector>

#include "exposure.hpp"
#include "frames.hpp"

namespace plenor::stereo {

/// Candidate i of the left pixel x is the right pixel x - (first + i). A matcher takes the blocks
/// that a tile reads for whole pictures. Kernels get this struct as it is: see stereo/search.cl.
struct Search {
  std::int32_t width, height;             ///< of the blocks
  std::int32_t left, top, columns, rows;  ///< the part of them to write
  std::int32_t first, count;
  std::int32_t radius;
  std::int32_t uniqueness;  ///< in percent; negative skips the check
  std::int32_t tolerance;   ///< between the two views' winners; negative skips the check
  std::int32_t shift;       ///< takes a difference of values to 8 bits
  std::int32_t cap;         ///< of the prefilter; 0 compares the values themselves
  std::int32_t step_penalty, jump_penalty;
};

/// An index and "unknown" must fit 16 bits.
inline constexpr Index most_disparities = 32766;

/// Each takes two grey pictures or recordings of one size, both uint8 or both uint16, and gives
/// float32 disparities.
Value match_blocks(Job& job, const Value& left, const Value& right, const Search& search);
Value match_semi_globally(Job& job, const Value& left, const Value& right, const Search& search,
                          std::vector<Exposures> exposures);

/// How semi-global matching hands a winner to `refine`: 0 if unknown, else 1 + its index above two
/// biased bytes, which say how much more the candidates before and after it cost.
struct PackedWinner {
  static constexpr int bias = 128;
  static std::uint32_t of(int index, int fall, int rise) {
    return static_cast<std::uint32_t>((index + 1) << 16 | (fall + bias) << 8 | (rise + bias));
  }
};
Value refine(Job& job, const Value& winners, const Search& search);

/// A pass from two grey pictures to one value per left pixel.
class MatchPass : public plugin::Pass {
 public:
  MatchPass(Spec picture, const Search& search, Index halo_rows, Index halo_columns)
      : picture_(std::move(picture)),
        search_(search),
        halo_rows_(halo_rows),
        halo_columns_(halo_columns +
                      std::max({search.count, -search.first, search.first + search.count})) {}

  void footprint(const Region& region, const Device& device, Footprint& footprint) const final {
    footprint.reads(0, block_for(region));
    footprint.reads(1, block_for(region));
    declare_inputs(block_for(region), footprint);
    declare_scratch(search_in(region), device, footprint);
  }

 protected:
  /// For any after the two pictures, of which a tile reads `block`.
  virtual void declare_inputs(const Region& /*block*/, Footprint& /*footprint*/) const {}
  virtual void declare_scratch(const Search& search, const Device& device,
                               Footprint& footprint) const = 0;

  const Spec& picture() const { return picture_; }
  const Search& settings() const { return search_; }
  Index frames_in(const Region& region) const { return Window(region, row_axis(picture_)).frames; }

  Search search_in(const Region& region) const {
    const Window part(region, row_axis(picture_));
    const Window block(block_for(region), row_axis(picture_));
    Search search = search_;
    search.width = static_cast<std::int32_t>(block.columns);
    search.height = static_cast<std::int32_t>(block.rows);
    search.left = static_cast<std::int32_t>(part.left - block.left);
    search.top = static_cast<std::int32_t>(part.top - block.top);
    search.columns = static_cast<std::int32_t>(part.columns);
    search.rows = static_cast<std::int32_t>(part.rows);
    return search;
  }

  /// As few bands as keep a launch short, a GPU's volume small and the host's threads busy.
  Shape even_bands(const Device& device, Index grain) const {
    const Window whole(picture_);
    const Index most_work = Index{1} << (plugin::wants_gpu_kernels(device) ? 27 : 30);
    Index bands = divide_up(whole.area() * search_.count, most_work);
    if (plugin::is_host(device)) bands = round_up(bands, std::max(device.compute_units, 1U));
    return band_of(picture_, round_up(divide_up(whole.rows, bands), grain));
  }

  /// The GPU variants need local memory for stereo/volume.cl.
  static bool runs_gpu_variant(const Device& device, Index local_bytes = 0) {
    return plugin::wants_gpu_kernels(device) &&
           static_cast<Index>(device.local_memory) >= std::max<Index>(local_bytes, 16 << 10);
  }
  static constexpr Index gpu_group = 64;
  static Index group_for(const plugin::Program& program, const char* kernel) {
    return std::min(gpu_group, program.group_limit(kernel));
  }

  /// The types that stereo/search.cl asks for. A vector has as many lanes as suit the costs.
  plugin::Defines kernel_types(DType cost, DType index, bool on_gpu) const {
    const auto mask = [](DType dtype) { return traits(dtype).opencl + 1; };
    return plugin::Defines()("PIXEL", picture_.dtype)("COST", cost)("COST_MASK", mask(cost))(
        "INDEX", index)("INDEX_MASK", mask(index))("COST_BYTES", traits(cost).bytes)(
        "LANE_BYTES", on_gpu ? 0 : traits(cost).bytes);
  }

 private:
  Region block_for(const Region& region) const {
    return with_halo(region, picture_, halo_rows_, halo_columns_);
  }

  Spec picture_;
  Search search_;
  Index halo_rows_, halo_columns_;
};

/// Chooses the winners of one row of costs, laid out as (width, count).
template <class Cost>
class RowChooser {
 public:
  static constexpr Cost no_cost = std::numeric_limits<Cost>::max();

  struct Choice {
    int index;    ///< of the first cheapest candidate
    Cost rival;   ///< the cheapest candidate that is not next to it
    bool passed;  ///< its partner lies in the right picture, and it stood the checks
  };

  explicit RowChooser(const Search& search)
      : search_(search),
        right_best_(static_cast<std::size_t>(search.width + search.count)),
        right_index_(right_best_.size()) {}

  void start(const Cost* costs) {
    costs_ = costs;
    if (search_.tolerance < 0) return;
    std::fill(right_best_.begin(), right_best_.end(), no_cost);
    const int count = search_.count;
    for (Index x = 0; x < search_.width; ++x, costs += count) {
      Cost* best = right_best_.data() + right_place(x);
      std::int16_t* winner = right_index_.data() + right_place(x);
      for (int i = 0; i < count; ++i) {
        const Cost cost = costs[i];
        const Cost held = best[i];
        const std::int16_t holder = winner[i];
        winner[i] = cost < held ? static_cast<std::int16_t>(i) : holder;
        best[i] = std::min(cost, held);
      }
    }
  }

  Choice choose(Index x) const {
    const Cost* costs = costs_ + x * search_.count;
    const Cost best = least(costs, 0, search_.count);
    const auto index = static_cast<int>(std::find(costs, costs + search_.count, best) - costs);
    const Index partner = x - search_.first - index;
    Choice choice{index, no_cost, partner >= 0 && partner < search_.width};
    if (search_.uniqueness >= 0) {
      choice.rival = std::min(least(costs, 0, index - 1), least(costs, index + 2, search_.count));
      choice.passed &= static_cast<float>(choice.rival) * 100 >
                       static_cast<float>(best) * static_cast<float>(100 + search_.uniqueness);
    }
    if (search_.tolerance >= 0) {
      choice.passed &= std::abs(right_index_[right_place(x) + index] - index) <= search_.tolerance;
    }
    return choice;
  }

 private:
  /// The right view's columns count down, so that they rise with the index.
  Index right_place(Index x) const { return search_.width - 1 - x; }

  static Cost least(const Cost* costs, int begin, int end) {
    Cost least = no_cost;
    for (int i = begin; i < end; ++i) least = std::min(least, costs[i]);
    return least;
  }

  Search search_;
  const Cost* costs_ = nullptr;
  std::vector<Cost> right_best_;
  std::vector<std::int16_t> right_index_;
};

}  // namespace plenor::stereo
