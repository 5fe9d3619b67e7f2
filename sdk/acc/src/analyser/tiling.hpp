// Choosing the size of tiles, and how many run at once.
#pragma once

#include <optional>

#include "analyser/sinks.hpp"
#include "analyser/step.hpp"
#include "analyser/workshop.hpp"

namespace plenor {

/// Less work than this is done before another thread or a device has woken up.
inline constexpr double least_work = 2e5;

/// One run of a step: the regions of its domain to cover, and a sink (or null) per output.
struct Task {
  const Step& step;
  std::vector<Region> regions;
  Sinks sinks;
};

struct Tiling {
  /// A grid per region. Tiles are numbered through them in turn.
  std::vector<TileGrid> grids;
  /// The length of a chunk, if the pass has a chunk axis.
  Index chunk = 0;
  /// The worker of each thread.
  std::vector<Worker*> lanes;
  /// The bytes that the smallest tile needs, if even that does not fit; the rest is then empty.
  std::optional<std::uint64_t> shortfall;
};

/// `workers` are best first.
Tiling choose_tiling(const Task& task, const std::vector<Worker*>& workers, Workshop& workshop);

}  // namespace plenor
