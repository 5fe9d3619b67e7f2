// Reading a sensor's unbinned region from a block of frames of any depth.
#include "common/unaligned.cl"

typedef struct {
  long frame_bytes, row_bytes, top_byte;
  int left, rows, columns;  // unbinned
  int depth;                // the bits of a pixel: 1, 8, 16 or 32
  int bin, mirror_x, mirror_y;
  int live_pitch;  // of the bytes that are 1 for a live pixel and 0 for a masked one
} View;

INLINE global const uchar* row_of(global const uchar* frames, View view, long t, int y) {
  return frames + t * view.frame_bytes + view.top_byte + y * view.row_bytes;
}

INLINE uint pixel_of(global const uchar* row, View view, int x) {
  const int at = view.left + x;
  if (view.depth == 1) return row[at >> 3] >> (at & 7) & 1;
  if (view.depth == 8) return row[at];
  return view.depth == 16 ? ((global const ushort*)row)[at] : ((global const uint*)row)[at];
}

// Sixteen from x on. Those beyond the region hold anything, and nothing beyond it is read.
INLINE uint16 pixels_of(global const uchar* row, View view, int x) {
  const int at = view.left + x;
  const int count = min(view.columns - x, 16);
  if (view.depth == 1) {
    const int last = (at + count - 1) >> 3;
    const uint bits = row[at >> 3] | row[min((at >> 3) + 1, last)] << 8 | row[last] << 16;
    const uint16 shifts = (uint16)(0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15);
    return (uint16)(bits >> (at & 7)) >> shifts & (uint16)1;
  }
  if (count < 16) {
    uint values[16] = {0};
    for (int i = 0; i < count; ++i) values[i] = pixel_of(row, view, x + i);
    return vload16(0, values);
  }
  if (view.depth == 8) return convert_uint16(LOAD_VECTOR(uchar, 16, row + at));
  if (view.depth == 32) return LOAD_VECTOR(uint, 16, (global const uint*)row + at);
  return convert_uint16(LOAD_VECTOR(ushort, 16, (global const ushort*)row + at));
}

// Sixteen of the masked, binned and mirrored pixels of row y, from x on. Those beyond it are 0.
INLINE uint16 binned_pixels(global const uchar* frames, global const uchar* live, View view, long t,
                            int y, int x) {
  const int top = view.mirror_y ? view.rows - (y + 1) * view.bin : y * view.bin;
  if (view.bin == 1 && !view.mirror_x) {
    const uchar16 kept = LOAD_VECTOR(uchar, 16, live + (long)top * view.live_pitch + x);
    return pixels_of(row_of(frames, view, t, top), view, x) & -convert_uint16(kept);
  }
  uint sums[16] = {0};
  for (int from = top; from < top + view.bin; ++from) {
    global const uchar* row = row_of(frames, view, t, from);
    for (int i = 0; i < 16 && (x + i) * view.bin < view.columns; ++i) {
      const int left = view.mirror_x ? view.columns - (x + i + 1) * view.bin : (x + i) * view.bin;
      for (int column = left; column < left + view.bin; ++column) {
        sums[i] += live[(long)from * view.live_pitch + column] * pixel_of(row, view, column);
      }
    }
  }
  return vload16(0, sums);
}
