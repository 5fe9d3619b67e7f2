// Γ's diagonal: each pixel of A with the same one of B, in exact sums. A row of pixels has the six
// rows of sums that engines/cpi/sofi/diagonal.cpp describes.
//
// Sixteen pixels are one vector. On a GPU neighbouring items take neighbouring vectors; on a CPU
// one item takes the row.
#include "cpi/frames.cl"

// The frames that are added in registers. More would evict each other's rows from a CPU's cache.
#define TOGETHER 8

enum { WHOLE, OPEN_A, OPEN_B, REST, CLOSED_A, CLOSED_B, SUMS };

INLINE void close_block(global ulong* sums, long pitch, ulong block) {
  const ulong a = sums[OPEN_A * pitch], b = sums[OPEN_B * pitch];
  const ulong rests = a % block * (b % block);
  sums[WHOLE * pitch] -= a / block * b + a % block * (b / block) + rests / block;
  sums[REST * pitch] += rests % block;
  sums[CLOSED_A * pitch] += a;
  sums[CLOSED_B * pitch] += b;
  sums[OPEN_A * pitch] = sums[OPEN_B * pitch] = 0;
}

// The block of the chunk's first frame already has `open` frames.
kernel void multiply_pixels(global const uchar* frames_a, global const uchar* live_a, View a,
                            global const uchar* frames_b, global const uchar* live_b, View b,
                            int count, long open, long block, long pitch, global ulong* sums) {
  const int y = get_global_id(1);
  const int columns = a.columns / a.bin;
  if (y >= a.rows / a.bin) return;
  sums += y * SUMS * pitch;
  for (int first = 0; first < count;) {
    const int end = first + (int)min((long)min(TOGETHER, count - first), block - open);
    open = (open + end - first) % block;
    for (int x = 16 * get_global_id(0); x < columns; x += 16 * get_global_size(0)) {
      ulong16 products = LOAD_VECTOR(ulong, 16, sums + WHOLE * pitch + x);
      ulong16 sum_a = LOAD_VECTOR(ulong, 16, sums + OPEN_A * pitch + x);
      ulong16 sum_b = LOAD_VECTOR(ulong, 16, sums + OPEN_B * pitch + x);
      for (int t = first; t < end; ++t) {
        const ulong16 of_a = convert_ulong16(binned_pixels(frames_a, live_a, a, t, y, x));
        const ulong16 of_b = convert_ulong16(binned_pixels(frames_b, live_b, b, t, y, x));
        products += of_a * of_b;
        sum_a += of_a;
        sum_b += of_b;
      }
      STORE_VECTOR(ulong, 16, sums + WHOLE * pitch + x, products);
      STORE_VECTOR(ulong, 16, sums + OPEN_A * pitch + x, sum_a);
      STORE_VECTOR(ulong, 16, sums + OPEN_B * pitch + x, sum_b);
      for (int i = x; open == 0 && i < x + 16; ++i) close_block(sums + i, pitch, block);
    }
    first = end;
  }
}
