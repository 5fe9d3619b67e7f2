#include "plenor/acc/image.hpp"

#include "values/layers.hpp"

namespace plenor {
namespace {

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
          layer_storage(std::vector<Value>(layers.begin(), layers.end()))};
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
