// From coincidence counts to covariances, (N count - sum_a sum_b) / N^2, with an exact numerator.
//
// The tile is [pixel of A][pixel of B]. It holds uint counts between chunks of frames, and the
// last chunk turns them into floats on their way out, so that one chunk writes the tile just once.
#include "cpi/lanes.cl"

#if !GPU && defined(__clang__) && defined(__x86_64__)
#define STREAMS 1
#else
#define STREAMS 0
#endif

typedef struct {
  int pixels_a;
  int pixels_b;
  int adds;      // the tile holds the counts of earlier chunks
  int finishes;  // leave covariances, not counts
  uint frames;   // N
  float scale;   // 1 / N^2
} Tally;

// The numerator is at most N^2 / 4, so up to here it survives arithmetic modulo 2^32.
#define NARROW_FRAMES 92681

INLINE Word finished(Word count, uint sum_a, Word sum_b, Tally tally) {
  if (!tally.finishes) return count;
  Real numerator;
  if (tally.frames <= NARROW_FRAMES) {
    numerator = WIDE(convert_float)(WIDE(as_int)(count * tally.frames - sum_b * sum_a));
  } else {
    numerator = WIDE(convert_float)(WIDE(as_long)(WIDE(convert_ulong)(count) * (ulong)tally.frames -
                                                  WIDE(convert_ulong)(sum_b) * (ulong)sum_a));
  }
  return WIDE(as_uint)(numerator * tally.scale);
}

// Takes a chunk's counts for pixel a and the lanes from pixel b on. `sums_b` is padded.
INLINE void record(Word count, int a, int b, Tally tally, global const uint* sums_a,
                   global const uint* sums_b, global uint* tile) {
  if (b >= tally.pixels_b) return;
  global uint* to = tile + (size_t)a * tally.pixels_b + b;
  const int lanes = tally.pixels_b - b;
  if (lanes >= LANES) {
    if (tally.adds) count += load_lanes(to);
    const Word result = finished(count, sums_a[a], load_lanes(sums_b + b), tally);
#if STREAMS
    // Past the caches, which would first read the line and then lose B's frames to it.
    if (!tally.adds && (size_t)to % sizeof(Word) == 0) {
      __builtin_nontemporal_store(result, (global Word*)to);
      __asm__ volatile("");  // or the two stores merge into a plain one
      return;
    }
#endif
    store_lanes(result, to);
    return;
  }
  uint rest[LANES] = {0};
  for (int i = 0; i < lanes && tally.adds; ++i) rest[i] = to[i];
  store_lanes(finished(count + load_lanes(rest), sums_a[a], load_lanes(sums_b + b), tally), rest);
  for (int i = 0; i < lanes; ++i) to[i] = rest[i];
}

// An item that has recorded counts ends with this.
INLINE void end_recording(void) {
#if STREAMS
  __atomic_thread_fence(__ATOMIC_SEQ_CST);
#endif
}

// A sensor's part of a tile, in binned pixels.
typedef struct {
  int width;
  int pixels;
  int bin;
} Bins;

INLINE int bin_corner(Bins bins, int pixel) {
  return (pixel / bins.width * bins.width * bins.bin + pixel % bins.width) * bins.bin;
}

// Sums the counts of unbinned pixels over each pair of bins, still as integers.
kernel void finish_bins(global const uint* counts, Bins bins_a, Bins bins_b, Tally tally,
                        global const ulong* sums_a, global const ulong* sums_b,
                        global float* gamma) {
  const int b = get_global_id(0);
  const int a = get_global_id(1);
  if (b >= bins_b.pixels) return;
  counts += (size_t)bin_corner(bins_a, a) * tally.pixels_b + bin_corner(bins_b, b);
  ulong count = 0;
  for (int ya = 0; ya < bins_a.bin; ++ya) {
    for (int xa = 0; xa < bins_a.bin; ++xa) {
      global const uint* from =
          counts + (size_t)(ya * bins_a.width * bins_a.bin + xa) * tally.pixels_b;
      for (int yb = 0; yb < bins_b.bin; ++yb, from += bins_b.width * bins_b.bin) {
        for (int xb = 0; xb < bins_b.bin; ++xb) count += from[xb];
      }
    }
  }
  const long numerator = as_long(count * tally.frames - sums_a[a] * sums_b[b]);
  gamma[(size_t)a * bins_b.pixels + b] = (float)numerator * tally.scale;
}
