// Vectors of neighbouring pixels, as wide as the processor's registers.
//
// OpenCL's own vectors end at 16 lanes, a quarter of an AVX-512 register of bytes. Where Clang
// compiles straight to a known processor, its wider types stand in for them. LANE_BYTES is the
// size of the element that should fill a register; 0 gives scalars, for GPUs.

#if defined(__clang__) && (defined(__SSE2__) || defined(__ARM_NEON)) && LANE_BYTES > 0
#define CLANG_VECTORS
#endif

#if LANE_BYTES == 0
#define LANES 1
#elif defined(CLANG_VECTORS) && defined(__AVX512BW__) && LANE_BYTES == 1
#define LANES 64
#elif defined(CLANG_VECTORS) && defined(__AVX512BW__) && LANE_BYTES == 2
#define LANES 32
#elif defined(CLANG_VECTORS) && defined(__AVX2__) && LANE_BYTES == 1
#define LANES 32
#else
#define LANES 16
#endif

#define PASTE_TOKENS(a, b) a##b
#define PASTE(a, b) PASTE_TOKENS(a, b)

// LOAD and STORE take any pointer to T in global memory.
#if defined(CLANG_VECTORS)
#define DECLARE_LANES(T)                                       \
  typedef T T##_lanes __attribute__((ext_vector_type(LANES))); \
  typedef T##_lanes T##_unaligned __attribute__((aligned(1), may_alias));
DECLARE_LANES(uchar)
DECLARE_LANES(char)
DECLARE_LANES(ushort)
DECLARE_LANES(short)
DECLARE_LANES(uint)
DECLARE_LANES(int)
DECLARE_LANES(float)
#define LANES_OF(T) PASTE(T, _lanes)
#define CONVERT(T, value) __builtin_convertvector(value, LANES_OF(T))
#define LOAD(T, from) (*(global const PASTE(T, _unaligned)*)(from))
#define STORE(T, to, value) (*(global PASTE(T, _unaligned)*)(to) = (value))
#elif LANES == 16
#define LANES_OF(T) PASTE(T, 16)
#define CONVERT(T, value) PASTE(convert_, LANES_OF(T))(value)
#define LOAD(T, from) vload16(0, from)
#define STORE(T, to, value) vstore16(value, 0, to)
#else
#define LANES_OF(T) T
#define CONVERT(T, value) ((T)(value))
#define LOAD(T, from) (*(from))
#define STORE(T, to, value) (*(to) = (value))
#endif

#define ALL(T, value) ((LANES_OF(T))((T)(value)))
// The built-in min and max do not take the wider types.
#define LESSER(a, b) ((a) < (b) ? (a) : (b))
#define GREATER(a, b) ((a) > (b) ? (a) : (b))

typedef LANES_OF(int) Ints;
typedef LANES_OF(float) Floats;

// 0, 1, 2, ...
static inline Ints lane_numbers(void) {
  union {
    Ints whole;
    int each[LANES];
  } numbers;
#pragma unroll
  for (int lane = 0; lane < LANES; ++lane) numbers.each[lane] = lane;
  return numbers.whole;
}
