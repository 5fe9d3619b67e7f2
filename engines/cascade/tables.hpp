// A model's nodes with their corners turned into offsets from a window's place in the integral
// images. kernels_cl/cascade/stages.cl declares the same structures.
#pragma once

#include "model.hpp"

namespace plenor::cascade {

/// Where entry (x, y) of an integral image lies, counted from a window's top left entry.
struct TableLayout {
  int row = 0;
  int column = 1;
  int odd_columns = 0;  ///< if not 0, each row holds its even columns first, and the odd ones here
  int tilted = 0;       ///< from the upright integral image to the tilted one

  int at(int x, int y) const {
    return y * row + (odd_columns == 0 ? x * column : x / 2 + x % 2 * odd_columns);
  }

  /// The box's sum is that of the first and last corner, less the middle two.
  std::array<std::int32_t, 4> corners(const Box& box, bool is_tilted = false) const {
    const auto [x, y, width, height] = box;
    if (!is_tilted) {
      return {at(x, y), at(x + width, y), at(x, y + height), at(x + width, y + height)};
    }
    return {tilted + at(x, y), tilted + at(x + width, y + width),
            tilted + at(x - height, y + height),
            tilted + at(x + width - height, y + width + height)};
  }
};

struct HaarTest {
  std::array<std::array<std::int32_t, 4>, 3> corners;
  std::array<float, 3> weights;
  float threshold;
};

/// The corners of its three by three cells are the sums of a column and a row.
struct LbpTest {
  std::array<std::int32_t, 4> columns;
  std::array<std::int32_t, 4> rows;
  std::array<std::uint32_t, 8> subset;
};

enum class HaarShape : std::int32_t { two_boxes, shared_edge, three_boxes };

struct PlacedNode {
  union {
    HaarTest haar;
    LbpTest lbp;
  };
  Link left;
  Link right;
  std::int32_t next_tree;
  HaarShape shape;
};

/// The part of a window whose contrast normalises Haar features.
inline Box inner_box(Size window) { return {1, 1, window.width - 2, window.height - 2}; }

/// Half of all features have two boxes with an edge in common, which then is loaded once. This
/// moves such an edge to the first two corners of both, by swaps that leave a box's sum as it is.
inline HaarShape share_edge(HaarTest& test) {
  auto& corners = test.corners;
  for (int side = 0; side < 4; ++side) {
    if (corners[0][0] == corners[1][0] && corners[0][1] == corners[1][1])
      return HaarShape::shared_edge;
    for (auto& box : corners) side % 2 == 0 ? std::swap(box[1], box[2]) : std::swap(box[0], box[3]);
  }
  return HaarShape::two_boxes;
}

inline void place_nodes(const Model& model, const TableLayout& layout,
                        std::vector<PlacedNode>& placed) {
  for (const Node& node : model.nodes) {
    const auto& [boxes, weights, tilted] = node.feature;
    PlacedNode& entry = placed.emplace_back();
    if (model.is_lbp) {
      entry.lbp = {{}, {}, node.subset};
      for (int line = 0; line < 4; ++line) {
        entry.lbp.columns[line] = layout.at(boxes[0].x + line * boxes[0].width, 0);
        entry.lbp.rows[line] = layout.at(0, boxes[0].y + line * boxes[0].height);
      }
    } else {
      entry.haar = {{layout.corners(boxes[0], tilted), layout.corners(boxes[1], tilted),
                     layout.corners(boxes[2], tilted)},
                    weights,
                    node.threshold};
      entry.shape = weights[2] != 0 ? HaarShape::three_boxes : share_edge(entry.haar);
    }
    entry.left = node.left;
    entry.right = node.right;
    entry.next_tree = node.next_tree;
  }
}

}  // namespace plenor::cascade
