// Copies between strided and dense arrays. For hosts: these live in the MATH library.
#pragma once

#include <cstddef>

#include "plenor/math/region.hpp"

namespace plenor {

/// Copies a region of the array at `array` into `dense`. Strides are in elements, as in DLPack,
/// and may be zero or negative.
void gather(const void* array, const Shape& strides, std::size_t element_bytes,
            const Region& region, void* dense);

/// The reverse of gather.
void scatter(const void* dense, void* array, const Shape& strides, std::size_t element_bytes,
             const Region& region);

/// Whether a region of a dense array of `shape` is one unbroken run of elements.
bool is_contiguous(const Region& region, const Shape& shape);

/// The offset of a position, in elements.
inline Index offset_of(const Shape& position, const Shape& strides) {
  Index offset = 0;
  for (int axis = 0; axis < position.rank(); ++axis) offset += position[axis] * strides[axis];
  return offset;
}

}  // namespace plenor
