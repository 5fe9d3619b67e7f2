// What one work-item holds: sixteen lanes on a CPU, where it is a thread, and one on a GPU.
#include "common/unaligned.cl"

#define UNROLLED _Pragma("unroll")

#if !GPU && NATIVE_CLANG
#define FETCH_EARLY(address) __builtin_prefetch(address)
#else
#define FETCH_EARLY(address)
#endif

#if GPU
#define LANES 1
typedef uint Word;
typedef ulong Long;
typedef float Real;
#define LANE_NUMBERS 0U
#define WIDE(name) name
#define load_lanes(from) (*(from))
#define store_lanes(value, to) (*(to) = (value))
#else
#include "common/vectorised.cl"
#define LANES 16
typedef uint16 Word;
typedef ulong16 Long;
typedef float16 Real;
#define LANE_NUMBERS (Word)(0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15)
#define WIDE(name) name##16
#define load_lanes(from) vload16(0, from)
#define store_lanes(value, to) vstore16(value, 0, to)

// Sixteen of the lanes of two vectors. Clang makes several instructions of shuffle2 or of swizzles.
#define EACH_LANE(f, n)                                                                     \
  f(0, n), f(1, n), f(2, n), f(3, n), f(4, n), f(5, n), f(6, n), f(7, n), f(8, n), f(9, n), \
      f(10, n), f(11, n), f(12, n), f(13, n), f(14, n), f(15, n)
#ifdef __clang__
#define PICK(a, b, f, n) __builtin_shufflevector(a, b, EACH_LANE(f, n))
#else
#define PICK(a, b, f, n) shuffle2(a, b, (Word)(EACH_LANE(f, n)))
#endif

// Exchanges the bit n of a value's row with that of its lane.
#define FOR_UPPER(lane, n) (lane & n ? 16 + lane - n : lane)
#define FOR_LOWER(lane, n) (lane & n ? 16 + lane : lane + n)
#define SWAP_INDEX_BIT(rows, n)                           \
  UNROLLED for (int i = 0; i < 16; ++i) {                 \
    if (i & n) continue;                                  \
    const Word upper = rows[i];                           \
    rows[i] = PICK(upper, rows[i + n], FOR_UPPER, n);     \
    rows[i + n] = PICK(upper, rows[i + n], FOR_LOWER, n); \
  }

// Transposes 16 x 16 values.
INLINE void transpose_lanes(Word* rows) {
  SWAP_INDEX_BIT(rows, 8)
  SWAP_INDEX_BIT(rows, 4)
  SWAP_INDEX_BIT(rows, 2)
  SWAP_INDEX_BIT(rows, 1)
}
#endif

// The same as load_lanes and store_lanes, where only `count` values may be touched.
INLINE Word load_some(global const uint* from, int count) {
  if (count >= LANES) return load_lanes(from);
  uint some[LANES] = {0};
  for (int i = 0; i < count; ++i) some[i] = from[i];
  return load_lanes(some);
}

INLINE void store_some(Word value, global uint* to, int count) {
  if (count >= LANES) {
    store_lanes(value, to);
    return;
  }
  uint some[LANES];
  store_lanes(value, some);
  for (int i = 0; i < count; ++i) to[i] = some[i];
}
