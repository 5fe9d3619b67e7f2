// Where a stencil's tile finds its pixels, for host maps and for kernels. See stencil.hpp.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>

#include "plenor/math/region.hpp"

namespace plenor::plugin {

/// What lies beyond the edge of `a b c d`.
enum class Border : std::int32_t {
  reflect,    ///< `c b | a b c d | c b`
  replicate,  ///< `a a | a b c d | d d`
  zero,       ///< `0 0 | a b c d | 0 0`
  valid,      ///< nothing: only windows that lie inside give a pixel
};

inline constexpr std::array border_names{"reflect", "replicate", "zero", "valid"};

/// The position in [0, extent) that stands for `at`, or -1 for a zero.
constexpr Index border_index(Index at, Index extent, Border border) {
  if (at >= 0 && at < extent) return at;
  if (border == Border::zero) return -1;
  if (border != Border::reflect || extent == 1) return at < 0 ? 0 : extent - 1;
  const Index period = 2 * (extent - 1);
  const Index folded = (at < 0 ? -at : at) % period;
  return folded < extent ? folded : period - folded;
}

struct StencilAxis {
  std::int32_t input;   ///< the extent of the input block
  std::int32_t output;  ///< the extent of the output block
  std::int32_t first;   ///< where the first output's window starts in the input block; may be < 0
  std::int32_t window;
  std::int32_t origin;  ///< where the output block starts in the whole output

  /// The input positions that the windows cover together, border included.
  Index padded() const { return Index{output} + window - 1; }
};

/// One tile, seen as planes of rows of interleaved channels. It is a kernel argument as it stands.
struct Stencil {
  StencilAxis x, y, z;
  std::int32_t channels;  ///< elements per pixel
  std::int32_t planes;    ///< of the output block, counting every axis before the rows
  std::int32_t between;   ///< planes from one z to the next
  Border border;

  /// The elements in a row of the output.
  Index width() const { return Index{x.output} * channels; }
  Index padded_width() const { return x.padded() * channels; }
  Index padded_planes() const { return planes / z.output * z.padded(); }
  Index output_row(Index plane, Index row) const { return (plane * y.output + row) * width(); }

  /// The offset in the input block of a padded row, or -1 for a row of zeros. The window of the
  /// output's row r covers the padded rows r to r + y.window - 1, for each dz below z.window.
  Index input_row(Index plane, Index dz, Index row) const {
    const Index stack = plane / between;
    const Index at_z = border_index(stack % z.output + z.first + dz, z.input, border);
    const Index at_y = border_index(row + y.first, y.input, border);
    if (at_z < 0 || at_y < 0) return -1;
    const Index source = (stack / z.output * z.input + at_z) * between + plane % between;
    return (source * y.input + at_y) * x.input * channels;
  }

