// A pass, with the chain of pullable passes that feed it tile by tile.
#pragma once

#include <vector>

#include "analyser/graph/node.hpp"

namespace plenor {

struct Chain;

/// One input of a pass: a stored array, or an output of the chain before it.
struct Feed {
  Value value;
  std::unique_ptr<Chain> producer;
};

struct Chain {
  std::shared_ptr<Node> node;
  std::vector<Feed> feeds;
  /// The maps that one tile of this chain runs, its own included.
  int maps = 1;

  /// The region that the chain computes when `wanted` is pulled from it.
  Region pulled(const Region& wanted) const {
    return wanted.aligned(node->grain).clipped(node->domain);
  }

  /// That of the chain's passes which have kernels, or of the others, over their whole domains.
  double work(bool with_kernels) const {
    const bool counts = (node->pass.map_device != nullptr) == with_kernels;
    double sum = counts ? static_cast<double>(node->domain.volume()) * node->pass.cost : 0;
    for (const Feed& feed : feeds) sum += feed.producer ? feed.producer->work(with_kernels) : 0;
    return sum;
  }

  double work() const { return work(true) + work(false); }

  /// Calls `visit(array)` for each stored array that it reads.
  template <class Visit>
  void for_each_stored(const Visit& visit) const {
    for (const Feed& feed : feeds)
      feed.producer ? feed.producer->for_each_stored(visit) : visit(feed.value);
  }

  /// Whether any pass of the chain has no host map.
  bool needs_device() const {
    return node->pass.map_host == nullptr ||
           std::any_of(feeds.begin(), feeds.end(), [](const Feed& feed) {
             return feed.producer && feed.producer->needs_device();
           });
  }
};

}  // namespace plenor
