// Counting and filling holes. It follows runs of pixels, which is work for the host.
#include <cmath>

#include "disparity.hpp"

namespace plenor::stereo {
namespace {

class CountPass : public plugin::Pass {
 public:
  explicit CountPass(Spec spec) : spec_(std::move(spec)) {}

  plugin::Layout layout() const override {
    Shape rows = spec_.shape;
    rows.back() = 1;
    return filling("counting matches", Spec::array(DType::int32, rows, spec_.axes),
                   static_cast<double>(spec_.shape.back()) / 4);
  }
  void footprint(const Region& region, const Device& /*device*/,
                 Footprint& footprint) const override {
    footprint.reads(0, region.with(region.rank() - 1, 0, spec_.shape.back()));
  }
  void map_host(Tile& tile) const override {
    const Index width = spec_.shape.back();
    const auto* row = tile.input().data<float>();
    auto* counts = tile.output().data<std::int32_t>();
    for (Index y = 0, rows = tile.region().volume(); y < rows; ++y, row += width) {
      std::int32_t known = 0;
      for (Index x = 0; x < width; ++x) known += std::isnan(row[x]) ? 0 : 1;
      counts[y] = known;
    }
  }

 private:
  Spec spec_;
};

class FillPass : public plugin::Pass {
 public:
  FillPass(Spec spec, const std::vector<std::int32_t>& known, bool is_reversed)
      : spec_(std::move(spec)), hops_(known.size()), is_reversed_(is_reversed) {
    const Index rows = Window(spec_).rows;
    for (Index top = 0; top < static_cast<Index>(known.size()); top += rows) {
      const auto has_values = [&](Index y) { return y >= 0 && y < rows && known[top + y] > 0; };
      if (*std::max_element(&known[top], &known[top] + rows) == 0) continue;
      for (Index y = 0; y < rows; ++y) {
        Index& hop = hops_[top + y];
        while (!has_values(y + hop)) hop = hop < 0 ? -hop : -hop - 1;
      }
    }
  }

  plugin::Layout layout() const override {
    plugin::Layout layout = filling("filling holes", spec_, 4);
    layout.grain.back() = spec_.shape.back();
    return layout;
  }
  void footprint(const Region& region, const Device& /*device*/,
                 Footprint& footprint) const override {
    Index longest = 0;
    for_each_row(region, [&](const Shape& /*position*/, Index hop) {
      longest = std::max(longest, std::abs(hop));
    });
    footprint.reads(0, with_halo(region, spec_, longest, 0));
  }
  void map_host(Tile& tile) const override {
    const Block input = tile.input();
    const Index width = spec_.shape.back();
    auto* row = tile.output().data<float>();
    for_each_row(tile.region(), [&](const Shape& position, Index hop) {
      std::copy_n(input.data<float>() + (row_number(position, input.region) + hop) * width, width,
                  row);
      fill_row(row, width, is_reversed_);
      row += width;
    });
  }

 private:
  static Index row_number(const Shape& position, const Region& within) {
    Index number = 0;
    for (int axis = 0; axis < within.rank() - 1; ++axis) {
      number = number * within.size[axis] + position[axis] - within.start[axis];
    }
    return number;
  }
  template <class Visit>
  void for_each_row(const Region& region, Visit visit) const {
    const Region whole = Region::whole(spec_.shape);
    for_each_position(region, region.rank() - 1, [&](const Shape& position) {
      visit(position, hops_[row_number(position, whole)]);
    });
  }

  Spec spec_;
  std::vector<Index> hops_;  ///< from each row to the nearest that has values
  bool is_reversed_;
};

}  // namespace

std::vector<std::int32_t> count_known(Job& job, const Value& disparity) {
  return job.read<std::int32_t>(job.add<CountPass>({disparity}, disparity.spec()));
}

Value fill_holes(Job& job, const Value& disparity, const std::vector<std::int32_t>& known,
                 bool is_reversed) {
  return job.add<FillPass>({disparity}, disparity.spec(), known, is_reversed);
}

void fill_row(float* row, Index width, bool is_reversed) {
  const auto is_hole = [](float value) { return std::isnan(value); };
  float* const end = row + width;
  for (float* hole = std::find_if(row, end, is_hole); hole != end;) {
    float* const after = std::find_if_not(hole, end, is_hole);
    const float west = hole == row ? unknown : hole[-1];
    const float east = after == end ? unknown : *after;
    std::fill(hole, after, is_reversed ? std::fmax(west, east) : std::fmin(west, east));
    hole = std::find_if(after, end, is_hole);
  }
}

}  // namespace plenor::stereo
