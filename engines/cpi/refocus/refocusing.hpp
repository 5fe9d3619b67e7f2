// Refocusing one box of Γ, as part of a pass over (rows of A, rows of B, planes, ...) whose first
// output is the stack. Refocusing is linear, so the boxes' stacks add up to the whole.
#pragma once

#include <vector>

#include "correlate/products.hpp"
#include "refocus/planes.hpp"

namespace plenor::cpi {

struct Refocusing {
  Shape gamma;
  std::vector<Plane> planes;
  bool by_area = false;  ///< for of(); run() never divides
  SharedWindows windows{};
  /// The size of --mag-a, by which a stack's pixels are smaller than the sensor's.
  double magnification = 1;

  Index plane_count() const { return static_cast<Index>(planes.size()); }
  Box box(const Region& tile) const { return Box::of(tile, gamma, windows); }
  /// `attributes` are those of Γ. The stack's have the planes as well.
  plugin::PassOutput stack(const Attributes& attributes) const;
  /// The work for one slab and one plane, in the units of Layout::cost.
  double cost() const {
    return static_cast<double>(gamma[1] * (windows ? windows->width : gamma[3]));
  }
  /// The part of the stack that a tile adds to.
  Region reached(const Region& tile) const;
  /// Declares that part, and the scratch memory.
  void declare(const Region& tile, const plugin::Device& device,
               plugin::Footprint& footprint) const;

  /// Adds the tile's box to its planes. That is the tile's work from `done` on.
  void run(plugin::Tile& tile, plugin::BufferRef box, double done) const;

  /// The stack of a float32 Γ or of outer products, divided by the area if that is asked for.
  plugin::Value of(plugin::Job& job, const plugin::Value& covariances) const;
  plugin::Value of(plugin::Job& job, const OuterProducts& products) const;
  /// Each stack over the refocused Γ that is 1 inside the aperture, and 0 where no ray arrives.
  std::vector<plugin::Value> divided_by_area(plugin::Job& job,
                                             std::vector<plugin::Value> stacks) const;

  /// Without an aperture: see use().
  static Refocusing read(plugin::Job& job, const Shape& gamma, Index bin_a, Index bin_b);
  /// Sets the windows. Throws Error if the area is asked for and the aperture is open.
  void use(const Aperture& aperture);
  /// For a differential Γ. Throws Error if all planes can only be zero, and warns if some can.
  void check_differential(plugin::Job& job) const;
  /// As a stack records it. Throws Error if it does not.
  static Refocusing recorded(const Spec& stack, const Shape& sensor_b);
};

void refocus_on_device(const Refocusing& refocusing, plugin::Tile& tile, plugin::BufferRef gamma,
                       double done);
void declare_device_scratch(const Refocusing& refocusing, const Region& tile,
                            const plugin::Device& device, plugin::Footprint& footprint);

}  // namespace plenor::cpi
