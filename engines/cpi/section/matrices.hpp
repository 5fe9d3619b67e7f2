// Complex arrays on a tile's device, and batches of products of the matrices in them.
#pragma once

#include <complex>
#include <cstdint>
#include <functional>
#include <optional>

#include "aperture/windows.hpp"
#include "plenor/plugin/tile.hpp"

namespace plenor::cpi {

/// All the real parts, then all the imaginary ones. Kernels read whole vectors at any element, so
/// there are zeros before and after each part.
struct ComplexArray {
  static constexpr Index guard = run_pixels;
  static Index floats(Index count) { return 2 * round_up(count, guard) + 3 * guard; }

  /// Zeros.
  ComplexArray(plugin::Tile& tile, Index count);
  /// Of that shape, with `value(i, j, k)` in it.
  ComplexArray(plugin::Tile& tile, const Shape& shape,
               const std::function<std::complex<double>(Index, Index, Index)>& value);

  /// On the host.
  float* real() const { return buffer.data<float>() + guard; }
  float* imaginary() const { return real() + apart; }

  Index apart;  ///< from a real part to its imaginary part
  plugin::Buffer buffer;
};

/// A batch of matrices in an array: the first element, and the steps along each axis.
struct Matrices {
  Matrices adjoint() const { return {array, first, batch, column, row, !conjugated}; }

  const ComplexArray* array;
  Index first;
  Index batch;
  Index row;
  Index column = 1;
  bool conjugated = false;
};

/// result = left · right. Only `left` may be an adjoint, and `columns` is a multiple of run_pixels.
struct Product {
  /// The step back from the result to `right`.
  Product adjoint() const { return {left.adjoint(), result, right, batches, inner, rows, columns}; }
  /// The step back to `left`, for which the adjoint of `right` must be stored.
  Product adjoint(const Matrices& right_adjoint) const {
    return {result, right_adjoint, left, batches, rows, columns, round_up(inner, run_pixels)};
  }

  /// With kernels, or on the host if there are none.
  void run(const std::optional<plugin::Program>& kernels, bool is_gpu) const;

  Matrices left;
  Matrices right;
  Matrices result;
  Index batches;
  Index rows;
  Index inner;
  Index columns;
  bool adds = false;  ///< to what the result holds
};

}  // namespace plenor::cpi
