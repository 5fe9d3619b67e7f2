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

/// An array with rows, columns and perhaps channels. It shares its Value's data, so it may be in
/// memory (Value::zeros, Value::wrap), mapped (Value::map) or read lazily (Files::open).
class Image : public Value {
 public:
  Index height() const { return shape()[rows_axis_]; }
  Index width() const { return shape()[rows_axis_ + 1]; }
  Index channels() const { return shape().rank() > rows_axis_ + 2 ? shape().back() : 1; }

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
  Image(Value array, int rows_axis);

 private:
  int rows_axis_;
};

/// (rows, columns) or (rows, columns, channels).
class Image2D : public Image {
 public:
  /// Throws Error for any other rank.
  explicit Image2D(Value array) : Image(std::move(array), 0) {}
  /// Zeros, in memory.
  Image2D(DType dtype, Index height, Index width, Index channels = 1);
};

/// (planes, rows, columns) or (planes, rows, columns, channels).
class Image3D : public Image {
 public:
  /// Throws Error for any other rank.
  explicit Image3D(Value array) : Image(std::move(array), 1) {}
  /// Zeros, in memory.
  Image3D(DType dtype, Index depth, Index height, Index width, Index channels = 1);
  /// Shares the layers' data. Throws Error if there are none, or they differ in size or type.
  explicit Image3D(const std::vector<Image2D>& layers);

  Index depth() const { return shape()[0]; }
  /// Shares this stack's data.
  Image2D layer(Index plane) const;
};

}  // namespace plenor
