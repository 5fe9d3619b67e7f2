// From coincidence counts to covariances, (N count - sum_a sum_b) / N^2, with an exact numerator.
//
// The tile is [pixel of A][pixel of B]. It holds uint counts between products, and the last product
// turns them into floats on their way out, so that a short job writes the tile just once. Counts
// that may pass 32 bits have their upper halves in `highs`, and finish_wide turns them.
//
// With WINDOWS the tile is as in windows.cl, and keeps its counts for finish.cl. Recording then
// needs no sums, so the table of the windows comes in their place.
#include "cpi/windows.cl"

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

// Where the lanes from pixel b on are for pixel a, or -1 if the tile does not need them.
INLINE long place_of(int a, int b, Tally tally, global const uint* sums) {
  if (b >= tally.pixels_b) return -1;
#if WINDOWS
  const Windows w = windows_in(sums);
  if (!touches(w, a, b)) return -1;
  return cell_at(w, a / w.columns, a % w.columns, b / w.pitch, b % w.pitch);
#else
  return (long)a * tally.pixels_b + b;
#endif
}

// These take a product's counts for pixel a and the lanes from pixel b on, which are `at` in the
// tile. `sums` is padded.
INLINE void record_narrow(Word count, long at, int a, int b, Tally tally, global const uint* sums,
                          global uint* tile) {
  global uint* to = tile + at;
  const int lanes = max(tally.pixels_b - b, WINDOWS ? LANES : 0);
  count <<= tally.shift;
  if (tally.adds) count += load_some(to, lanes);
  if (!WINDOWS && tally.finishes) {
    count = finished(count, sums[a], load_lanes(sums + tally.padded_a + b), tally);
  }
  if (lanes >= LANES && !tally.adds) {
    store_once(count, to);
  } else {
    store_some(count, to, lanes);
  }
}

INLINE Long load_wide(global const uint* low, global const uint* high, int lanes) {
  return WIDE(convert_ulong)(load_some(high, lanes)) << 32 |
         WIDE(convert_ulong)(load_some(low, lanes));
}

INLINE void record_wide(Long count, long at, int b, Tally tally, global uint* tile,
                        global uint* highs) {
  const int lanes = tally.pixels_b - b;
  count <<= tally.shift;
  if (tally.adds) count += load_wide(tile + at, highs + at, lanes);
  store_some(WIDE(convert_uint)(count), tile + at, lanes);
  store_some(WIDE(convert_uint)(count >> 32), highs + at, lanes);
}

INLINE void record_at(Word count, long at, int a, int b, Tally tally, global const uint* sums,
                      global uint* tile, global uint* highs) {
  if (highs) {
    record_wide(WIDE(convert_ulong)(count), at, b, tally, tile, highs);
  } else {
    record_narrow(count, at, a, b, tally, sums, tile);
  }
}

INLINE void record(Word count, int a, int b, Tally tally, global const uint* sums,
                   global uint* tile, global uint* highs) {
  const long at = place_of(a, b, tally, sums);
  if (at >= 0) record_at(count, at, a, b, tally, sums, tile, highs);
}

INLINE void record_long(Long count, int a, int b, Tally tally, global const uint* sums,
                        global uint* tile, global uint* highs) {
  const long at = place_of(a, b, tally, sums);
  if (at < 0) return;
  if (highs) {
    record_wide(count, at, b, tally, tile, highs);
  } else {
    record_narrow(WIDE(convert_uint)(count), at, a, b, tally, sums, tile);
  }
}

// Whether the tile needs any pair of the pixels from a and from b on.
INLINE bool is_needed(int a, int end_a, int b, int end_b, Tally tally, global const uint* sums) {
#if WINDOWS
  return any_touches(windows_in(sums), a, end_a, b, min(end_b, tally.pixels_b));
#else
  return true;
#endif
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

// is_needed for a group of 16 items a row, whose block has 8 pixels of A a row and 64 of B.
INLINE bool group_is_needed(local int* vote, int a, int end_a, int b, Tally tally,
                            global const uint* sums) {
#if WINDOWS
  if (get_local_id(0) + get_local_id(1) == 0) *vote = 0;
  barrier(CLK_LOCAL_MEM_FENCE);
  a += get_local_id(1) * 8 + get_local_id(0) / 4 * 2;
  b += get_local_id(0) % 4 * 16;
  if (is_needed(a, min(a + 2, end_a), b, b + 16, tally, sums)) atomic_or(vote, 1);
  barrier(CLK_LOCAL_MEM_FENCE);
  return *vote != 0;
#else
  return true;
#endif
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
INLINE Word finished_wide(Long count, ulong sum_a, Long sum_b, Tally tally) {
  const Long together = count * (ulong)tally.frames;
  const Long apart = sum_b * sum_a;
  const Long lower = together - apart;
  const Long upper =
      upper_product(count, tally.frames) - upper_product(sum_b, sum_a) - borrow(together, apart);
  const Long negative = 0UL - (upper >> 63);
  const Long size_lower = (lower ^ negative) - negative;
  const Long size_upper = (upper ^ negative) - negative - borrow(lower ^ negative, negative);
  const Real size = WIDE(convert_float)(size_upper) * 0x1p64f + WIDE(convert_float)(size_lower);
  return WIDE(as_uint)(size * tally.scale) | (WIDE(convert_uint)(negative) & 0x80000000U);
}

kernel void finish_wide(Tally tally, global const ulong* sums, global uint* tile,
                        global const uint* highs) {
  const int a = get_global_id(1);
  for (int b = get_global_id(0) * LANES; b < tally.pixels_b; b += get_global_size(0) * LANES) {
    const size_t at = (size_t)a * tally.pixels_b + b;
    const Long count = load_wide(tile + at, highs + at, tally.pixels_b - b);
    store_some(finished_wide(count, sums[a], load_lanes(sums + tally.padded_a + b), tally),
               tile + at, tally.pixels_b - b);
  }
}
