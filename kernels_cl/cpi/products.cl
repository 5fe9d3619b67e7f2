// Adds outer products to a box of Γ. The factors are [product][pixel], with B's padded to a
// multiple of 16. An item keeps ROWS rows of sums in registers, so that Γ is touched once however
// many products there are. On a CPU it goes on along those rows.
#include "cpi/lanes.cl"

#pragma OPENCL FP_CONTRACT OFF

#define ROWS 8

kernel void add_products(global const float* of_a, global const float* of_b, int products,
                         int pixels_a, int pixels_b, int adds, global float* gamma) {
  const int first = get_global_id(1) * ROWS;
  const int pitch = (pixels_b + 15) / 16 * 16;
  for (int b = get_global_id(0) * LANES; b < pixels_b; b += get_global_size(0) * LANES) {
    Real sums[ROWS];
    UNROLLED for (int row = 0; row < ROWS; ++row) sums[row] = 0;
    for (size_t i = 0; i < (size_t)products; ++i) {
      const Real factor = load_lanes(of_b + i * pitch + b);
      UNROLLED for (int row = 0; row < ROWS; ++row) {
        sums[row] += of_a[i * pixels_a + min(first + row, pixels_a - 1)] * factor;
      }
    }
    UNROLLED for (int row = 0; row < ROWS; ++row) {
      if (first + row >= pixels_a) continue;
      global uint* to = (global uint*)gamma + (size_t)(first + row) * pixels_b + b;
      if (adds) sums[row] += WIDE(as_float)(load_some(to, pixels_b - b));
      store_some(WIDE(as_uint)(sums[row]), to, pixels_b - b);
    }
  }
}
