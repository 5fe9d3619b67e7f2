// What one work-item holds: sixteen lanes on a CPU, where it is a thread, and one on a GPU.

#define INLINE static inline __attribute__((always_inline))
#define UNROLLED _Pragma("unroll")

#if GPU
#define LANES 1
typedef uint Word;
typedef float Real;
#define WIDE(name) name
#define load_lanes(from) (*(from))
#define store_lanes(value, to) (*(to) = (value))
#else
#define LANES 16
typedef uint16 Word;
typedef float16 Real;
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
