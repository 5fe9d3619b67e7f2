// Batches of products of complex matrices, whose real and imaginary parts lie apart.
//
// The lanes run along a row of the result, so an element of the left matrix is one scalar for all
// of them, and that matrix may be transposed. A work-item keeps several rows' sums in registers. On
// a CPU it goes through all the rows, while its columns of the right matrix stay in the cache.
#include "cpi/lanes.cl"

#if GPU
#define LOAD(from) (*(from))
#define STORE(to, value) (*(to) = (value))
#else
#define LOAD(from) LOAD_VECTOR(float, 16, from)
#define STORE(to, value) STORE_VECTOR(float, 16, to, value)
#endif

#if GPU || defined(__AVX512F__)
#define ROWS 4
#else
#define ROWS 2
#endif

typedef struct {
  int first;
  int apart;  // from a real part to its imaginary part
  int batch;
  int row;
  int column;
} Steps;

kernel void multiply(global const float* left, Steps in_left, global const float* right,
                     Steps in_right, global float* result, Steps in_result, int rows, int inner,
                     int conjugates, int adds) {
  const int column = get_global_id(0) * LANES;
  const int batch = get_global_id(2);
  const float sign = conjugates ? -1.0f : 1.0f;
  left += in_left.first + batch * in_left.batch;
  right += in_right.first + batch * in_right.batch + column;
  result += in_result.first + batch * in_result.batch + column;
  for (int top = get_global_id(1) * ROWS; top < rows; top += get_global_size(1) * ROWS) {
    Real real[ROWS];
    Real imaginary[ROWS];
    global const float* factors[ROWS];
    UNROLLED for (int i = 0; i < ROWS; ++i) {
      real[i] = imaginary[i] = 0.0f;
      factors[i] = left + min(top + i, rows - 1) * in_left.row;
    }
    // With the left matrix conjugated, the product is the conjugate of left · conj(right).
    for (long k = 0; k < inner; ++k) {
      const Real x = LOAD(right + k * in_right.row);
      const Real y = sign * LOAD(right + k * in_right.row + in_right.apart);
      UNROLLED for (int i = 0; i < ROWS; ++i) {
        const float a = factors[i][k * in_left.column];
        const float b = factors[i][k * in_left.column + in_left.apart];
        real[i] += a * x;
        real[i] -= b * y;
        imaginary[i] += a * y;
        imaginary[i] += b * x;
      }
    }
    UNROLLED for (int i = 0; i < ROWS; ++i) {
      if (top + i >= rows) continue;
      global float* to = result + (top + i) * in_result.row;
      imaginary[i] *= sign;
      if (adds) {
        real[i] += LOAD(to);
        imaginary[i] += LOAD(to + in_result.apart);
      }
      STORE(to, real[i]);
      STORE(to + in_result.apart, imaginary[i]);
    }
  }
}
