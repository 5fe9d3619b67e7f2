// 64-bit integers, which float64 holds only up to 2^53. They are worked on in 128 bits, on the
// host.
#pragma once

#include <functional>

#include "images.hpp"

namespace plenor::improc {

__extension__ using Wide = __int128;

constexpr bool is_wide_integer(DType dtype) {
  return dtype == DType::int64 || dtype == DType::uint64;
}

/// Up to here float64 holds every integer.
inline constexpr double largest_exact = 0x1p53;

/// Replaces each of `count` values in `a` by a function of it and of the one in `b`.
using WideFunction = std::function<void(Wide* a, const Wide* b, Index count)>;

template <class Function>
WideFunction on_wide(Function function) {
  return [function](Wide* a, const Wide* b, Index count) {
    for (Index i = 0; i < count; ++i) a[i] = function(a[i], b[i]);
  };
}

/// A point step over one or two integer images, with `number` as the second if there is one only.
/// The exact result is clamped to an integer `dtype`, or rounded to a float one.
plugin::Value add_exact(plugin::Job& job, const std::vector<plugin::Argument>& operands,
                        WideFunction function, DType dtype, Wide number = 0);

/// About the least value of an image whose integers lie together beyond 2^53. For any other, 0.
double large_offset(plugin::Job& job, const plugin::Value& image);

/// `image` minus a whole number, as int64 or float64. With 0 it is `image`.
plugin::Value minus_offset(plugin::Job& job, const plugin::Value& image, double offset);

}  // namespace plenor::improc
