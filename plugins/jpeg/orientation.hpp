// EXIF's orientation: how to turn a camera's stored pixels upright.
#pragma once

#include "common/bytes.hpp"

namespace plenor::jpeg {

struct Orientation {
  bool transposed = false;
  bool rows_reversed = false;  ///< of the stored picture, as is the next
  bool columns_reversed = false;

  bool upright() const { return !transposed && !rows_reversed && !columns_reversed; }

  /// From the tag's value, 1 to 8.
  static Orientation of(std::uint64_t code) {
    if (code > 8) return {};
    return {code >= 5, code == 3 || code == 4 || code == 6 || code == 7,
            code == 2 || code == 3 || code == 7 || code == 8};
  }

  /// Puts row `y` of a stored picture of that height and width in its place in the upright one.
  void place(const formats::Byte* row, Index y, Index height, Index width, Index channels,
             formats::Byte* picture) const {
    const Index y_step = (transposed ? 1 : width) * channels;
    const Index x_step = (transposed ? height : 1) * channels;
    formats::Byte* line = picture + (rows_reversed ? height - 1 - y : y) * y_step;
    for (Index x = 0; x < width; ++x) {
      formats::Byte* pixel = line + (columns_reversed ? width - 1 - x : x) * x_step;
      for (Index c = 0; c < channels; ++c) pixel[c] = *row++;
    }
  }
};

/// From the content of an APP1 marker, which for EXIF is a small TIFF. Upright if it does not say.
inline Orientation parse_orientation(std::string_view marker) {
  constexpr std::string_view exif{"Exif\0\0", 6};
  constexpr std::uint64_t orientation_tag = 0x112;
  if (!formats::starts_with(marker, exif)) return {};
  const std::string_view tiff = marker.substr(exif.size());
  const auto number = [&](std::uint64_t at, int size) {
    return at + size <= tiff.size() ? formats::load_unsigned(&tiff[at], size, tiff[0] == 'M') : 0;
  };
  const std::uint64_t directory = number(4, 4);
  for (std::uint64_t i = 0; i < number(directory, 2); ++i) {
    const std::uint64_t entry = directory + 2 + 12 * i;
    if (number(entry, 2) != orientation_tag) continue;
    const bool is_long = number(entry + 2, 2) == 4;
    return Orientation::of(number(entry + 8, is_long ? 4 : 2));
  }
  return {};
}

}  // namespace plenor::jpeg
