// Writing arrays into formats that hold one picture of a few types, without a silent loss.
#pragma once

#include <functional>
#include <memory>
#include <utility>

#include "common/dense.hpp"

namespace plenor::formats {

inline Parameter lossy_option() {
  return Parameter::flag("lossy",
                         "Let a format round, clip, or drop an alpha channel or a mesh's faces");
}

inline Parameter stretch_option() {
  return Parameter::flag("stretch", "Map a picture's own range onto 0 to 255, for viewing");
}

/// What a format can hold.
struct Capacity {
  std::string name;
  DType deepest;  ///< uint8, uint16 (and uint8), or float32 alone
  bool alpha;
  Index longest_side;
};

/// What a format is given.
struct Picture {
  DType dtype;
  Index height;
  Index width;
  Index channels;

  Index row_bytes() const { return width * channels * traits(dtype).bytes; }
};

class RowEncoder {
 public:
  RowEncoder() = default;
  RowEncoder(const RowEncoder&) = delete;
  RowEncoder& operator=(const RowEncoder&) = delete;
  virtual ~RowEncoder() = default;
  /// The next row, in the machine's byte order.
  virtual void encode(const Byte* row) = 0;
  virtual void finish() {}

  std::uint64_t least_bytes = 0;
};

class PictureWriter : public plugin::Writer {
 public:
  using Start = std::function<std::unique_ptr<RowEncoder>(const Picture&)>;

  PictureWriter(const plugin::FileRequest& request, const Spec& spec, Capacity capacity,
                const Start& start)
      : capacity_(std::move(capacity)),
        lossy_(request.options["lossy"] == true),
        stretch_(request.options["stretch"] == true),
        from_(measure(spec)),
        to_(from_) {
    choose_channels();
    choose_type();
    if (stretch_ && spec.bytes() > request.memory) {
      refuse("--stretch holds the whole picture, ", bytes_text(spec.bytes()),
             "; raise --memory, or use improc.rescale");
    }
    if (stretch_) held_.reserve(spec.bytes());
    encoder_ = start(to_);
    bytes = encoder_->least_bytes;
  }

  void write(const Region& region, const void* data) override {
    const auto* row = static_cast<const Byte*>(data);
    const Byte* end = row + byte_size(from_.dtype, region.size);
    if (stretch_) {
      held_.insert(held_.end(), row, end);
    } else {
      for (; row < end; row += from_.row_bytes()) encode(row);
    }
  }

  void finish() override {
    if (stretch_) {
      find_range();
      for (Index y = 0; y < from_.height; ++y) encode(&held_[y * from_.row_bytes()]);
    }
    encoder_->finish();
  }

 private:
  /// Also sets `block` to one row.
  Picture measure(const Spec& spec) {
    const Shape& shape = spec.shape;
    const int rank = shape.rank();
    const bool coloured =
        rank >= 3 && (spec.axes.back() == 'C' || (rank == 3 && shape[2] == 1 && shape[0] > 1));
    const int x = rank - (coloured ? 2 : 1);
    if (rank == 0 || shape.volume() == 0) {
      refuse(capacity_.name, " cannot hold an array of size ", shape);
    }
    block = shape;
    for (int axis = 0; axis < x; ++axis) block[axis] = 1;
    for (int axis = 0; axis < x - 1; ++axis) {
      if (shape[axis] == 1) continue;
      refuse(capacity_.name, " holds one picture, but this is a ", spec,
             "; pick one with --select ", lower_case(spec.axes.substr(axis, 1)),
             "=0, or write TIFF, HDF5 or npy");
    }
    const Picture picture{spec.dtype, x > 0 ? shape[x - 1] : 1, shape[x],
                          coloured ? shape.back() : 1};
    if (std::max(picture.height, picture.width) > capacity_.longest_side) {
      refuse("a size of ", shape, " is beyond ", capacity_.name, "'s limit of ",
             capacity_.longest_side, " pixels a side; write TIFF, HDF5 or npy");
    }
    return picture;
  }

