// Refocusing one box of Γ, as part of a pass over (rows of A, rows of B, planes, ...) whose first
// output is the stack. Refocusing is linear, so the boxes' stacks add up to the whole.
#pragma once

#include <vector>

#include "box.hpp"
#include "planes.hpp"

namespace plenor::cpi {

struct Refocusing {
  Shape gamma;
  std::vector<Plane> planes;

  Index plane_count() const { return static_cast<Index>(planes.size()); }
  /// `attributes` are those of Γ.
  plugin::PassOutput stack(const Attributes& attributes) const;
  /// The work for one slab and one plane, in the units of Layout::cost.
  double cost() const { return static_cast<double>(gamma[1] * gamma[3]); }
  /// Declares the planes that a tile adds to, and the scratch memory.
  void declare(const Region& tile, const plugin::Device& device,
               plugin::Footprint& footprint) const;

  /// Adds the tile's box to its planes. That is the tile's work from `done` on.
  void run(plugin::Tile& tile, plugin::BufferRef box, double done) const;
};

void refocus_on_device(const Refocusing& refocusing, plugin::Tile& tile, plugin::BufferRef gamma,
                       double done);
void declare_device_scratch(const Box& box, Index planes, const plugin::Device& device,
                            plugin::Footprint& footprint);

inline double centre(Index extent) { return static_cast<double>(extent - 1) / 2; }

}  // namespace plenor::cpi
