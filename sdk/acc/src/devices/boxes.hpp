// Regions of arrays as the pieces that a device copies.
#pragma once

#include <functional>

#include "plenor/abi/spec.hpp"

namespace plenor {

/// A dense block that holds a region of an array: in a buffer or, if that is null, in host memory.
struct Place {
  void* buffer;
  const void* memory;
  Region region;
};

/// Visits what two blocks share, in as few boxes of up to three axes as there can be.
void for_each_box(DType dtype, const Place& from, const Place& to,
                  const std::function<void(const plenor_copy&)>& visit);

/// Cuts a region into pieces of at most that size, which follow each other in row-major order.
TileGrid bands_of(DType dtype, const Region& region, Index most_bytes = 4 << 20);

}  // namespace plenor
