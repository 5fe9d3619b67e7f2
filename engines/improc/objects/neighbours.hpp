// Passes in which a pixel looks at its neighbours in a plane or a volume. grid.cl is the kernels'
// half.
#pragma once

#include "images.hpp"
#include "shared_work.hpp"

namespace plenor::improc {

using Offset = std::array<Index, 3>;  ///< along x, y and z

/// An arrow is a byte that points to one of 26 neighbours, or to the pixel itself. 0 is no arrow.
inline constexpr int arrow_to_itself = 14;
inline constexpr int last_arrow = 27;

constexpr Offset offset_of_arrow(int arrow) {
  return {(arrow - 1) % 3 - 1, (arrow - 1) / 3 % 3 - 1, (arrow - 1) / 9 - 1};
}

/// One channel of a tile, as a box of pixels inside input blocks that have a margin around it.
/// Positions count from the corner of the box. It is a kernel argument as it stands.
struct Grid {
  Offset size;
  Offset low, high;  ///< where the input blocks begin and end: around the box, or at its edge
  Offset strides, out_strides;
  Index start, out_start;  ///< of the corner
  Index is_volume;         ///< 0 if the planes along z have nothing to do with each other

  Index step(const Offset& by) const {
    return by[0] * strides[0] + by[1] * strides[1] + by[2] * strides[2];
  }
  Index in(const Offset& at) const { return start + step(at); }
  Index out(const Offset& at) const {
    return out_start + at[0] * out_strides[0] + at[1] * out_strides[1] + at[2] * out_strides[2];
  }
  bool has_input(const Offset& at) const { return is_within(at, low, high); }
  bool has_output(const Offset& at) const { return is_within(at, {}, size); }
  /// The arrows from the first to the last lead to the neighbours.
  int first_arrow() const { return is_volume != 0 ? 1 : 10; }
  int final_arrow() const { return last_arrow + 1 - first_arrow(); }

  /// Calls `visit` with the first pixel of each.
  template <class Visit>
  void for_each_row(const Visit& visit) const {
    for (Index z = 0; z < size[2]; ++z) {
      for (Index y = 0; y < size[1]; ++y) visit(Offset{0, y, z});
    }
  }
  template <class Visit>
  void for_each(const Visit& visit) const {
    for_each_row([&](const Offset& row) {
      for (Index x = 0; x < size[0]; ++x) visit(Offset{x, row[1], row[2]});
    });
  }

 private:
  static bool is_within(const Offset& at, const Offset& first, const Offset& end) {
    return at[0] >= first[0] && at[0] < end[0] && at[1] >= first[1] && at[1] < end[1] &&
           at[2] >= first[2] && at[2] < end[2];
  }
};

constexpr Offset moved(const Offset& at, const Offset& by) {
  return {at[0] + by[0], at[1] + by[1], at[2] + by[2]};
}

/// All its inputs have the domain's shape, and are read with a margin.
class NeighbourPass : public plugin::Pass {
 public:
  NeighbourPass(const char* label, const Spec& image, int z, std::size_t inputs, Index margin = 1)
      : layout_(layout_over(label, image.shape)),
        y_(image.axis('Y')),
        z_(z),
        inputs_(inputs),
        margin_(margin) {}

  plugin::Layout layout() const override { return layout_; }

  void footprint(const Region& region, const plugin::Device& /*device*/,
                 plugin::Footprint& footprint) const override {
    for (std::size_t i = 0; i < inputs_; ++i) footprint.reads(i, with_margin(region));
  }

 protected:
  /// For a pass that is repeated until nothing crosses a seam: large tiles, none of them thin.
  Shape large_tile(Index pixels = Index{1} << 24, Index side_in_volume = 1024,
                   Index side_in_plane = 4096) const {
    Shape tile = Shape::filled(layout_.domain.rank(), 1);
    for (int axis = y_; axis < tile.rank(); ++axis) {
      tile[axis] = std::min<Index>(layout_.domain[axis], z_ < 0 ? side_in_plane : side_in_volume);
    }
    if (planes_axis() >= 0) tile[planes_axis()] = std::max<Index>(pixels / tile.volume(), 1);
    return tile;
  }
  void keep_tiles_thick() {
    layout_.grain = Shape::filled(layout_.domain.rank(), 1);
    for (const int axis : {z_, y_, y_ + 1}) {
      if (axis >= 0) layout_.grain[axis] = 16;
    }
  }

  Region with_margin(Region region) const {
    for (const int axis : {z_, y_, y_ + 1}) {
      if (axis >= 0) region = region.grown(axis, margin_);
    }
    return region.clipped(layout_.domain);
  }

  /// The axis that is a Grid's z, or -1.
  int planes_axis() const { return z_ >= 0 ? z_ : y_ - 1; }

  /// Calls `visit(grid, corner)` for each box of a tile. `corner` is a position in the domain.
  template <class Visit>
  void for_each_grid(const Region& region, const Visit& visit) const {
    const Region block = with_margin(region);
    const Shape strides = block.size.strides();
    const Shape out_strides = region.size.strides();
    Grid grid{{1, 1, 1}, {}, {1, 1, 1}, {}, {}, 0, 0, z_ >= 0 ? 1 : 0};
    Region corners = region;
    const std::array axes{y_ + 1, y_, planes_axis()};
    for (std::size_t i = 0; i < axes.size() && axes[i] >= 0; ++i) {
      grid.size[i] = region.size[axes[i]];
      grid.low[i] = block.start[axes[i]] - region.start[axes[i]];
      grid.high[i] = grid.low[i] + block.size[axes[i]];
      grid.strides[i] = strides[axes[i]];
      grid.out_strides[i] = out_strides[axes[i]];
      corners.size[axes[i]] = 1;
    }
    for_each_position(corners, corners.rank(), [&](const Shape& corner) {
      grid.start = grid.out_start = 0;
      for (int axis = 0; axis < corner.rank(); ++axis) {
        grid.start += (corner[axis] - block.start[axis]) * strides[axis];
        grid.out_start += (corner[axis] - region.start[axis]) * out_strides[axis];
      }
      visit(Grid(grid), corner);
    });
  }

  /// Launches a kernel that loops with FOR_GRID, on each box. The Grid is its first argument.
  template <class... Arguments>
  void launch_on_grids(const SharedWork& work, const char* kernel, const Region& region,
                       const Arguments&... arguments) const {
    for_each_grid(region, [&](const Grid& grid, const Shape& /*corner*/) {
      const Index across = work.gpu() ? grid.size[0] : 1;
      work.launch(kernel, {across, grid.size[1], grid.size[2]},
                  work.gpu() ? plugin::Items(32, 4) : plugin::Items(1), grid, arguments...);
    });
  }

  plugin::Layout layout_;

 private:
  int y_;
  int z_;
  std::size_t inputs_;
  Index margin_;
};

}  // namespace plenor::improc
