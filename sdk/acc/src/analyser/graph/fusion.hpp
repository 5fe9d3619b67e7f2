// Joins neighbouring point steps into one kernel.
#pragma once

#include "analyser/graph/node.hpp"

namespace plenor {

/// Throws Error if the node describes a point step that does not fit it.
void check_point_step(const Node& node);

/// A node that gives the same output as `node`, and takes in as many of the point steps before it
/// as fit one kernel. Each still rounds and saturates to its own type, but none is stored. If there
/// is nothing to join, it is `node` itself.
std::shared_ptr<Node> fused(const std::shared_ptr<Node>& node);

}  // namespace plenor
