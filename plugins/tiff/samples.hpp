// From a chunk's decoded rows, in the machine's byte order, to elements.
#pragma once

#include "common/bytes.hpp"
#include "page.hpp"

namespace plenor::tiff {

/// The decoded bytes are the elements.
inline bool is_plain(const Page& page) {
  return page.palette.empty() && page.bits == 8 * traits(page.dtype()).bytes &&
         page.photometric != PHOTOMETRIC_MINISWHITE;
}

/// Samples that fill no machine word are packed with their highest bit first.
inline std::uint64_t sample_at(const formats::Byte* row, Index index, int bits) {
  if (bits == 16 || bits == 24 || bits == 32 || bits == 64) {
    return formats::load_unsigned(row + index * (bits / 8), bits / 8,
                                  formats::machine_is_big_endian());
  }
  std::uint64_t sample = 0;
  for (Index bit = index * bits, end = bit + bits; bit < end;) {
    const Index taken = std::min(8 - bit % 8, end - bit);
    sample = sample << taken | (row[bit / 8] >> (8 - bit % 8 - taken) & ((1U << taken) - 1));
    bit += taken;
  }
  return sample;
}

template <class Element>
Element element_of(std::uint64_t sample, int bits, bool inverted) {
  if constexpr (std::is_floating_point_v<Element>) {
    // Reals have no largest value to count down from, so white-is-zero leaves them as they are.
    if (bits < 32) return formats::widen_float(sample, bits);
    const std::conditional_t<sizeof(Element) == 4, std::uint32_t, std::uint64_t> code = sample;
    Element real{};
    std::memcpy(&real, &code, sizeof real);
    return real;
  } else {
    if (inverted) sample ^= UINT64_MAX >> (64 - bits);
    const std::uint64_t sign = std::is_signed_v<Element> ? std::uint64_t{1} << (bits - 1) : 0;
    return static_cast<Element>((sample ^ sign) - sign);
  }
}

/// Converts `count` pixels of a row, from pixel `first` of plane `plane` on.
inline void convert_pixels(const Page& page, const formats::Byte* row, Index first, Index count,
                           Index plane, void* elements) {
  const Index samples = page.chunk_samples();
  const bool white_is_zero = page.photometric == PHOTOMETRIC_MINISWHITE && plane == 0;
  visit_dtype(page.dtype(), [&](auto zero) {
    using Element = decltype(zero);
    auto* target = static_cast<Element*>(elements);
    if (page.bits == 1 && samples == 1 && page.palette.empty()) {
      for (Index x = first; x < first + count; ++x) {
        *target++ = (row[x >> 3] >> (7 - (x & 7)) & 1) ^ int { white_is_zero };
      }
      return;
    }
    for (Index i = first * samples; i < (first + count) * samples; ++i) {
      const std::uint64_t sample = sample_at(row, i, page.bits);
      if (page.palette.empty()) {
        *target++ = element_of<Element>(sample, page.bits, white_is_zero && i % samples == 0);
      } else {
        for (int channel = 0; channel < 3; ++channel)
          *target++ = page.palette[3 * sample + channel];
      }
    }
  });
}

}  // namespace plenor::tiff
