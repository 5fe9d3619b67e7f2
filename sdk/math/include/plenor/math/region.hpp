// Shapes and regions of N-dimensional arrays. Plain values: no allocation, no shared state.
#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <stdexcept>
#include <string>

namespace plenor {

/// An extent or a position along one axis.
using Index = std::int64_t;

constexpr Index divide_up(Index value, Index step) { return (value + step - 1) / step; }
constexpr Index round_up(Index value, Index step) { return divide_up(value, step) * step; }

/// One Index per axis, slowest axis first: a size or a position.
class Shape {
 public:
  static constexpr int max_rank = 16;

  Shape() = default;
  /// Throws std::length_error beyond max_rank axes, as push_back does.
  Shape(std::initializer_list<Index> extents) {
    for (const Index extent : extents) push_back(extent);
  }

  static Shape filled(int rank, Index value) {
    Shape shape;
    for (int axis = 0; axis < rank; ++axis) shape.push_back(value);
    return shape;
  }

  void push_back(Index extent) {
    if (rank_ == max_rank) throw std::length_error("an array may have at most 16 axes");
    (*this)[rank_++] = extent;
  }

  int rank() const { return rank_; }
  Index& operator[](int axis) { return extents_[static_cast<std::size_t>(axis)]; }
  Index operator[](int axis) const { return extents_[static_cast<std::size_t>(axis)]; }
  Index& back() { return (*this)[rank_ - 1]; }
  Index back() const { return (*this)[rank_ - 1]; }
  const Index* begin() const { return extents_.data(); }
  const Index* end() const { return extents_.data() + rank_; }

  /// The product of the extents; 1 for rank 0.
  Index volume() const {
    Index product = 1;
    for (const Index extent : *this) product *= extent;
    return product;
  }

  /// The element strides of a dense row-major array of this shape.
  Shape strides() const {
    Shape strides = filled(rank_, 1);
    for (int axis = rank_ - 2; axis >= 0; --axis) {
      strides[axis] = strides[axis + 1] * (*this)[axis + 1];
    }
    return strides;
  }

  friend bool operator==(const Shape& a, const Shape& b) {
    return std::equal(a.begin(), a.end(), b.begin(), b.end());
  }
  friend bool operator!=(const Shape& a, const Shape& b) { return !(a == b); }

 private:
  int rank_ = 0;
  std::array<Index, max_rank> extents_{};
};

/// "3 x 256 x 512"
inline std::string to_string(const Shape& shape) {
  std::string text;
  for (const Index extent : shape) text += (text.empty() ? "" : " x ") + std::to_string(extent);
  return text.empty() ? "()" : text;
}

/// A box of indices. Regions that are combined must have the same rank.
struct Region {
  Shape start;
  Shape size;

  static Region whole(const Shape& shape) { return {Shape::filled(shape.rank(), 0), shape}; }

  int rank() const { return size.rank(); }
  Index end(int axis) const { return start[axis] + size[axis]; }
  Index volume() const { return size.volume(); }
  bool empty() const { return volume() == 0; }

  /// This region with `axis` running from `first` up to, but not including, `last`.
  Region with(int axis, Index first, Index last) const {
    Region region = *this;
    region.start[axis] = first;
    region.size[axis] = std::max<Index>(0, last - first);
    return region;
  }

  Region grown(int axis, Index margin) const {
    return with(axis, start[axis] - margin, end(axis) + margin);
  }

  Region intersection(const Region& other) const {
    Region region = *this;
    for (int axis = 0; axis < rank(); ++axis) {
      region.start[axis] = std::max(start[axis], other.start[axis]);
      const Index last = std::min(end(axis), other.end(axis));
      region.size[axis] = std::max<Index>(0, last - region.start[axis]);
    }
    return region;
  }

  Region clipped(const Shape& shape) const { return intersection(whole(shape)); }

  /// The smallest region around this one whose faces lie on multiples of `grain`.
  Region aligned(const Shape& grain) const {
    Region region = *this;
    for (int axis = 0; axis < rank(); ++axis) {
      region.start[axis] = start[axis] / grain[axis] * grain[axis];
      region.size[axis] = round_up(end(axis), grain[axis]) - region.start[axis];
    }
    return region;
  }

  bool contains(const Region& other) const {
    if (rank() != other.rank()) return false;
    for (int axis = 0; axis < rank(); ++axis) {
      if (other.size[axis] < 0 || other.start[axis] < start[axis] || other.end(axis) > end(axis)) {
        return false;
      }
    }
    return true;
  }

  friend bool operator==(const Region& a, const Region& b) {
    return a.start == b.start && a.size == b.size;
  }
  friend bool operator!=(const Region& a, const Region& b) { return !(a == b); }
};

/// The tiles that cover a region, numbered in row-major order. Their faces lie on multiples of the
/// tile size, counted from `origin`, and those at the region's faces are clipped.
class TileGrid {
 public:
  TileGrid(const Region& region, const Shape& tile, const Shape& origin)
      : region_(region), tile_(tile), first_(origin), counts_(region.size) {
    for (int axis = 0; axis < region.rank(); ++axis) {
      first_[axis] += (region.start[axis] - origin[axis]) / tile[axis] * tile[axis];
      counts_[axis] = region.empty() ? 0 : divide_up(region.end(axis) - first_[axis], tile[axis]);
    }
  }
  TileGrid(const Region& region, const Shape& tile) : TileGrid(region, tile, region.start) {}

  Index count() const { return counts_.volume(); }

  Region operator[](Index number) const {
    Region tile{first_, tile_};
    for (int axis = region_.rank() - 1; axis >= 0; --axis) {
      tile.start[axis] += number % counts_[axis] * tile_[axis];
      number /= counts_[axis];
    }
    return tile.intersection(region_);
  }

 private:
  Region region_;
  Shape tile_;
  Shape first_;
  Shape counts_;
};

/// Calls `visit(position)` for each position of the first `axes` axes of `region`, in row-major
/// order. The other axes stay at the region's start.
template <class Visit>
void for_each_position(const Region& region, int axes, Visit&& visit) {
  if (region.empty()) return;
  Shape position = region.start;
  while (true) {
    visit(static_cast<const Shape&>(position));
    int axis = axes - 1;
    for (; axis >= 0 && ++position[axis] == region.end(axis); --axis) {
      position[axis] = region.start[axis];
    }
    if (axis < 0) return;
  }
}

}  // namespace plenor
