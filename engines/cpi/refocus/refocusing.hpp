// Refocusing one box of Γ, as part of a pass over (rows of A, rows of B, planes, ...) whose first
// output is the stack. Refocusing is linear, so the boxes' stacks add up to the whole.
#pragma once

#include <vector>

#include "correlate/box.hpp"
#include "refocus/planes.hpp"

namespace plenor::cpi {

struct Refocusing {
  Shape gamma;
  std::vector<Plane> planes;
  bool by_area = false;  ///< for corrected(); run() never divides

  Index plane_count() const { return static_cast<Index>(planes.size()); }
  /// `attributes` are those of Γ. The stack's have the planes as well.
  plugin::PassOutput stack(const Attributes& attributes) const;
  /// The work for one slab and one plane, in the units of Layout::cost.
  double cost() const { return static_cast<double>(gamma[1] * gamma[3]); }
  /// Declares the planes that a tile adds to, and the scratch memory.
  void declare(const Region& tile, const plugin::Device& device,
               plugin::Footprint& footprint) const;

  /// Adds the tile's box to its planes. That is the tile's work from `done` on.
  void run(plugin::Tile& tile, plugin::BufferRef box, double done) const;

  /// The stack of a float32 Γ, corrected.
  plugin::Value of(plugin::Job& job, const plugin::Value& covariances) const;
  /// A stack that run() has summed, divided by the area if that is asked for.
  plugin::Value corrected(plugin::Job& job, const plugin::Value& sums) const;

  static Refocusing read(plugin::Job& job, const Shape& gamma, Index bin_a, Index bin_b) {
    return {gamma, read_planes(job, bin_a, bin_b), job.parameter("area").boolean()};
  }
  /// As a stack records it. Throws Error if it does not.
  static Refocusing recorded(const Spec& stack, const Shape& sensor_b);
};

void refocus_on_device(const Refocusing& refocusing, plugin::Tile& tile, plugin::BufferRef gamma,
                       double done);
void declare_device_scratch(const Refocusing& refocusing, const Region& tile,
                            const plugin::Device& device, plugin::Footprint& footprint);

inline double centre(Index extent) { return static_cast<double>(extent - 1) / 2; }

}  // namespace plenor::cpi
