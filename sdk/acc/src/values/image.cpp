#include "plenor/acc/image.hpp"

#include <functional>

namespace plenor {
namespace {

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

/// One plane of a stack.
class PlaneStorage : public Storage {
 public:
  PlaneStorage(std::shared_ptr<Storage> stack, Index plane)
      : stack_(std::move(stack)), plane_(plane) {}

  void read(const Region& region, void* data) const override { stack_->read(lift(region), data); }
  bool writable() const override { return stack_->writable(); }
  void write(const Region& region, const void* data) override { stack_->write(lift(region), data); }
  std::byte* address(const Region& region) const override { return stack_->address(lift(region)); }
  bool in_memory() const override { return stack_->in_memory(); }

 private:
  Region lift(const Region& region) const {
    return {with_first(plane_, region.start), with_first(1, region.size)};
  }

  std::shared_ptr<Storage> stack_;
  Index plane_;
};

/// A stack whose planes are images of their own.
class LayerStorage : public Storage {
 public:
  explicit LayerStorage(const std::vector<Image2D>& layers) : dtype_(layers.front().dtype()) {
    for (const Image2D& layer : layers) layers_.push_back(layer.storage());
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
    const Region part{without_first(region.start), without_first(region.size)};
    for (Index i = 0; i < region.size[0]; ++i) {
      visit(*layers_[region.start[0] + i], part, i * byte_size(dtype_, part.size));
    }
  }

  DType dtype_;
  std::vector<std::shared_ptr<Storage>> layers_;
};

Value zero_pixels(DType dtype, Shape shape, std::string axes, Index channels) {
  if (channels != 1) {
    shape.push_back(channels);
    axes += 'C';
  }
  return Value::zeros(Spec::array(dtype, shape, axes));
}

Value stacked(const std::vector<Image2D>& layers) {
  if (layers.empty()) refuse("a stack needs at least one layer");
  const Spec& first = layers.front().spec();
  for (const Image2D& layer : layers) {
    if (layer.shape() != first.shape || layer.dtype() != first.dtype) {
      refuse("the layers differ: one is a ", first, ", and another a ", layer.spec());
    }
  }
  const Shape shape = with_first(static_cast<Index>(layers.size()), first.shape);
  return {Spec::array(first.dtype, shape, 'Z' + first.axes, first.attributes),
          std::make_shared<LayerStorage>(layers)};
}

}  // namespace

Image::Image(Value array, int rows_axis) : Value(std::move(array)), rows_axis_(rows_axis) {
  const int beyond = shape().rank() - rows_axis - 2;
  if (spec().kind != Kind::array || beyond < 0 || beyond > 1) {
    refuse("a ", spec(), " is not a ", rows_axis + 2, "D image");
  }
}

Image2D::Image2D(DType dtype, Index height, Index width, Index channels)
    : Image2D(zero_pixels(dtype, {height, width}, "YX", channels)) {}

Image3D::Image3D(DType dtype, Index depth, Index height, Index width, Index channels)
    : Image3D(zero_pixels(dtype, {depth, height, width}, "ZYX", channels)) {}

Image3D::Image3D(const std::vector<Image2D>& layers) : Image3D(stacked(layers)) {}

Image2D Image3D::layer(Index plane) const {
  if (plane < 0 || plane >= depth()) refuse("a stack of ", depth(), " has no plane ", plane);
  Attributes attributes = spec().attributes;
  attributes.erase("coordinates");
  return Image2D(
      Value(Spec::array(dtype(), without_first(shape()), spec().axes.substr(1), attributes),
            std::make_shared<PlaneStorage>(storage(), plane)));
}

}  // namespace plenor
