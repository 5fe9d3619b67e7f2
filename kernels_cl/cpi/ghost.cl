// Ghost imaging: each frame's total, and the frames' sum with a whole weight for each.
//
// Sixteen pixels of a row are one vector. On a GPU neighbouring items take neighbouring vectors; on
// a CPU one item takes the row. All sums are exact.
#include "cpi/frames.cl"

kernel void total_rows(global const uchar* frames, global const uchar* live, View view, int count,
                       global ulong* rows) {
  const int y = get_global_id(0);
  const long t = get_global_id(1);
  if (y >= view.rows || t >= count) return;
  global const uchar* row = row_of(frames, view, t, y);
  live += (long)y * view.live_pitch;
  ulong8 sum = 0;
  for (int x = 0; x < view.columns; x += 16) {
    const uint16 kept = -convert_uint16(LOAD_VECTOR(uchar, 16, live + x));
    const uint16 values = pixels_of(row, view, x) & kept;
    sum += convert_ulong8(values.lo) + convert_ulong8(values.hi);
  }
  const ulong4 four = sum.lo + sum.hi;
  rows[t * view.rows + y] = four.x + four.y + four.z + four.w;
}

kernel void total_frames(global const ulong* rows, int height, int count, global ulong* totals) {
  const long t = get_global_id(0);
  if (t >= count) return;
  ulong total = 0;
  for (int y = 0; y < height; ++y) total += rows[t * height + y];
  totals[t] = total;
}

// The frames that are added in registers. More would evict each other's rows from a CPU's cache.
#define TOGETHER 8

// A row of `sums` has view.live_pitch entries.
kernel void weigh_frames(global const uchar* frames, global const int* weights, View view,
                         int count, global long* sums) {
  const int y = get_global_id(1);
  if (y >= view.rows) return;
  sums += (long)y * view.live_pitch;
  for (int first = 0; first < count; first += TOGETHER) {
    for (int x = 16 * get_global_id(0); x < view.columns; x += 16 * get_global_size(0)) {
      long16 sum = LOAD_VECTOR(long, 16, sums + x);
      for (int t = first; t < min(first + TOGETHER, count); ++t) {
        const uint16 values = pixels_of(row_of(frames, view, t, y), view, x);
        if (view.depth == 1) {
          sum += convert_long16(-as_int16(values) & weights[t]);
        } else {
          sum += convert_long16(values) * (long)weights[t];
        }
      }
      STORE_VECTOR(long, 16, sums + x, sum);
    }
  }
}
