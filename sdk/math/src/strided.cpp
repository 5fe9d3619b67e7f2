#include "plenor/math/strided.hpp"

#include <cstring>

namespace plenor {
namespace {

/// Calls `copy(strided_offset, dense_offset, bytes)` for each unbroken run, in bytes.
template <class Copy>
void for_each_run(const Shape& strides, std::size_t element_bytes, const Region& region,
                  const Copy& copy) {
  int outer = region.rank();
  Index run = 1;
  while (outer > 0 && strides[outer - 1] == run) run *= region.size[--outer];
  const std::size_t bytes = static_cast<std::size_t>(run) * element_bytes;
  std::size_t dense = 0;
  for_each_position(region, outer, [&](const Shape& position) {
    copy(offset_of(position, strides) * static_cast<Index>(element_bytes), dense, bytes);
    dense += bytes;
  });
}

}  // namespace

void gather(const void* array, const Shape& strides, std::size_t element_bytes,
            const Region& region, void* dense) {
  for_each_run(strides, element_bytes, region, [&](Index from, std::size_t to, std::size_t bytes) {
    std::memcpy(static_cast<char*>(dense) + to, static_cast<const char*>(array) + from, bytes);
  });
}

void scatter(const void* dense, void* array, const Shape& strides, std::size_t element_bytes,
             const Region& region) {
  for_each_run(strides, element_bytes, region, [&](Index to, std::size_t from, std::size_t bytes) {
    std::memcpy(static_cast<char*>(array) + to, static_cast<const char*>(dense) + from, bytes);
  });
}

bool is_contiguous(const Region& region, const Shape& shape) {
  int axis = 0;
  while (axis < shape.rank() && region.size[axis] == 1) ++axis;
  for (++axis; axis < shape.rank(); ++axis) {
    if (region.size[axis] != shape[axis]) return false;
  }
  return true;
}

}  // namespace plenor
