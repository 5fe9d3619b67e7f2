// Conversions that read each input element once, in order: grey, copies and unpacked bits.

#include "common/gray.cl"
#include "improc/shares.cl"

#ifdef CHANNELS
// The input is (outer, CHANNELS, inner). Interleaved pixels have inner = 1, and are taken as one
// row; their constant stride lets a CPU load whole vectors and shuffle them.
kernel void gray(global const T* restrict in, global T* restrict out, long count) {
  const long outer = get_global_id(1);
  const long gap = INTERLEAVED ? 1 : count;
  FOR_SHARE(i, count) {
    global const T* pixel = in + (INTERLEAVED ? i * CHANNELS : outer * CHANNELS * count + i);
#if CHANNELS < 3
    out[outer * count + i] = pixel[0];
#elif NARROW
    out[outer * count + i] = GRAY_OF_INTEGERS((int)pixel[0], (int)pixel[gap], (int)pixel[2 * gap]);
#else
    const REAL level = GRAY_OF_REALS(REAL, pixel[0], pixel[gap], pixel[2 * gap]);
    out[outer * count + i] = ROUND(level);
#endif
  }
}
#else
kernel void copy(global const uchar* restrict in, global uchar* restrict out, long count) {
  FOR_SHARE(i, count) { out[i] = in[i]; }
}

// A row's first wanted bit is `skip` bits into its bytes.
kernel void unpack(global const uchar* restrict in, global uchar* restrict out, long width,
                   long row_bytes, long skip) {
  const long row = get_global_id(1);
  FOR_SHARE(x, width) {
    out[row * width + x] = in[row * row_bytes + ((x + skip) >> 3)] >> ((x + skip) & 7) & 1;
  }
}
#endif
