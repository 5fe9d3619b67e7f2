// Images and stacks for hosts, with typed views of their pixels.
#pragma once

#include <memory>
#include <type_traits>
#include <vector>

#include "plenor/acc/value.hpp"

namespace plenor {

/// The pixels of one region, dense. It points into the image where it can, and otherwise holds a
/// copy, which a writer puts back when it is destroyed. T is const for a reader.
template <class T>
class View {
 public:
  /// Throws Error if T is not the array's type, the region is not inside it, or a writer is asked
  /// of an array that is read-only.
  View(const Value& array, const Region& region)
      : storage_(array.storage()), region_(region), strides_(region.size.strides()) {
    if (array.dtype() != dtype_of<Pixel>()) {
      fail("the image is ", array.dtype(), ", not ", dtype_of<Pixel>());
    }
    if (!std::is_const_v<T> && !storage_->writable()) fail("the image is read-only");
    require_inside(array.spec(), region);
    data_ = reinterpret_cast<T*>(storage_->address(region));
    if (data_ == nullptr) {
      copy_.resize(static_cast<std::size_t>(region.volume()));
      storage_->read(region, copy_.data());
      data_ = copy_.data();
    }
  }
  /// Over dense pixels that hold the region, and outlive it.
  View(T* pixels, const Region& region)
      : region_(region), strides_(region.size.strides()), data_(pixels) {}
  View(const View&) = delete;
  View& operator=(const View&) = delete;
  ~View() {
    if (!std::is_const_v<T> && !copy_.empty()) storage_->write(region_, copy_.data());
  }

  const Region& region() const { return region_; }
  /// One index per axis, in the image's own coordinates. Not checked.
  template <class... Indices>
  T& operator()(Indices... indices) const {
    Index offset = 0;
    int axis = 0;
    ((offset += (indices - region_.start[axis]) * strides_[axis], ++axis), ...);
    return data_[offset];
  }
  T* begin() const { return data_; }
  T* end() const { return data_ + region_.volume(); }

 private:
  using Pixel = std::remove_const_t<T>;

  std::shared_ptr<Storage> storage_;
  Region region_;
  Shape strides_;
  std::vector<Pixel> copy_;
  T* data_;
};

/// An array with rows (Y), columns (X) and perhaps channels (C), in any order. It shares its
/// Value's data, so it may be in memory (Value::zeros, Value::wrap), mapped (Value::map) or read
/// lazily (Files::open).
class Image : public Value {
 public:
  Index height() const { return spec().extent('Y'); }
  Index width() const { return spec().extent('X'); }
  Index channels() const { return spec().extent('C'); }

  template <class T>
  View<const T> reader(const Region& region) const {
    return {*this, region};
  }
  template <class T>
  View<const T> reader() const {
    return reader<T>(Region::whole(shape()));
  }
  template <class T>
  View<T> writer(const Region& region) const {
    return {*this, region};
  }
  template <class T>
  View<T> writer() const {
    return writer<T>(Region::whole(shape()));
  }

 protected:
  /// Throws Error unless the axes are Y, X, perhaps C, and `depth_axes` of Z, T and Q.
  Image(Value array, int depth_axes);
  /// `shape` gains a last axis C unless there is one channel.
  static Spec spec_of(DType dtype, Shape shape, std::string axes, Index channels);
};

/// A picture. Those that it makes itself are YX or YXC.
class Image2D : public Image {
 public:
  /// Throws Error if the letters of the axes are not those of a picture.
  explicit Image2D(Value array) : Image(std::move(array), 0) {}
  /// Zeros, in memory.
  Image2D(DType dtype, Index height, Index width, Index channels = 1);
  /// Over the caller's dense pixels, which must outlive every use.
  template <class T>
  static Image2D wrap(T* pixels, Index height, Index width, Index channels = 1) {
    return Image2D(Value::wrap(spec_of(dtype_of<T>(), {height, width}, "YX", channels), pixels));
  }
};

/// A stack of pictures along Z, T or Q. Those that it makes itself are ZYX or ZYXC.
class Image3D : public Image {
 public:
  /// Throws Error if the letters of the axes are not those of a stack.
  explicit Image3D(Value array) : Image(std::move(array), 1) {}
  /// Zeros, in memory.
  Image3D(DType dtype, Index depth, Index height, Index width, Index channels = 1);
  /// Shares the layers' data. Throws Error if there are none, or they differ in size or type.
  explicit Image3D(const std::vector<Image2D>& layers);
  /// Over the caller's dense pixels, which must outlive every use.
  template <class T>
  static Image3D wrap(T* pixels, Index depth, Index height, Index width, Index channels = 1) {
    return Image3D(
        Value::wrap(spec_of(dtype_of<T>(), {depth, height, width}, "ZYX", channels), pixels));
  }

  Index depth() const { return shape()[depth_axis()]; }
  /// Shares this stack's data.
  Image2D layer(Index plane) const;

 private:
  int depth_axis() const { return static_cast<int>(spec().axes.find_first_of("ZTQ")); }
};

}  // namespace plenor
