// Letters of 5 x 7 dots, so that labelled pictures need no font file.
#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <string_view>

#include "plenor/math/region.hpp"

namespace plenor::cpi {

/// Down to the baseline. Two more rows hold the descenders.
inline constexpr Index glyph_height = 7;
inline constexpr Index glyph_pitch = 6;

/// From the top; the leftmost dot is 16.
using Glyph = std::array<std::uint8_t, glyph_height + 2>;

/// Takes the first character off a UTF-8 text. One without a glyph is blank.
Glyph take_glyph(std::string_view& text);

/// Calls `visit(y, x)` for each pixel of a line of text whose dots are `dot` pixels wide. Returns
/// the line's width.
template <class Visit>
Index for_each_dot(std::string_view text, Index dot, Visit visit) {
  Index left = 0;
  for (; !text.empty(); left += glyph_pitch * dot) {
    const Glyph glyph = take_glyph(text);
    for (Index y = 0; y < (glyph_height + 2) * dot; ++y) {
      for (Index x = 0; x < 5 * dot; ++x) {
        if ((glyph[y / dot] << x / dot & 16) != 0) visit(y, left + x);
      }
    }
  }
  return left;
}

/// With at most that many significant digits.
std::string short_text(double value, int digits);

}  // namespace plenor::cpi
