// Weighted sums and folds of boxes on a GPU.
//
// A group takes up to GPU_WIDTH neighbouring elements of GPU_ROWS rows, so that global accesses
// are coalesced, and an item keeps one column of results in registers. What the group's
// windows share goes through local memory. A window too large for it is taken in pieces, so one
// build serves every size.

#include "improc/filter_pixels.cl"

#ifdef FOLD
#include "improc/filter_folds.cl"
#define ADD(sum, value, weight, is_first) ((is_first) ? (value) : fold(sum, value))
#else
#define ADD(sum, value, weight, is_first) ((sum) + (weight) * (value))
#define finish(sum, s) round_to_out(sum)
#define MERGED(sum, to, merge) (sum)
#endif

#define SPAN (2 * GPU_WIDTH)  // elements in a row of local memory
#define FOR_EACH_ROW(row) _Pragma("unroll") for (int row = 0; row < GPU_ROWS; ++row)

// The columns of a window that fit in local memory together.
INLINE int columns_that_fit(const Stencil* s) { return 1 + (SPAN - GPU_WIDTH) / s->channels; }

INLINE void store_column(global OUT* out, const Stencil* s, const WORK sums[GPU_ROWS], int merge) {
  const int x = get_global_id(0), top = get_group_id(1) * GPU_ROWS;
  if (x >= stencil_width(s)) return;
  out += stencil_output_row(s, get_group_id(2), top) + x;
  FOR_EACH_ROW(row) {
    if (top + row < s->y.output) *out = finish(MERGED(sums[row], out, merge), s);
    out += stencil_width(s);
  }
}

// A column's value in the group's padded row y, folded across planes.
INLINE WORK across_planes(global const IN* in, const Stencil* s, int column, int y,
                          global const WORK* weights) {
  WORK value = 0;
  for (int dz = 0; dz < s->z.window; ++dz) {
    const long row = stencil_input_row(s, get_group_id(2), dz, get_group_id(1) * GPU_ROWS + y);
    value = ADD(value, work_at(in, row, column), weights[s->x.window + s->y.window + dz], dz == 0);
  }
  return value;
}

// The values of a window's rows move up through `held`.
INLINE void add_tap(WORK sums[GPU_ROWS], WORK held[GPU_ROWS], WORK next, const Stencil* s,
                    global const WORK* weights, int tap) {
  FOR_EACH_ROW(row) {
    held[row] = row + 1 < GPU_ROWS ? held[(row + 1) % GPU_ROWS] : next;
    sums[row] = ADD(sums[row], held[row], weights[s->x.window + tap], tap == 0);
  }
}

// Folds the padded column x across planes and down the rows. Most columns lie inside one plane,
// and need no thought of borders.
INLINE void fold_column(WORK sums[GPU_ROWS], global const IN* in, const Stencil* s, int x,
                        global const WORK* weights) {
  const int column = stencil_input_column(s, x), top = get_group_id(1) * GPU_ROWS + s->y.first;
  WORK held[GPU_ROWS];
  FOR_EACH_ROW(row) sums[row] = held[row] = 0;
  const long plane = stencil_input_plane(s, get_group_id(2), 0);
  const bool is_inside = top >= 0 && top + GPU_ROWS - 1 + s->y.window <= s->y.input;
  if (s->z.window == 1 && plane >= 0 && column >= 0 && is_inside) {
    const int pitch = s->x.input * s->channels;
    in += plane + (long)top * pitch + column;
    FOR_EACH_ROW(row) if (row > 0) held[row] = work_of(*in), in += pitch;
    add_tap(sums, held, work_of(*in), s, weights, 0);
    _Pragma("unroll 8") for (int tap = 1; tap < s->y.window; ++tap) {
      add_tap(sums, held, work_of(*(in += pitch)), s, weights, tap);
    }
    return;
  }
  for (int tap = 1 - GPU_ROWS; tap < s->y.window; ++tap) {
    if (tap == 0) FOR_EACH_ROW(row) sums[row] = 0;
    const WORK next = across_planes(in, s, column, tap + GPU_ROWS - 1, weights);
    add_tap(sums, held, next, s, weights, max(tap, 0));
  }
}

