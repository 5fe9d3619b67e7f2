#include "values/layers.hpp"

#include <functional>

namespace plenor {
namespace {

class LayerStorage : public Storage {
 public:
  explicit LayerStorage(const std::vector<Value>& layers) : dtype_(layers.front().dtype()) {
    for (const Value& layer : layers) layers_.push_back(layer.storage());
  }

  void read(const Region& region, void* data) const override {
    for_each_layer(region, [&](Storage& layer, const Region& part, std::size_t offset) {
      layer.read(part, static_cast<std::byte*>(data) + offset);
    });
  }
  void write(const Region& region, const void* data) override {
    for_each_layer(region, [&](Storage& layer, const Region& part, std::size_t offset) {
      layer.write(part, static_cast<const std::byte*>(data) + offset);
    });
  }
  bool writable() const override { return all(&Storage::writable); }
  bool in_memory() const override { return all(&Storage::in_memory); }

 private:
  bool all(bool (Storage::*property)() const) const {
    return std::all_of(layers_.begin(), layers_.end(), std::mem_fn(property));
  }

  template <class Visit>
  void for_each_layer(const Region& region, const Visit& visit) const {
    if (region.empty()) return;
    const Region part{without_first(region.start), without_first(region.size)};
    for (Index i = 0; i < region.size[0]; ++i) {
      visit(*layers_[region.start[0] + i], part, i * byte_size(dtype_, part.size));
    }
  }

  DType dtype_;
  std::vector<std::shared_ptr<Storage>> layers_;
};

}  // namespace

Shape with_first(Index first, const Shape& rest) {
  Shape shape{first};
  for (const Index extent : rest) shape.push_back(extent);
  return shape;
}

Shape without_first(const Shape& shape) {
  Shape rest;
  for (int axis = 1; axis < shape.rank(); ++axis) rest.push_back(shape[axis]);
  return rest;
}

std::shared_ptr<Storage> layer_storage(const std::vector<Value>& layers) {
  return std::make_shared<LayerStorage>(layers);
}

}  // namespace plenor
