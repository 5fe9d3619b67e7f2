// From coincidence counts to covariances, (N count - sum_a sum_b) / N^2, with an exact numerator.
//
// The tile is [pixel of A][pixel of B]. It holds uint counts between products, and the last product
// turns them into floats on their way out, so that a short job writes the tile just once. Counts
// that may pass 32 bits have their upper halves in `highs`, and finish_wide turns them.
#include "cpi/lanes.cl"

#if !GPU && defined(__clang__) && defined(__x86_64__)
#define STREAMS 1
#else
#define STREAMS 0
#endif

typedef struct {
  int pixels_a;
  int pixels_b;
  int padded_a;  // where the sums of B start
  int shift;     // the product counts 2^shift times
  int adds;      // the tile holds the counts of earlier products
  int finishes;  // leave covariances, not counts
  int small;     // the numerators survive arithmetic modulo 2^32
  uint frames;   // N
  float scale;   // 1 / N^2
} Tally;

INLINE Word finished(Word count, uint sum_a, Word sum_b, Tally tally) {
  Real numerator;
  if (tally.small) {
    numerator = WIDE(convert_float)(WIDE(as_int)(count * tally.frames - sum_b * sum_a));
  } else {
    numerator = WIDE(convert_float)(WIDE(as_long)(WIDE(convert_ulong)(count) * (ulong)tally.frames -
                                                  WIDE(convert_ulong)(sum_b) * (ulong)sum_a));
  }
  return WIDE(as_uint)(numerator * tally.scale);
}

// Past the caches, which would first read the line and then lose B's frames to it.
INLINE void store_once(Word value, global uint* to) {
#if STREAMS
  if ((size_t)to % sizeof(Word) == 0) {
    __builtin_nontemporal_store(value, (global Word*)to);
    __asm__ volatile("");  // or the two stores merge into a plain one
    return;
  }
#endif
  store_lanes(value, to);
}

// These take a product's counts for pixel a and the lanes from pixel b on. `sums` is padded.
INLINE void record_narrow(Word count, int a, int b, Tally tally, global const uint* sums,
                          global uint* tile) {
  if (b >= tally.pixels_b) return;
  global uint* to = tile + (size_t)a * tally.pixels_b + b;
  const int lanes = tally.pixels_b - b;
  count <<= tally.shift;
  if (tally.adds) count += load_some(to, lanes);
  if (tally.finishes) {
    count = finished(count, sums[a], load_lanes(sums + tally.padded_a + b), tally);
  }
  if (!tally.adds && lanes >= LANES) {
    store_once(count, to);
  } else {
    store_some(count, to, lanes);
  }
}

INLINE Long load_wide(global const uint* low, global const uint* high, int lanes) {
  return WIDE(convert_ulong)(load_some(high, lanes)) << 32 |
         WIDE(convert_ulong)(load_some(low, lanes));
}

INLINE void record_wide(Long count, int a, int b, Tally tally, global uint* tile,
                        global uint* highs) {
  if (b >= tally.pixels_b) return;
  const size_t at = (size_t)a * tally.pixels_b + b;
  const int lanes = tally.pixels_b - b;
  count <<= tally.shift;
  if (tally.adds) count += load_wide(tile + at, highs + at, lanes);
  store_some(WIDE(convert_uint)(count), tile + at, lanes);
  store_some(WIDE(convert_uint)(count >> 32), highs + at, lanes);
}

INLINE void record(Word count, int a, int b, Tally tally, global const uint* sums,
                   global uint* tile, global uint* highs) {
  if (highs) {
    record_wide(WIDE(convert_ulong)(count), a, b, tally, tile, highs);
  } else {
    record_narrow(count, a, b, tally, sums, tile);
  }
}

INLINE void record_long(Long count, int a, int b, Tally tally, global const uint* sums,
                        global uint* tile, global uint* highs) {
  if (highs) {
    record_wide(count, a, b, tally, tile, highs);
  } else {
    record_narrow(WIDE(convert_uint)(count), a, b, tally, sums, tile);
  }
}

#if GPU
// For 8 pixels of A and 4 of B, 16 apart. Unrolled, this would be most of a kernel's code, so the
// counts come as a copy that need not stay in registers.
INLINE void record_block(const ulong* counts, int a, int end_a, int b, Tally tally,
                         global const uint* sums, global uint* tile, global uint* highs) {
  for (int i = 0; i < min(8, end_a - a) * 4; ++i) {
    record_long(counts[i], a + i / 4, b + i % 4 * 16, tally, sums, tile, highs);
  }
}
#endif

// An item that has recorded counts ends with this.
INLINE void end_recording(void) {
#if STREAMS
  __atomic_thread_fence(__ATOMIC_SEQ_CST);
#endif
}

// The upper 64 bits of a product. CPU drivers take a vector apart for mul_hi.
INLINE Long upper_product(Long a, ulong b) {
  const ulong low = 0xFFFFFFFFUL;
  const Long middle = (a >> 32) * (b & low) + ((a & low) * (b & low) >> 32);
  const Long rest = (a & low) * (b >> 32) + (middle & low);
  return (a >> 32) * (b >> 32) + (middle >> 32) + (rest >> 32);
}

// 1 where x - y borrows, and else 0.
INLINE Long borrow(Long x, Long y) { return ((~x & y) | (~(x ^ y) & (x - y))) >> 63; }

// The numerator has 128 bits here, as two halves. Only its size is rounded, a half at a time.
kernel void finish_wide(Tally tally, global const ulong* sums, global uint* tile,
                        global const uint* highs) {
  const int a = get_global_id(1);
  for (int b = get_global_id(0) * LANES; b < tally.pixels_b; b += get_global_size(0) * LANES) {
    const size_t at = (size_t)a * tally.pixels_b + b;
    const Long count = load_wide(tile + at, highs + at, tally.pixels_b - b);
    const Long sum_b = load_lanes(sums + tally.padded_a + b);
    const Long together = count * (ulong)tally.frames;
    const Long apart = sum_b * sums[a];
    const Long lower = together - apart;
    const Long upper = upper_product(count, tally.frames) - upper_product(sum_b, sums[a]) -
                       borrow(together, apart);
    const Long negative = 0UL - (upper >> 63);
    const Long size_lower = (lower ^ negative) - negative;
    const Long size_upper = (upper ^ negative) - negative - borrow(lower ^ negative, negative);
    const Real size = WIDE(convert_float)(size_upper) * 0x1p64f + WIDE(convert_float)(size_lower);
    const Word sign = WIDE(convert_uint)(negative) & 0x80000000U;
    store_some(WIDE(as_uint)(size * tally.scale) | sign, tile + at, tally.pixels_b - b);
  }
}
