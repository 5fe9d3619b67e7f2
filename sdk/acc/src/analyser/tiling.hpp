// Choosing the size of tiles, and how many run at once.
#pragma once

#include <optional>

#include "analyser/task.hpp"
#include "analyser/workshop.hpp"

namespace plenor {

/// Why not even the smallest tile fits.
struct Shortfall {
  /// What it would take of the budget.
  std::uint64_t bytes = 0;
  /// The budget has room for it, but a device has not.
  bool of_device = false;
};

struct Tiling {
  /// The size of a tile; along a chunk axis, that of a chunk.
  Shape tile;
  /// A grid per region. Tiles are numbered through them in turn.
  std::vector<TileGrid> grids;
  /// For each grid, the number of tiles in it and in those before.
  std::vector<Index> ends;
  /// The worker of each thread.
  std::vector<Worker*> lanes;
  /// What a tile takes of the budget.
  double tile_bytes = 0;
  /// With one, the rest is empty.
  std::optional<Shortfall> shortfall;

  Index count() const { return ends.empty() ? 0 : ends.back(); }
  Region operator[](Index number) const;
};

/// `workers` are best first.
Tiling choose_tiling(const Task& task, const std::vector<Worker*>& workers, Workshop& workshop);

/// With the tile that an earlier run or another rank chose. One lane at least, even if it does not
/// fit: its tiles are then done in pieces.
Tiling adopt_tiling(const Shape& tile, const Task& task, const std::vector<Worker*>& workers,
                    Workshop& workshop);

/// Half of `tile`, along the axis that saves the worker the most memory; or none if none saves any.
std::optional<Shape> leaner_tile(const Shape& tile, const Task& task, Worker& worker,
                                 Workshop& workshop);

/// Tiles no larger than `tile`, for one lane.
Tiling tiling_within(const Shape& tile, const Task& task, Worker& worker, Workshop& workshop);

}  // namespace plenor
