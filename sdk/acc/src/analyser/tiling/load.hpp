// What one tile costs, with the passes that it pulls.
#pragma once

#include "analyser/graph/chain.hpp"
#include "analyser/output/sinks.hpp"
#include "devices/device.hpp"

namespace plenor {

struct Load {
  double touched = 0;    ///< bytes of all its blocks and scratch
  double allocated = 0;  ///< the part that counts against the budget
  double largest = 0;    ///< its largest buffer
  double moved = 0;      ///< what is copied to a device with its own memory, or back
  double work = 0;

  void raise_to(const Load& other) {
    touched = std::max(touched, other.touched);
    allocated = std::max(allocated, other.allocated);
    largest = std::max(largest, other.largest);
    moved = std::max(moved, other.moved);
    work = std::max(work, other.work);
  }
};

/// `host` runs the passes that `device` cannot. `sinks` may be empty.
Load load_of(const Chain& chain, const Region& tile, const Device& device, const Device& host,
             const Sinks& sinks);

}  // namespace plenor
