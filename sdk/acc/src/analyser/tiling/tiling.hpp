// Choosing the size of tiles, and how many run at once.
#pragma once

#include <optional>

#include "analyser/context.hpp"
#include "analyser/output/task.hpp"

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
  /// The device of each thread.
  std::vector<Device*> lanes;
  /// What a tile takes of the budget.
  double tile_bytes = 0;
  /// With one, the rest is empty.
  std::optional<Shortfall> shortfall;
  /// For devices unlike the first: the size of the pieces in which they do a tile.
  std::map<const Device*, Shape> pieces{};

  Index count() const { return ends.empty() ? 0 : ends.back(); }
  Region operator[](Index number) const;
};

/// `devices` are best first.
Tiling choose_tiling(const Task& task, const std::vector<Device*>& devices, Context& context);

/// With the tile that an earlier run or another rank chose. One lane at least, even if it does not
/// fit: its tiles are then done in pieces.
Tiling adopt_tiling(const Shape& tile, const Task& task, const std::vector<Device*>& devices,
                    Context& context);

/// Half of `tile`, along the axis that saves the device the most memory; or none if none saves any.
std::optional<Shape> leaner_tile(const Shape& tile, const Task& task, Device& device,
                                 Context& context);

/// Tiles no larger than `tile`, for one lane.
Tiling tiling_within(const Shape& tile, const Task& task, Device& device, Context& context);

}  // namespace plenor
