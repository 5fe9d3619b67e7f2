// Colour conversions. kernels_cl/common/gray.cl has the same for devices.
#pragma once

#include <type_traits>

#include "plenor/math/interpolation.hpp"

namespace plenor {

/// Grey by the luma weights of BT.601. For 8- and 16-bit samples it is OpenCV's to the last bit.
template <class T>
T gray_of(T red, T green, T blue) {
  if constexpr (std::is_integral_v<T> && sizeof(T) <= 2) {
    return static_cast<T>((red * 9798 + green * 19235 + blue * 3735 + 16384) >> 15);
  } else {
    using Real = std::conditional_t<std::is_same_v<T, float>, float, double>;
    return saturate<T>((red * Real{299} + green * Real{587} + blue * Real{114}) / 1000);
  }
}

}  // namespace plenor
