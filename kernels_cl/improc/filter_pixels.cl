// The three types of a filter: it reads IN, computes in WORK, and writes OUT. kernel_setup.cpp sets
// them, and puts the Stencil of plugin/stencil_geometry.hpp before this text.
//
// With FLOAT_KEYS the pixels are floats, but all three types are the integer of that size: filters
// that only compare work on keys that sort as the floats do, with every NaN at NAN_KEY.

#include "common/vectors.cl"

typedef VECTOR(WORK) Work;
typedef VECTOR(OUT) Out;

#if FLOAT_KEYS
#define MAGNITUDE ((WORK)(~0UL >> (65 - 8 * sizeof(WORK))))
#define INFINITE ((WORK)(sizeof(WORK) == 4 ? 0x7F800000L : 0x7FF0000000000000L))
#define NAN_KEY ((WORK)(NAN_IS_LOWEST ? ~MAGNITUDE : MAGNITUDE))
#define FLIP(bits) ((bits) ^ ((bits) >> (WORK)(8 * sizeof(WORK) - 1) & MAGNITUDE))
#define KEY(T, bits) (((bits)&MAGNITUDE) > INFINITE ? (T)NAN_KEY : FLIP(bits))
#else
#define FLIP(value) (value)
#define KEY(T, value) (value)
#endif

INLINE WORK work_of(IN pixel) { return KEY(WORK, (WORK)pixel); }

INLINE Work load_work(global const IN* from) {
  const Work pixels = CONVERT(WORK, LOAD(IN, from));
  return KEY(Work, pixels);
}

// The element `column` of the input row at `row`, where either may be -1 for a zero.
INLINE WORK work_at(global const IN* in, long row, int column) {
  return row < 0 || column < 0 ? 0 : work_of(in[row + column]);
}

INLINE Work lesser(Work a, Work b) { return a < b ? a : b; }
INLINE Work greater(Work a, Work b) { return a > b ? a : b; }

// REAL is the float type that a result is finished in.
#ifdef REAL
typedef VECTOR(REAL) Real;

// For a value within OUT's range. Ties go to even.
INLINE Out round_within_range(Real value) {
#if !defined(OUT_LOWEST)
  return CONVERT(OUT, value);
#elif REAL_BYTES == 4
  // Adding 1.5 * 2^23 leaves the rounded integer in the low bits.
  return CONVERT(OUT, REINTERPRET(int, value + 12582912.0f));
#else
  return CONVERT(OUT, rint(value));
#endif
}

// Integers saturate, and take a NaN as 0.
INLINE Real clamp_to_out(Real value) {
#ifdef OUT_LOWEST
#if IN_IS_FLOAT
  value = value == value ? value : (Real)0;
#endif
  value = value > (REAL)OUT_LOWEST ? value : (Real)((REAL)OUT_LOWEST);
  value = value < (REAL)OUT_HIGHEST ? value : (Real)((REAL)OUT_HIGHEST);
#endif
  return value;
}

INLINE Out round_to_out(Real value) { return round_within_range(clamp_to_out(value)); }
#endif
