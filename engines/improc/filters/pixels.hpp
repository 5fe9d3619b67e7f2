// How host maps read and write pixels of any type, so that an algorithm is compiled for a few.
#pragma once

#include <cstdint>
#include <limits>

#include "plenor/math/interpolation.hpp"
#include "plenor/plugin/stencil_geometry.hpp"
#include "plenor/plugin/tile.hpp"

namespace plenor::improc {

/// Pixels as numbers of type T.
template <class T>
struct Numbers {
  using Work = T;

  void read_row(const plugin::Block& input, const plugin::Stencil& stencil, Index plane, Index dz,
                Index row, Work* line) const {
    visit_dtype(input.dtype, [&](auto type) {
      using Pixel = decltype(type);
      stencil.read_row(input.data<const Pixel>(), plane, dz, row, line,
                       [](Pixel pixel) { return static_cast<Work>(pixel); });
    });
  }

  void write(const plugin::Block& output, Index offset, const Work* values, Index count) const {
    visit_dtype(output.dtype, [&](auto type) {
      using Pixel = decltype(type);
      std::transform(values, values + count, output.data<Pixel>() + offset,
                     [this](Work value) { return saturate<Pixel>(value * scale); });
    });
  }

  Work scale = 1;  ///< of what is written
};

/// Pixels as unsigned keys of the same size that sort as they do, or in reverse. NaN comes last.
template <class Key>
class Keys {
 public:
  using Work = Key;

  explicit Keys(DType dtype, bool reversed = false)
      : is_float_(traits(dtype).is_float),
        flip_((traits(dtype).is_signed ? sign : 0) ^ (reversed ? last : 0)) {}

  void read_row(const plugin::Block& input, const plugin::Stencil& stencil, Index plane, Index dz,
                Index row, Key* line) const {
    stencil.read_row(input.data<const Key>(), plane, dz, row, line,
                     [keys = *this](Key bits) -> Key {
                       const bool is_nan = keys.is_float() && (bits & ~sign) > infinity;
                       return is_nan ? last : keys.mirror_negatives(bits) ^ keys.flip_;
                     });
  }

  void write(const plugin::Block& output, Index offset, const Key* values, Index count) const {
    std::transform(values, values + count, output.data<Key>() + offset,
                   [keys = *this](Key key) { return keys.mirror_negatives(key ^ keys.flip_); });
  }

 private:
  static constexpr Key last = std::numeric_limits<Key>::max();
  static constexpr Key sign = last / 2 + 1;
  static constexpr std::uint64_t infinity = sizeof(Key) == 4 ? 0x7F800000 : 0x7FF0000000000000;

  bool is_float() const { return sizeof(Key) >= 4 && is_float_; }
  /// The bits of negative floats grow as the floats fall.
  Key mirror_negatives(Key bits) const {
    return is_float() && bits >= sign ? bits ^ (sign - 1) : bits;
  }

  bool is_float_;
  Key flip_;
};

template <class Visit>
void visit_keys(DType dtype, bool reversed, Visit&& visit) {
  switch (traits(dtype).bytes) {
    case 1: return visit(Keys<std::uint8_t>(dtype, reversed));
    case 2: return visit(Keys<std::uint16_t>(dtype, reversed));
    case 4: return visit(Keys<std::uint32_t>(dtype, reversed));
    default: return visit(Keys<std::uint64_t>(dtype, reversed));
  }
}

template <class Visit>
void visit_reals(DType real, double scale, Visit&& visit) {
  if (real == DType::float32) return visit(Numbers<float>{static_cast<float>(scale)});
  return visit(Numbers<double>{scale});
}

/// The elements that read_plane fills.
inline Index padded_area(const plugin::Stencil& stencil) {
  return stencil.y.padded() * stencil.padded_width();
}

/// One plane of an output plane's windows, with its border filled in.
template <class Pixels>
void read_plane(const Pixels& pixels, const plugin::Block& input, const plugin::Stencil& stencil,
                Index plane, Index dz, typename Pixels::Work* padded) {
  for (Index row = 0; row < stencil.y.padded(); ++row) {
    pixels.read_row(input, stencil, plane, dz, row, padded + row * stencil.padded_width());
  }
}

/// Writes an output plane from rows that have the padded width.
template <class Pixels>
void write_plane(const Pixels& pixels, const plugin::Block& output, const plugin::Stencil& stencil,
                 Index plane, const typename Pixels::Work* padded) {
  for (Index row = 0; row < stencil.y.output; ++row) {
    pixels.write(output, stencil.output_row(plane, row), padded + row * stencil.padded_width(),
                 stencil.width());
  }
}

}  // namespace plenor::improc
