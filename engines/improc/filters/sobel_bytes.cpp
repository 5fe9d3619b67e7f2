#include "filters/sobel_bytes.hpp"

#include <array>

// A copy for each width of vector, picked at load time. That is too early for ThreadSanitizer.
#if defined(__x86_64__) && defined(__GLIBC__) && __GNUC__ >= 12 && !defined(__SANITIZE_THREAD__)
#define PLENOR_FOR_EACH_PROCESSOR \
  [[gnu::target_clones("arch=x86-64-v4", "avx2", "default"), gnu::flatten]]
#else
#define PLENOR_FOR_EACH_PROCESSOR
#endif

namespace plenor::improc {
namespace {

using namespace plugin;

/// Along x or y in the plane, for the pixels of a row of bytes whose windows start at `rows`.
/// `count` is at least 64.
void inner_pixels(std::array<const std::uint8_t*, 3> rows, Index step, bool along_x, Index count,
                  std::int16_t* __restrict result) {
  const auto at = [&](Index along, Index across) {
    return along_x ? rows[across] + along * step : rows[along] + across * step;
  };
  const std::array from{at(0, 0), at(0, 1), at(0, 2)};
  const std::array to{at(2, 0), at(2, 1), at(2, 2)};
  // Whole blocks leave no scalar remainder; the last one overlaps the one before.
  for (Index block = 0; block < count; block += 64) {
    const Index first = std::min(block, count - 64);
    for (Index i = 0; i < 64; ++i) {
      const Index x = first + i;
      result[x] = static_cast<std::int16_t>(to[0][x] - from[0][x] + 2 * (to[1][x] - from[1][x]) +
                                            to[2][x] - from[2][x]);
    }
  }
}

PLENOR_FOR_EACH_PROCESSOR
void map_bytes(const Stencil s, bool along_x, const std::uint8_t* input, const std::uint8_t* zeros,
               std::int16_t* result) {
  const Index step = s.channels;
  const Index left = s.x.first < 0 ? 1 : 0;
  const Index right = std::min<Index>(s.x.output, s.x.input - 2 - s.x.first);
  const auto column = [&](Index x) {
    return border_index(x + s.x.first, s.x.input, s.border) * step;
  };
  const std::array outer{std::array{column(0), column(1), column(2)},
                         std::array{column(right), column(right + 1), column(right + 2)}};
  std::array<const std::uint8_t*, 3> rows{};
  const auto fill_edge = [&](const std::array<Index, 3>& columns, std::int16_t* pixel) {
    for (Index c = 0; c < step; ++c) {
      const auto at = [&](Index y, Index x) {
        return columns[x] < 0 ? 0 : rows[y][columns[x] + c];
      };
      const int rising = at(2, 2) - at(0, 0);
      const int falling = at(0, 2) - at(2, 0);
      pixel[c] = static_cast<std::int16_t>(along_x ? rising + falling + 2 * (at(1, 2) - at(1, 0))
                                                   : rising - falling + 2 * (at(2, 1) - at(0, 1)));
    }
  };
  for (Index plane = 0; plane < s.planes; ++plane) {
    for (Index y = -2; y < s.y.output; ++y) {
      const Index next = s.input_row(plane, 0, y + 2);
      rows = {rows[1], rows[2], next < 0 ? zeros : input + next};
      if (y < 0) continue;
      const Index first = (left + s.x.first) * step;
      inner_pixels({rows[0] + first, rows[1] + first, rows[2] + first}, step, along_x,
                   (right - left) * step, result + left * step);
      if (left > 0) fill_edge(outer[0], result);
      if (right < s.x.output) fill_edge(outer[1], result + right * step);
      result += s.width();
    }
  }
}

}  // namespace

void sobel_of_bytes(Tile& tile, const Stencil& stencil, bool along_x) {
  const Buffer zeros = tile.allocate<std::uint8_t>(stencil.padded_width());
  tile.clear(zeros);
  map_bytes(stencil, along_x, tile.input().data<std::uint8_t>(), zeros.data<std::uint8_t>(),
            tile.output().data<std::int16_t>());
}

}  // namespace plenor::improc
