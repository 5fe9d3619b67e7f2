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

/// The input's rows under a band of the output's, which share their loads.
using Band = std::array<const std::uint8_t*, least_byte_rows + 2>;

/// `at(row, dx)` gives a pixel of the band's windows.
template <bool AlongX, class At>
std::int16_t byte_gradient(const At& at, int y) {
  const auto across = [&](int row) { return std::int16_t(at(row, 2) - at(row, 0)); };
  const auto smooth = [&](int row) {
    return std::int16_t(at(row, 0) + 2 * at(row, 1) + at(row, 2));
  };
  return static_cast<std::int16_t>(AlongX ? across(y) + 2 * across(y + 1) + across(y + 2)
                                          : smooth(y + 2) - smooth(y));
}

/// The elements from `first` to `end`, at least 64, whose windows start at `rows` + `offset`.
template <bool AlongX>
void inner_pixels(const Band rows, Index offset, Index step, Index first, Index end,
                  std::int16_t* result, Index pitch) {
  // Whole blocks leave no scalar remainder, and all but the outer two are aligned in their row.
  constexpr Index block = 32;
  for (Index next = first; next < end; next = (next + block) & -block) {
    const Index start = std::min(next, end - block);
    // The compiler can see that this overlaps no input, and so makes vector code.
    std::array<std::array<std::int16_t, block>, least_byte_rows> found;
    for (Index x = 0; x < block; ++x) {
      const auto at = [&](int y, int dx) { return rows[y][offset + start + x + dx * step]; };
      for (int y = 0; y < least_byte_rows; ++y) found[y][x] = byte_gradient<AlongX>(at, y);
    }
    for (int y = 0; y < least_byte_rows; ++y) {
      for (Index x = 0; x < block; ++x) result[y * pitch + start + x] = found[y][x];
    }
  }
}

template <bool AlongX>
void map_bands(const Stencil& s, const std::uint8_t* input, const std::uint8_t* zeros,
               std::int16_t* output) {
  const Index step = s.channels;
  const Index pitch = s.width();
  const Index left = s.x.first < 0 ? 1 : 0;
  const Index right = std::min<Index>(s.x.output, s.x.input - 2 - s.x.first);
  const auto column = [&](Index x) {
    return border_index(x + s.x.first, s.x.input, s.border) * step;
  };
  const std::array outer{std::array{column(0), column(1), column(2)},
                         std::array{column(right), column(right + 1), column(right + 2)}};
  Band rows{};
  const auto fill_edge = [&](const std::array<Index, 3>& columns, std::int16_t* pixel) {
    for (Index c = 0; c < step; ++c) {
      const auto at = [&](int y, int dx) { return columns[dx] < 0 ? 0 : rows[y][columns[dx] + c]; };
      std::array<std::int16_t, least_byte_rows> found{};
      for (int y = 0; y < least_byte_rows; ++y) found[y] = byte_gradient<AlongX>(at, y);
      for (int y = 0; y < least_byte_rows; ++y) pixel[y * pitch + c] = found[y];
    }
  };
  for (Index plane = 0; plane < s.planes; ++plane) {
    for (Index next = 0; next < s.y.output; next += least_byte_rows) {
      const Index top = std::min<Index>(next, s.y.output - least_byte_rows);
      for (std::size_t y = 0; y < rows.size(); ++y) {
        const Index row = s.input_row(plane, 0, top + static_cast<Index>(y));
        rows[y] = row < 0 ? zeros : input + row;
      }
      std::int16_t* result = output + s.output_row(plane, top);
      inner_pixels<AlongX>(rows, s.x.first * step, step, left * step, right * step, result, pitch);
      if (left > 0) fill_edge(outer[0], result);
      if (right < s.x.output) fill_edge(outer[1], result + right * step);
    }
  }
}

PLENOR_FOR_EACH_PROCESSOR
void map_bytes(const Stencil s, bool along_x, const std::uint8_t* input, const std::uint8_t* zeros,
               std::int16_t* result) {
  along_x ? map_bands<true>(s, input, zeros, result) : map_bands<false>(s, input, zeros, result);
}

}  // namespace

void sobel_of_bytes(Tile& tile, const Stencil& stencil, bool along_x) {
  const Buffer zeros = tile.allocate<std::uint8_t>(stencil.padded_width());
  tile.clear(zeros);
  map_bytes(stencil, along_x, tile.input().data<std::uint8_t>(), zeros.data<std::uint8_t>(),
            tile.output().data<std::int16_t>());
}

}  // namespace plenor::improc
