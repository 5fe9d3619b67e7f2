// One-bit frames as sensors pack them, in files of their own or in npy.
#pragma once

#include "common/bytes.hpp"
#include "plenor/abi/descriptor.hpp"

namespace plenor::formats {

/// Shared, so that one command may read sensor files and an npy mask.
inline Parameter layout_option() {
  return Parameter::choice("layout",
                           "How one-bit frames are packed: .bin files as a sensor writes them (by "
                           "default swissspad2) or as bare bits, or .npy as a cube",
                           {"swissspad2", "swissspad2-512", "spad512", "bits", "cube"})
      .optional();
}

/// Reverses the bits within each byte.
inline void reverse_bits(Byte* bytes, Index count) {
  for (Index i = 0; i < count; ++i) {
    Byte byte = bytes[i];
    byte = static_cast<Byte>((byte & 0x55U) << 1U | (byte >> 1U & 0x55U));
    byte = static_cast<Byte>((byte & 0x33U) << 2U | (byte >> 2U & 0x33U));
    bytes[i] = static_cast<Byte>(byte << 4U | byte >> 4U);
  }
}

/// Makes rows of bits (T, Y, X) what DType::bit says: lowest bit first, and padded with zeros.
inline void tidy_bits(Byte* rows, const Shape& size, bool highest_first) {
  const Index row_bytes = divide_up(size[2], 8);
  if (highest_first) reverse_bits(rows, size[0] * size[1] * row_bytes);
  if (size[2] % 8 == 0) return;
  for (Index row = 1; row <= size[0] * size[1]; ++row) {
    rows[row * row_bytes - 1] &= (1U << size[2] % 8) - 1;
  }
}

}  // namespace plenor::formats
