// A pass, with the chain of pullable passes that feed it tile by tile.
#pragma once

#include <vector>

#include "analyser/node.hpp"

namespace plenor {

struct Step;

/// One input of a step: a stored array, or an output of an earlier step.
struct Feed {
  Value value;
  std::unique_ptr<Step> producer;
};

struct Step {
  std::shared_ptr<Node> node;
  std::vector<Feed> feeds;
  /// The maps that one tile of this step runs, its own included.
  int maps = 1;

  /// The region that the step computes when `wanted` is pulled from it.
  Region pulled(const Region& wanted) const {
    return wanted.aligned(node->grain).clipped(node->domain);
  }

  /// That of the chain's steps which have kernels, or of the others, over their whole domains.
  double work(bool with_kernels) const {
    const bool counts = (node->pass.map_device != nullptr) == with_kernels;
    double sum = counts ? static_cast<double>(node->domain.volume()) * node->pass.cost : 0;
    for (const Feed& feed : feeds) sum += feed.producer ? feed.producer->work(with_kernels) : 0;
    return sum;
  }

  double work() const { return work(true) + work(false); }

  /// Whether any step of the chain has no host map.
  bool needs_device() const {
    return node->pass.map_host == nullptr ||
           std::any_of(feeds.begin(), feeds.end(), [](const Feed& feed) {
             return feed.producer && feed.producer->needs_device();
           });
  }
};

}  // namespace plenor