#ifdef FOLD
// With `merge`, the result is folded into what the output holds.
kernel void sliding(global const IN* in, global OUT* out, Stencil s, int merge) {
  global const WORK* weights = 0;
#else
// `weights` holds those along x, then y, then z.
kernel void separable(global const IN* in, global OUT* out, Stencil s, global const WORK* weights) {
  const int merge = 0;
#endif
  local WORK columns[GPU_ROWS][SPAN];
  const int item = get_local_id(0), width = get_local_size(0), left = get_group_id(0) * width;
  WORK sums[GPU_ROWS];
  FOR_EACH_ROW(row) sums[row] = 0;
  for (int first = 0; first < s.x.window; first += columns_that_fit(&s)) {
    const int taps = min(columns_that_fit(&s), s.x.window - first);
    for (int x = item; x < width + (taps - 1) * s.channels; x += width) {
      WORK column[GPU_ROWS];
      fold_column(column, in, &s, left + first * s.channels + x, weights);
      FOR_EACH_ROW(row) columns[row][x] = column[row];
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    for (int tap = 0; tap < taps; ++tap) {
      FOR_EACH_ROW(row) {
        const WORK value = columns[row][item + tap * s.channels];
        sums[row] = ADD(sums[row], value, weights[first + tap], first + tap == 0);
      }
    }
    barrier(CLK_LOCAL_MEM_FENCE);
  }
  store_column(out, &s, sums, merge);
}

#ifndef FOLD

#define PIECE_ROWS 8  // of the window

// Adds a piece of the window, of `across` by `down` taps, whose pixels are in local memory.
INLINE void add_piece(WORK sums[GPU_ROWS], local const WORK* pixels, const Stencil* s,
                      global const WORK* weights, int across, int down) {
  for (int dx = 0; dx < across; ++dx, pixels += s->channels, weights += s->y.window) {
    WORK held[GPU_ROWS];
    FOR_EACH_ROW(row) held[row] = row == 0 ? 0 : pixels[(row - 1) * SPAN];
    for (int dy = 0; dy < down; ++dy) {
      FOR_EACH_ROW(row) {
        held[row] = row + 1 < GPU_ROWS ? held[(row + 1) % GPU_ROWS] : pixels[(row + dy) * SPAN];
        sums[row] += weights[dy] * held[row];
      }
    }
  }
}

// `weights` is indexed by z, x, y.
kernel void dense(global const IN* in, global OUT* out, Stencil s, global const WORK* weights) {
  local WORK pixels[(GPU_ROWS + PIECE_ROWS - 1) * SPAN];
  const int item = get_local_id(0), width = get_local_size(0), left = get_group_id(0) * width;
  const int top = get_group_id(1) * GPU_ROWS, fit = columns_that_fit(&s);
  const int pieces_x = (s.x.window + fit - 1) / fit;
  const int pieces_y = (s.y.window + PIECE_ROWS - 1) / PIECE_ROWS;
  WORK sums[GPU_ROWS];
  FOR_EACH_ROW(row) sums[row] = 0;
  for (int piece = 0; piece < s.z.window * pieces_y * pieces_x; ++piece) {
    const int dz = piece / pieces_x / pieces_y;
    const int dy = piece / pieces_x % pieces_y * PIECE_ROWS, dx = piece % pieces_x * fit;
    const int across = min(fit, s.x.window - dx), down = min(PIECE_ROWS, s.y.window - dy);
    for (int x = item; x < width + (across - 1) * s.channels; x += width) {
      const int column = stencil_input_column(&s, left + dx * s.channels + x);
      for (int y = 0; y < GPU_ROWS + down - 1; ++y) {
        const long row = stencil_input_row(&s, get_group_id(2), dz, top + dy + y);
        pixels[y * SPAN + x] = work_at(in, row, column);
      }
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    add_piece(sums, pixels + item, &s, weights + (dz * s.x.window + dx) * s.y.window + dy, across,
              down);
    barrier(CLK_LOCAL_MEM_FENCE);
  }
  store_column(out, &s, sums, 0);
}

#endif
