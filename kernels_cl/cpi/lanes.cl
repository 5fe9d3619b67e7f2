// What one work-item holds: sixteen lanes on a CPU, where it is a thread, and one on a GPU.
#include "common/unaligned.cl"

#define INLINE static inline __attribute__((always_inline))
#define UNROLLED _Pragma("unroll")

#if !GPU && defined(__clang__) && (defined(__x86_64__) || defined(__aarch64__))
#define FETCH_EARLY(address) __builtin_prefetch(address)
#else
#define FETCH_EARLY(address)
#endif

#if GPU
#define LANES 1
#define UNROLLED_ON_GPU UNROLLED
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
#define UNROLLED_ON_GPU
typedef uint16 Word;
typedef ulong16 Long;
typedef float16 Real;
#define LANE_NUMBERS (Word)(0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15)
#define WIDE(name) name##16
#define load_lanes(from) vload16(0, from)
#define store_lanes(value, to) vstore16(value, 0, to)

// Transposes 16 x 16 values: four perfect shuffles bring every index bit to its place.
INLINE void transpose_lanes(Word* rows) {
  UNROLLED for (int round = 0; round < 4; ++round) {
    Word mixed[16];
    UNROLLED for (int i = 0; i < 8; ++i) {
      mixed[i] = (Word)(rows[2 * i].even, rows[2 * i + 1].even);
      mixed[i + 8] = (Word)(rows[2 * i].odd, rows[2 * i + 1].odd);
    }
    UNROLLED for (int i = 0; i < 16; ++i) rows[i] = mixed[i];
  }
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
