// Reductions: an array of any size folded into a small state, as a whole or plane by plane.
//
//     struct Total {
//       double sum = 0;
//       void merge(const Total& other) { sum += other.sum; }
//     };
//
//     class Summing : public plenor::plugin::Reduction<Total> {
//       using Reduction::Reduction;
//       std::vector<Total> on_host(Tile& tile, const Runs& runs) const override { ... }
//     };
//
//     const Total total = reduce<Summing>(job, {image}, Groups(image.spec(), "")).front();
#pragma once

#include <cstring>
#include <string_view>
#include <type_traits>
#include <vector>

#include "plenor/plugin/operation.hpp"

namespace plenor::plugin {

/// A dense block seen as (outer, length, inner). A run is the `length` elements, `inner` apart,
/// that share the other two indices.
struct Runs {
  Index outer = 1;
  Index length = 1;
  Index inner = 1;

  /// The runs along the axes from `first` up to, but not including, `last`.
  static Runs along(const Shape& shape, int first, int last) {
    Runs runs;
    for (int axis = 0; axis < shape.rank(); ++axis) {
      (axis < first ? runs.outer : axis < last ? runs.length : runs.inner) *= shape[axis];
    }
    return runs;
  }

  Index count() const { return outer * inner; }
  /// The offset of a run's first element.
  Index start(Index run) const { return run / inner * length * inner + run % inner; }
};

/// Splits an array into groups that are reduced apart: one for each position along the kept axes.
/// Groups are numbered in row-major order.
class Groups {
 public:
  /// `kept` has the letters of the kept axes: "C" for a group per channel, "" for a single group.
  Groups(const Spec& array, std::string_view kept) : array_(array.shape), shape_(array.shape) {
    for (int axis = 0; axis < array_.rank(); ++axis) {
      if (kept.find(array.axes[static_cast<std::size_t>(axis)]) == kept.npos) shape_[axis] = 1;
    }
    last_ = array_.rank();
    while (last_ > 0 && shape_[last_ - 1] > 1) --last_;
    first_ = last_;
    while (first_ > 0 && shape_[first_ - 1] == 1) --first_;
  }

  const Shape& array_shape() const { return array_; }
  /// The array's shape, with 1 along the axes that are reduced.
  const Shape& shape() const { return shape_; }
  Index count() const { return shape_.volume(); }

  /// The groups that a region of the array touches, as a region of shape().
  Region touched_by(Region region) const {
    for (int axis = 0; axis < region.rank(); ++axis) {
      if (shape_[axis] == 1) region = region.with(axis, 0, 1);
    }
    return region;
  }
  /// The region of the array that a region of shape() stands for.
  Region elements_of(Region groups) const {
    for (int axis = 0; axis < groups.rank(); ++axis) {
      if (shape_[axis] == 1) groups = groups.with(axis, 0, array_[axis]);
    }
    return groups;
  }

  /// The longest runs of a block that each stay within one group.
  Runs runs(const Region& block) const { return Runs::along(block.size, first_, last_); }

  /// The group of each of runs(block), numbered within `among`, a region of shape().
  std::vector<Index> of_runs(Region block, const Region& among) const {
    for (int axis = first_; axis < last_; ++axis) block.size[axis] = 1;
    return numbers(block, among);
  }

  /// The group of each position in `block`, numbered within `among`, a region of shape().
  std::vector<Index> numbers(const Region& block, const Region& among) const {
    const Shape strides = among.size.strides();
    std::vector<Index> groups;
    for_each_position(block, block.rank(), [&](const Shape& position) {
      Index& group = groups.emplace_back(0);
      for (int axis = 0; axis < block.rank(); ++axis) {
        if (shape_[axis] > 1) group += (position[axis] - among.start[axis]) * strides[axis];
      }
    });
    return groups;
  }

 private:
  Shape array_;
  Shape shape_;
  int first_ = 0;
  int last_ = 0;
};

/// A pass over inputs of one shape that gives a State for each group. A State is trivially
/// copyable, starts out empty, and has `void merge(const State&)`. Parts merge in tile order.
///
/// To run on devices too, override on_device(), and layout() to set `has_device_map`.
template <class StateType>
class Reduction : public Pass {
 public:
  using State = StateType;
  static_assert(std::is_trivially_copyable_v<State>);

  explicit Reduction(const Groups& groups) : groups_(groups) {}

  Layout layout() const override {
    Layout layout;
    layout.label = "reducing";
    layout.domain = groups_.array_shape();
    layout.outputs = {{Spec::array(DType::uint8, output_shape()), Combine::reduce}};
    return layout;
  }
  void footprint(const Region& /*region*/, const Device& /*device*/,
                 Footprint& footprint) const override {
    footprint.writes(0, Region::whole(output_shape()));
  }
  void map_host(Tile& tile) const final { store(tile, on_host(tile, groups_.runs(tile.region()))); }
  void map_device(Tile& tile) const final {
    store(tile, on_device(tile, groups_.runs(tile.region())));
  }
  void reduce(std::size_t /*output*/, void* total, const void* part) const final {
    for (Index group = 0; group < groups_.count(); ++group) {
      static_cast<State*>(total)[group].merge(static_cast<const State*>(part)[group]);
    }
  }

 protected:
  const Groups& groups() const { return groups_; }
  /// A State for each run of the tile's inputs; or the same number for each, run after run.
  virtual std::vector<State> on_host(Tile& tile, const Runs& runs) const = 0;
  /// The same, by launching kernels and downloading what they found.
  virtual std::vector<State> on_device(Tile& /*tile*/, const Runs& /*runs*/) const {
    fail("this reduction has no device map");
  }

 private:
  Shape output_shape() const { return {groups_.count(), sizeof(State)}; }

  void store(Tile& tile, const std::vector<State>& parts) const {
    const std::vector<Index> group = groups_.of_runs(tile.region(), Region::whole(groups_.shape()));
    if (parts.empty() || parts.size() % group.size() != 0) {
      fail("a reduction gave ", parts.size(), " states for ", group.size(), " runs");
    }
    std::vector<State> states(static_cast<std::size_t>(groups_.count()));
    for (std::size_t i = 0; i < parts.size(); ++i) {
      states[static_cast<std::size_t>(group[i / (parts.size() / group.size())])].merge(parts[i]);
    }
    tile.upload(tile.output(), states.data(), groups_.count());
  }

  Groups groups_;
};

/// Runs the reduction `R(groups, arguments...)` now, and gives each group's State.
template <class R, class... Arguments>
std::vector<typename R::State> reduce(Job& job, const std::vector<Value>& inputs,
                                      const Groups& groups, Arguments&&... arguments) {
  std::vector<typename R::State> states(static_cast<std::size_t>(groups.count()));
  if (groups.array_shape().volume() == 0) return states;
  const std::vector<std::uint8_t> bytes =
      job.read<std::uint8_t>(job.add<R>(inputs, groups, std::forward<Arguments>(arguments)...));
  std::memcpy(static_cast<void*>(states.data()), bytes.data(), bytes.size());
  return states;
}

}  // namespace plenor::plugin