  /// Fills `line` with the padded_width() elements of a padded row, each through `convert`.
  template <class T, class To, class Convert>
  void read_row(const T* input, Index plane, Index dz, Index row, To* line, Convert convert) const {
    const Index offset = input_row(plane, dz, row);
    const Index inner = offset < 0 ? 0 : std::clamp<Index>(-x.first, 0, x.padded());
    const Index outer = offset < 0 ? 0 : std::clamp<Index>(x.input - x.first, inner, x.padded());
    const auto read_border = [&](Index first, Index last) {
      for (Index pixel = first; pixel < last; ++pixel) {
        const Index at = offset < 0 ? -1 : border_index(pixel + x.first, x.input, border);
        for (Index c = 0; c < channels; ++c) {
          line[pixel * channels + c] = convert(at < 0 ? T{} : input[offset + at * channels + c]);
        }
      }
    };
    read_border(0, inner);
    if (inner < outer) {
      const T* inside = input + offset + (inner + x.first) * channels;
      std::transform(inside, inside + (outer - inner) * channels, line + inner * channels, convert);
    }
    read_border(outer, x.padded());
  }
};

/// The same in OpenCL C, to put before a kernel's source. `x` counts elements, not pixels, and
/// `STENCIL_AT(in, s, plane, y, x, dz, dy, dx)` reads from the corner of that element's window. It
/// tests for the border, so a CPU driver cannot make vector code of it, as it can of a
/// PixelStencil.
inline constexpr const char* stencil_source = R"(
#ifdef cl_khr_fp64
#pragma OPENCL EXTENSION cl_khr_fp64 : enable
#endif

enum { BORDER_REFLECT, BORDER_REPLICATE, BORDER_ZERO, BORDER_VALID };
typedef struct { int input, output, first, window, origin; } StencilAxis;
typedef struct { StencilAxis x, y, z; int channels, planes, between, border; } Stencil;

int border_index(int at, int extent, int border) {
  if ((uint)at < (uint)extent) return at;
  if (border == BORDER_ZERO) return -1;
  if (border != BORDER_REFLECT || extent == 1) return at < 0 ? 0 : extent - 1;
  const int period = 2 * (extent - 1);
  int folded = at < 0 ? -at : at;
  if (folded > period) folded %= period;
  return folded < extent ? folded : period - folded;
}

int stencil_width(const Stencil* s) { return s->x.output * s->channels; }

long stencil_output_row(const Stencil* s, int plane, int y) {
  return ((long)plane * s->y.output + y) * stencil_width(s);
}

// The offset of an input plane, or -1 for one of zeros.
long stencil_input_plane(const Stencil* s, int plane, int dz) {
  long source = plane;
  if (s->z.input > 1 || s->z.window > 1 || s->z.output > 1) {
    const int stack = plane / s->between;
    const int at = border_index(stack % s->z.output + s->z.first + dz, s->z.input, s->border);
    if (at < 0) return -1;
    source = ((long)(stack / s->z.output) * s->z.input + at) * s->between + plane % s->between;
  }
  return source * s->y.input * s->x.input * s->channels;
}

long stencil_input_row(const Stencil* s, int plane, int dz, int y) {
  const long start = stencil_input_plane(s, plane, dz);
  const int at = border_index(y + s->y.first, s->y.input, s->border);
  return start < 0 || at < 0 ? -1 : start + (long)at * s->x.input * s->channels;
}

// The place in an input row of the element x of a padded row, or -1 for a zero.
int stencil_input_column(const Stencil* s, int x) {
  const int at = x + s->x.first * s->channels;
  if ((uint)at < (uint)(s->x.input * s->channels)) return at;
  if (s->channels == 1) return border_index(at, s->x.input, s->border);
  const int pixel = border_index(x / s->channels + s->x.first, s->x.input, s->border);
  return pixel < 0 ? -1 : pixel * s->channels + x % s->channels;
}

long stencil_offset(const Stencil* s, int plane, int y, int x, int dz, int dy, int dx) {
  const long row = stencil_input_row(s, plane, dz, y + dy);
  const int column = stencil_input_column(s, x + dx * s->channels);
  return row < 0 || column < 0 ? -1 : row + column;
}

// From a window's corner to one of its elements.
__attribute__((always_inline)) long stencil_step(const Stencil* s, int dz, int dy, int dx) {
  return ((long)dz * s->between * s->y.input + dy) * (s->x.input * s->channels) + dx * s->channels;
}

// Whether a read is in a window that crosses no edge. The reads of one window share most of this
// test. To need no division, it is false after the first of several stacks.
__attribute__((always_inline))
int stencil_is_inside(const Stencil* s, int plane, int y, int x, int dz, int dy, int dx) {
  const int left = x + s->x.first * s->channels, top = y + s->y.first;
  const int depth = min(s->z.output, s->z.input - s->z.window + 1 - s->z.first);
  const int is_flat = (s->z.input == s->z.output) & (s->z.window == 1);
  return (left >= 0) & (left < (s->x.input - s->x.window + 1) * s->channels) & (top >= 0) &
         (top <= s->y.input - s->y.window) &
         (is_flat | ((plane >= -s->z.first * s->between) & (plane < depth * s->between))) &
         ((uint)dz < (uint)s->z.window) & ((uint)dy < (uint)s->y.window) &
         ((uint)dx < (uint)s->x.window);
}

__attribute__((always_inline))
long stencil_inner_offset(const Stencil* s, int plane, int y, int x, int dz, int dy, int dx) {
  return ((long)plane * s->y.input + y) * (s->x.input * s->channels) + x +
         stencil_step(s, s->z.first + dz, s->y.first + dy, s->x.first + dx);
}

#define STENCIL_AT(in, s, plane, y, x, dz, dy, dx) \
  (stencil_is_inside(s, plane, y, x, dz, dy, dx) ? \
       (in)[stencil_inner_offset(s, plane, y, x, dz, dy, dx)] : \
   stencil_offset(s, plane, y, x, dz, dy, dx) < 0 ? 0 : \
       (in)[stencil_offset(s, plane, y, x, dz, dy, dx)])
)";

/// To follow stencil_source, in a build that defines PLENOR_GPU as 0 or 1. PAD_KERNEL copies an
/// input with its border filled in, so that later loops have none to test for. Along a row, a CPU
/// has one item with a loop, and a GPU has neighbouring items on neighbouring elements.
inline constexpr const char* stencil_padding_source = R"(
#if PLENOR_GPU
#define ALONG_ROW(x, first, last) for (int x = first + get_local_id(0); x < last; x += get_local_size(0))
#else
#define ALONG_ROW(x, first, last) for (int x = first; x < last; ++x)
#endif

#define PAD_KERNEL(name, From, To, convert)                                                        \
  kernel void name(global const From* restrict in, global To* restrict padded, Stencil s) {        \
    const int y = get_global_id(1), plane = get_global_id(2), stack = plane / s.between;           \
    const int depth = s.z.output + s.z.window - 1;                                                 \
    const int width = (s.x.output + s.x.window - 1) * s.channels;                                  \
    const long row = stencil_input_row(                                                            \
        &s, stack / depth * s.z.output * s.between + plane % s.between, stack % depth, y);         \
    const int shift = s.x.first * s.channels, left = row < 0 ? 0 : max(-shift, 0);                 \
    const int right = row < 0 ? 0 : min(s.x.input * s.channels - shift, width);                    \
    padded += ((long)plane * (s.y.output + s.y.window - 1) + y) * width;                           \
    ALONG_ROW(x, left, right) padded[x] = convert(in[row + shift + x]);                            \
    ALONG_ROW(i, 0, width - (right - left)) {                                                      \
      const int x = i < left ? i : i + (right - left);                                             \
      const int column = row < 0 ? -1 : stencil_input_column(&s, x);                               \
      padded[x] = column < 0 ? 0 : convert(in[row + column]);                                      \
    }                                                                                              \
  }
)";

}  // namespace plenor::plugin
