#include "files/stored_order.hpp"

#include <cstring>
#include <numeric>

#include "plenor/math/strided.hpp"

namespace plenor {
namespace {

/// Fills a dense block of at least one axis from elements that lie `strides` apart.
template <std::size_t Size>
void gather_elements(const std::byte* from, const Shape& strides, const Shape& size,
                     std::byte* to) {
  const int last = size.rank() - 1;
  for_each_position(Region::whole(size), last, [&](const Shape& position) {
    const std::byte* row = from + offset_of(position, strides) * Index{Size};
    for (Index x = 0; x < size[last]; ++x, to += Size) {
      std::memcpy(to, row + x * strides[last] * Index{Size}, Size);
    }
  });
}

class ReorderedStorage : public Storage {
 public:
  ReorderedStorage(Value stored, std::vector<Index> axes, std::vector<Index> reversed)
      : stored_(std::move(stored)), axes_(std::move(axes)), reversed_(std::move(reversed)) {}

  void read(const Region& region, void* data) const override {
    if (region.empty()) return;
    Region box = region;
    for (int axis = 0; axis < region.rank(); ++axis) {
      const int own = static_cast<int>(axes_[axis]);
      box.start[own] =
          is_reversed(own) ? stored_.shape()[own] - region.end(axis) : region.start[axis];
      box.size[own] = region.size[axis];
    }
    std::vector<std::byte> block(byte_size(stored_.dtype(), box.size));
    stored_.storage()->read(box, block.data());

    Shape strides;
    Index first = 0;
    for (const Index axis : axes_) {
      const int own = static_cast<int>(axis);
      const Index stride = box.size.strides()[own];
      strides.push_back(is_reversed(own) ? -stride : stride);
      if (is_reversed(own)) first += (box.size[own] - 1) * stride;
    }
    visit_dtype(stored_.dtype(), [&](auto element) {
      gather_elements<sizeof element>(block.data() + first * sizeof element, strides, region.size,
                                      static_cast<std::byte*>(data));
    });
  }

 private:
  bool is_reversed(int axis) const {
    return std::count(reversed_.begin(), reversed_.end(), axis) > 0;
  }

  Value stored_;
  std::vector<Index> axes_;
  std::vector<Index> reversed_;
};

}  // namespace

Value in_meant_order(const Value& stored) {
  const Attributes& order = stored.spec().attributes["stored_order"];
  if (!order.is_group()) return stored;
  Spec spec = stored.spec();
  const std::vector<Index>& axes = order["axes"].integers();
  std::vector<Index> all(spec.shape.rank());
  std::iota(all.begin(), all.end(), 0);
  if (all.empty() || spec.dtype == DType::bit ||
      !std::is_permutation(axes.begin(), axes.end(), all.begin(), all.end())) {
    fail("its format gave an unusable order of axes");
  }
  for (int axis = 0; axis < spec.shape.rank(); ++axis) {
    spec.shape[axis] = stored.shape()[static_cast<int>(axes[axis])];
    spec.axes[axis] = stored.spec().axes[axes[axis]];
  }
  spec.attributes.erase("stored_order");
  return {spec, std::make_shared<ReorderedStorage>(
                    stored, axes,
                    order.has("reversed") ? order["reversed"].integers() : std::vector<Index>())};
}

}  // namespace plenor
