// What one tile costs, with the steps that it pulls.
#pragma once

#include "analyser/sinks.hpp"
#include "analyser/step.hpp"
#include "devices/crew.hpp"

namespace plenor {

struct Load {
  double touched = 0;    ///< bytes of all its blocks and scratch
  double allocated = 0;  ///< the part that counts against the budget
  double largest = 0;    ///< its largest buffer
  double work = 0;

  void raise_to(const Load& other) {
    touched = std::max(touched, other.touched);
    allocated = std::max(allocated, other.allocated);
    largest = std::max(largest, other.largest);
    work = std::max(work, other.work);
  }
};

/// `host` runs the steps that `worker` cannot. `sinks` may be empty.
Load load_of(const Step& step, const Region& tile, const Worker& worker, const Worker& host,
             const Sinks& sinks);

}  // namespace plenor
