// Byte order, packed bits and short floats.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <cstring>
#include <limits>
#include <string_view>
#include <vector>

#include "plenor/abi/dtype.hpp"

namespace plenor::formats {

using Byte = std::uint8_t;
using Bytes = std::vector<Byte>;

inline bool machine_is_big_endian() {
  const std::uint16_t one = 1;
  return *reinterpret_cast<const Byte*>(&one) == 0;
}

inline bool starts_with(std::string_view text, std::string_view start) {
  return text.substr(0, start.size()) == start;
}

inline bool ends_with(std::string_view text, std::string_view end) {
  return text.size() >= end.size() && text.substr(text.size() - end.size()) == end;
}

/// The unsigned number in `size` bytes.
inline std::uint64_t load_unsigned(const void* data, int size, bool big_endian) {
  std::uint64_t value = 0;
  for (int i = 0; i < size; ++i) {
    value = value << 8U | static_cast<const Byte*>(data)[big_endian ? i : size - 1 - i];
  }
  return value;
}

template <int Size>
void swap_each(Byte* data, std::size_t bytes) {
  for (std::size_t at = 0; at < bytes; at += Size) {
    for (int i = 0; i < Size / 2; ++i) std::swap(data[at + i], data[at + Size - 1 - i]);
  }
}

/// Reverses the byte order of elements of `size` bytes each.
inline void swap_bytes(void* data, std::size_t bytes, int size) {
  auto* first = static_cast<Byte*>(data);
  if (size == 2) swap_each<2>(first, bytes);
  if (size == 3) swap_each<3>(first, bytes);
  if (size == 4) swap_each<4>(first, bytes);
  if (size == 8) swap_each<8>(first, bytes);
}

/// Any byte but zero is true.
inline void tidy_booleans(void* data, Index count) {
  auto* bytes = static_cast<Byte*>(data);
  std::transform(bytes, bytes + count, bytes, [](Byte byte) { return byte != 0; });
}

/// Rows of DType::bit as one byte per element, 0 or 1.
inline Bytes unpack_bits(const void* data, const Shape& shape) {
  static constexpr auto spread = [] {
    std::array<std::array<Byte, 8>, 256> table{};
    for (int i = 0; i < 256 * 8; ++i) table[i / 8][i % 8] = i / 8 >> i % 8 & 1;
    return table;
  }();
  Bytes unpacked(shape.volume());
  const Index width = shape.rank() == 0 ? 1 : shape.back();
  const auto* row = static_cast<const Byte*>(data);
  for (Index first = 0; first < shape.volume(); first += width, row += divide_up(width, 8)) {
    Byte* target = unpacked.data() + first;
    for (Index x = 0; x < width / 8; ++x) std::memcpy(target + 8 * x, spread[row[x]].data(), 8);
    if (width % 8 != 0)
      std::memcpy(target + width / 8 * 8, spread[row[width / 8]].data(), width % 8);
  }
  return unpacked;
}

/// An IEEE-style float of 16 bits (5 of exponent) or 24 bits (7 of exponent).
inline float widen_float(std::uint32_t code, int bits) {
  const int fraction_bits = bits == 16 ? 10 : 16;
  const int top_exponent = (1 << (bits - 1 - fraction_bits)) - 1;
  const int exponent = static_cast<int>(code >> fraction_bits) & top_exponent;
  const std::uint32_t fraction = code & ((1U << fraction_bits) - 1);
  float magnitude = fraction == 0 ? std::numeric_limits<float>::infinity() : std::nanf("");
  if (exponent != top_exponent) {
    magnitude = std::ldexp(static_cast<float>(fraction | (exponent > 0 ? 1U << fraction_bits : 0)),
                           std::max(exponent, 1) - top_exponent / 2 - fraction_bits);
  }
  return (code >> (bits - 1)) != 0 ? -magnitude : magnitude;
}

}  // namespace plenor::formats
