// A boosted cascade: stages of decision trees over Haar or LBP features.
#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <vector>

namespace plenor::cascade {

struct Size {
  int width = 0;
  int height = 0;
};

struct Box {
  int x = 0;
  int y = 0;
  int width = 0;
  int height = 0;
};

/// Haar: the weighted sum of up to three boxes. A tilted box hangs from its corner (x, y), with its
/// width running down to the right and its height down to the left.
/// LBP: the first box is the top left cell of three by three.
struct Feature {
  std::array<Box, 3> boxes{};
  std::array<float, 3> weights{};
  bool tilted = false;
};

/// Where a decision leads. An odd link is 2 n + 1 for the later node n. An even one is a leaf's
/// vote in fixed point, so that a stage's total is the same in any order and on any device.
using Link = std::int32_t;

constexpr bool is_node(Link link) { return (link & 1) != 0; }

struct Node {
  Feature feature;
  float threshold = 0;                    ///< Haar: a value below it goes left
  std::array<std::uint32_t, 8> subset{};  ///< LBP: a bit for each code that goes left
  Link left = 0;
  Link right = 0;
  std::int32_t next_tree = 0;  ///< in a root, the node after its tree; otherwise 0
};

/// A window passes if the votes of the trees among these nodes reach the threshold.
struct Stage {
  std::int32_t first = 0;
  std::int32_t end = 0;
  std::int32_t threshold = 0;
};

struct Model {
  Size window;
  bool is_lbp = false;
  bool has_tilted = false;
  std::vector<Stage> stages;
  std::vector<Node> nodes;
  /// Of its file's text. A checkpoint or another rank tells models of one short name apart by it.
  std::size_t checksum = 0;
};

/// Reads either of OpenCV's XML formats from UTF-8 text. Throws Error unless every feature lies
/// inside the window and every path through a tree ends in a leaf.
Model parse_model(const std::string& xml);

}  // namespace plenor::cascade
