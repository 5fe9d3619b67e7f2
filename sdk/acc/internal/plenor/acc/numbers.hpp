// Elements of any type as numbers, for hosts that show or compare them.
#pragma once

#include <algorithm>
#include <vector>

#include "plenor/abi/dtype.hpp"

namespace plenor {

/// A dense block of that size, in row-major order. Packed bits become zeros and ones.
inline std::vector<double> to_numbers(DType dtype, const Shape& size, const void* data) {
  std::vector<double> numbers(static_cast<std::size_t>(size.volume()));
  if (dtype != DType::bit) {
    visit_dtype(dtype, [&](auto zero) {
      std::copy_n(static_cast<const decltype(zero)*>(data), numbers.size(), numbers.begin());
    });
    return numbers;
  }
  const auto* bytes = static_cast<const std::uint8_t*>(data);
  const auto width = static_cast<std::size_t>(size.rank() == 0 ? 1 : size.back());
  for (std::size_t i = 0; i < numbers.size(); ++i) {
    numbers[i] = bytes[i / width * ((width + 7) / 8) + i % width / 8] >> (i % width % 8) & 1U;
  }
  return numbers;
}

}  // namespace plenor
