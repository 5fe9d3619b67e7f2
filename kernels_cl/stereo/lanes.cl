// Vectors of neighbouring pixels: 16 to 64 lanes on a CPU, and scalars on a GPU.

// Four-byte elements take two registers where one would hold fewer than 16.
#if LANE_BYTES == 4 && !defined(__AVX512BW__)
#undef LANE_BYTES
#define LANE_BYTES 2
#endif
#include "common/vectors.cl"

#define ALL(T, value) ((VECTOR(T))((T)(value)))
// The built-in min and max do not take the wider types.
#define LESSER(a, b) ((a) < (b) ? (a) : (b))
#define GREATER(a, b) ((a) > (b) ? (a) : (b))

typedef VECTOR(int) Ints;
typedef VECTOR(float) Floats;
