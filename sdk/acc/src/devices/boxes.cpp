#include "devices/boxes.hpp"

#include "plenor/math/strided.hpp"

namespace plenor {

void for_each_box(DType dtype, const Place& from, const Place& to,
                  const std::function<void(const plenor_copy&)>& visit) {
  // NVIDIA's copy engines take no wider pitch.
  constexpr Index widest_pitch = INT32_MAX;
  const Region source = in_bytes(dtype, from.region);
  const Region target = in_bytes(dtype, to.region);
  const Region shared = source.intersection(target);
  const Shape source_strides = source.size.strides();
  const Shape target_strides = target.size.strides();
  plenor_copy box{sizeof(box),
                  {from.buffer, const_cast<void*>(from.memory), 0, {}},
                  {to.buffer, const_cast<void*>(to.memory), 0, {}},
                  {1, 1, 1}};

  // Each of the box's axes takes one of the array's, and the next too while it spans both blocks.
  int outer = shared.rank();
  for (int side = 0; side < 3 && outer > 0; ++side) {
    if (side > 0) {
      if (std::max(source_strides[outer - 1], target_strides[outer - 1]) > widest_pitch) break;
      box.from.pitch[side - 1] = source_strides[outer - 1];
      box.to.pitch[side - 1] = target_strides[outer - 1];
    }
    do {
      box.extent[side] *= shared.size[--outer];
    } while (outer > 0 && shared.size[outer] == source.size[outer] &&
             shared.size[outer] == target.size[outer]);
  }
  for_each_position(shared, outer, [&](const Shape& position) {
    box.from.offset = offset_of(position, source_strides) - offset_of(source.start, source_strides);
    box.to.offset = offset_of(position, target_strides) - offset_of(target.start, target_strides);
    visit(box);
  });
}

TileGrid bands_of(DType dtype, const Region& region, Index most_bytes) {
  Shape band = region.size;
  for (int axis = 0; axis < band.rank(); ++axis) band[axis] = std::max<Index>(band[axis], 1);
  for (int axis = 0; axis < band.rank(); ++axis) {
    const Index chain = dtype == DType::bit && axis == band.rank() - 1 ? 8 : 1;
    band[axis] = chain;
    const Index steps = most_bytes / static_cast<Index>(byte_size(dtype, band));
    if (steps == 0) continue;
    band[axis] = steps * chain;
    break;
  }
  return {region, band};
}

}  // namespace plenor
