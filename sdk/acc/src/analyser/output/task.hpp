// One run of a chain.
#pragma once

#include "analyser/graph/chain.hpp"
#include "analyser/output/sinks.hpp"

namespace plenor {

struct Task {
  const Chain& chain;
  /// The parts of the step's domain to cover.
  std::vector<Region> regions;
  /// One for each output, or null.
  Sinks sinks;

  /// Whether an output has a sink, in which tiles are added or folded.
  bool sums(std::size_t output) const {
    const std::int32_t combine = chain.node->outputs[output].combine;
    return sinks[output] && (combine == PLENOR_ADD || combine == PLENOR_REDUCE);
  }

  /// Equal for the same work in another run or on another rank, whatever its devices and tiles.
  std::int64_t signature() const;
};

}  // namespace plenor
