#include "plenor/acc/image.hpp"

#include "values/layers.hpp"

namespace plenor {
namespace {

/// One plane of a stack.
class PlaneStorage : public Storage {
 public:
  PlaneStorage(std::shared_ptr<Storage> stack, int axis, Index plane)
      : stack_(std::move(stack)), axis_(axis), plane_(plane) {}

  void read(const Region& region, void* data) const override { stack_->read(lift(region), data); }
  bool writable() const override { return stack_->writable(); }
  void write(const Region& region, const void* data) override { stack_->write(lift(region), data); }
  std::byte* address(const Region& region) const override { return stack_->address(lift(region)); }
  bool in_memory() const override { return stack_->in_memory(); }

 private:
  Region lift(const Region& region) const {
    Region lifted{with_first(plane_, region.start), with_first(1, region.size)};
    for (int axis = 0; axis < axis_; ++axis) {
      std::swap(lifted.start[axis], lifted.start[axis + 1]);
      std::swap(lifted.size[axis], lifted.size[axis + 1]);
    }
    return lifted;
  }

  std::shared_ptr<Storage> stack_;
  int axis_;
  Index plane_;
};

Value stacked(const std::vector<Image2D>& layers) {
  if (layers.empty()) refuse("a stack needs at least one layer");
  const Spec& first = layers.front().spec();
  for (const Image2D& layer : layers) {
    if (layer.shape() != first.shape || layer.dtype() != first.dtype ||
        layer.spec().axes != first.axes) {
      refuse("the layers differ: one is a ", first, ", and another a ", layer.spec());
    }
  }
  const Shape shape = with_first(static_cast<Index>(layers.size()), first.shape);
  return {Spec::array(first.dtype, shape, 'Z' + first.axes, first.attributes),
          layer_storage(std::vector<Value>(layers.begin(), layers.end()))};
}

}  // namespace

Image::Image(Value array, int depth_axes) : Value(std::move(array)) {
  const std::string& axes = spec().axes;
  const auto count = [&](std::string_view letters) {
    return std::count_if(axes.begin(), axes.end(),
                         [&](char axis) { return letters.find(axis) != std::string_view::npos; });
  };
  if (count("Y") != 1 || count("X") != 1 || count("C") > 1 || count("ZTQ") != depth_axes ||
      count("YXCZTQ") != shape().rank()) {
    refuse("a ", spec(), " is not a ", depth_axes + 2, "D image, whose axes are ",
           depth_axes > 0 ? "Z (or T or Q), " : "", "Y, X and perhaps C");
  }
}

Spec Image::spec_of(DType dtype, Shape shape, std::string axes, Index channels) {
  if (channels != 1) {
    shape.push_back(channels);
    axes += 'C';
  }
  return Spec::array(dtype, shape, std::move(axes));
}

Image2D::Image2D(DType dtype, Index height, Index width, Index channels)
    : Image2D(zeros(spec_of(dtype, {height, width}, "YX", channels))) {}

Image3D::Image3D(DType dtype, Index depth, Index height, Index width, Index channels)
    : Image3D(zeros(spec_of(dtype, {depth, height, width}, "ZYX", channels))) {}

Image3D::Image3D(const std::vector<Image2D>& layers) : Image3D(stacked(layers)) {}

Image2D Image3D::layer(Index plane) const {
  if (plane < 0 || plane >= depth()) refuse("a stack of ", depth(), " has no plane ", plane);
  Attributes attributes = spec().attributes;
  attributes.erase("coordinates");
  attributes.erase("gaps");
  const int along = depth_axis();
  Shape size;
  for (int axis = 0; axis < shape().rank(); ++axis) {
    if (axis != along) size.push_back(shape()[axis]);
  }
  if (dtype() == DType::bit && along == size.rank())
    refuse("bits that are packed along a stack have no planes");
  return Image2D(
      Value(Spec::array(dtype(), size, std::string(spec().axes).erase(along, 1), attributes),
            std::make_shared<PlaneStorage>(storage(), along, plane)));
}

}  // namespace plenor
