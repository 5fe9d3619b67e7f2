// The minimum, maximum or mean of a wide box on a GPU, at a cost of the square root of its side.
//
// The padded planes are written out once, and from then on are one flat array, in which an axis is
// only a step. Along each, runs of about the root of the window are folded first, and then windows
// from those runs. An item makes one element, so every access is coalesced. Windows that wrap from
// one row or plane into the next are computed, but never stored.

#include "improc/filter_folds.cl"

INLINE int padded_width(const Stencil* s) { return (s->x.output + s->x.window - 1) * s->channels; }
INLINE int padded_rows(const Stencil* s) { return s->y.output + s->y.window - 1; }

INLINE long padded_offset(const Stencil* s, int plane, int y, int x) {
  return ((long)plane * padded_rows(s) + y) * padded_width(s) + x;
}

// It also folds across planes.
kernel void pad(global const IN* in, global WORK* padded, Stencil s) {
  const int x = get_global_id(0), y = get_global_id(1), plane = get_global_id(2);
  if (x >= padded_width(&s)) return;
  const int column = stencil_input_column(&s, x);
  WORK folded = work_at(in, stencil_input_row(&s, plane, 0, y), column);
  for (int dz = 1; dz < s.z.window; ++dz) {
    folded = fold(folded, work_at(in, stencil_input_row(&s, plane, dz, y), column));
  }
  padded[padded_offset(&s, plane, y, x)] = folded;
}

// Folds `window` values that lie `step` apart. Each of `runs` is the fold of `length` of them.
kernel void fold_windows(global const WORK* values, global const WORK* runs, global WORK* windows,
                         long count, long step, int length, int window) {
  const long i = get_global_id(0);
  if (i >= count) return;
  WORK folded = runs[i];
  int at = length;
  for (; at + length <= window; at += length) folded = fold(folded, runs[i + at * step]);
  for (; at < window; ++at) folded = fold(folded, values[i + at * step]);
  windows[i] = folded;
}

kernel void unpad(global const WORK* padded, global OUT* out, Stencil s, int merge) {
  const int x = get_global_id(0), y = get_global_id(1), plane = get_global_id(2);
  if (x >= stencil_width(&s)) return;
  global OUT* to = out + stencil_output_row(&s, plane, y) + x;
  *to = finish(MERGED(padded[padded_offset(&s, plane, y, x)], to, merge), &s);
}