  void choose_channels() {
    if (from_.channels > 4) {
      refuse(capacity_.name, " cannot hold ", from_.channels,
             " channels; pick some with --select c=0:3, or write TIFF, HDF5 or npy");
    }
    if (from_.channels % 2 != 0 || capacity_.alpha) return;
    if (!lossy_) {
      refuse(capacity_.name, " has no alpha channel for the last of ", from_.channels,
             " channels; --lossy drops it, and PNG and TIFF keep it");
    }
    --to_.channels;
  }

  void choose_type() {
    to_.dtype = capacity_.deepest;
    if (to_.dtype == DType::float32) return;
    if (stretch_ || traits(from_.dtype).bytes == 1) to_.dtype = DType::uint8;
    // Integers are checked as they come: labels of 32 bits often fit. Floats hardly ever do.
    if (traits(from_.dtype).is_float && !lossy_ && !stretch_) refuse_values(to_text(from_.dtype));
  }

  double top() const { return to_.dtype == DType::uint8 ? 255 : 65535; }

  [[noreturn]] void refuse_values(const std::string& values) const {
    if (to_.dtype == DType::float32) {
      refuse(capacity_.name, " holds float32, which has no ", values,
             "; --lossy rounds it, and TIFF, HDF5 and npy keep it");
    }
    refuse(capacity_.name, " holds whole numbers from 0 to ", top(), ", not ", values,
           "; --stretch maps the values onto 0 to 255, --lossy rounds and clips them, and TIFF, "
           "HDF5 and npy keep them");
  }

  /// The channels of a row that are kept.
  void load(const Byte* row) {
    values_.resize(to_.width * to_.channels);
    visit_dtype(from_.dtype, [&](auto element) {
      for (Index x = 0; x < to_.width; ++x) {
        for (Index c = 0; c < to_.channels; ++c) {
          std::memcpy(&element, row + (x * from_.channels + c) * sizeof element, sizeof element);
          values_[x * to_.channels + c] = static_cast<double>(element);
        }
      }
    });
  }

  void find_range() {
    low_ = std::numeric_limits<double>::infinity();
    double high = -low_;
    for (Index y = 0; y < from_.height; ++y) {
      load(&held_[y * from_.row_bytes()]);
      for (const double value : values_) {
        if (!std::isfinite(value)) continue;
        low_ = std::min(low_, value);
        high = std::max(high, value);
      }
    }
    gain_ = high > low_ ? top() / (high - low_) : 0;
  }

  template <class Element>
  void store() {
    row_.resize(to_.row_bytes());
    for (std::size_t i = 0; i < values_.size(); ++i) {
      const double value = values_[i];
      Element element{};
      if constexpr (std::is_floating_point_v<Element>) {
        element = static_cast<Element>(value);
      } else if (const double level = (value - low_) * gain_; level > 0) {
        element = static_cast<Element>(std::nearbyint(std::min(level, top())));
      }
      if (element != value && !lossy_ && !stretch_ && !std::isnan(value)) {
        refuse_values(to_text(value));
      }
      std::memcpy(&row_[i * sizeof element], &element, sizeof element);
    }
  }

  void encode(const Byte* row) {
    if (!stretch_ && from_.dtype == to_.dtype && from_.channels == to_.channels) {
      return encoder_->encode(row);
    }
    load(row);
    if (to_.dtype == DType::uint8) store<std::uint8_t>();
    if (to_.dtype == DType::uint16) store<std::uint16_t>();
    if (to_.dtype == DType::float32) store<float>();
    encoder_->encode(row_.data());
  }

  Capacity capacity_;
  bool lossy_;
  bool stretch_;
  Picture from_;
  Picture to_;
  double low_ = 0;
  double gain_ = 1;
  Bytes held_;
  std::vector<double> values_;
  Bytes row_;
  std::unique_ptr<RowEncoder> encoder_;
};

inline std::unique_ptr<plugin::Writer> create_picture(const plugin::FileRequest& request,
                                                      const Spec& spec, const Capacity& capacity,
                                                      const PictureWriter::Start& start) {
  return create_unpacked(spec, [&](const Spec& unpacked) {
    return std::make_unique<PictureWriter>(request, unpacked, capacity, start);
  });
}

}  // namespace plenor::formats
