// The lines through a slab of Γ along which an output pixel gathers.
//
// Along either image axis, output pixel i steps through the pixels of one sensor and interpolates
// between two pixels of the other: the one whose factor, p or q, is the larger. Positions are fixed
// point with 32 fraction bits, because a float's rounding at column 256 would show in the result.
#include "cpi/windows.cl"

#define ONE 0x100000000L

// Output pixel i, at step s, samples the interpolated sensor at origin + i per_pixel + s per_step.
typedef struct {
  long origin_x;
  long origin_y;
  long per_pixel;
  long per_step;
  float pixels_per_unit;  // 1 / per_pixel
  float steps_per_unit;   // 1 / per_step, or large
  float weight;           // 1 / h^2
  int interpolates_a;
} Plane;

// A box of Γ, [rows_a][columns_a][rows_b][columns_b]. Slab number (ya rows_b + yb) is its part
// with one row of each sensor. With WINDOWS it is as in windows.cl, and `rows_b` is their height.
typedef struct {
  int first_row_a;
  int first_row_b;
  int rows_a;
  int rows_b;
  int columns_a;
  int columns_b;
} Box;

// The part of a box that one launch takes. Its rows of sums are `width` long, a multiple of 16.
typedef struct {
  int first_slab;
  int slabs;
  int first_plane;
  int planes;
  int width;
} Batch;

// The first row of B's band that a row of A's has.
INLINE int top_of(global const uint* windows, int ya) {
  return WINDOWS ? windows_in(windows).tops[ya] : 0;
}

INLINE size_t slab_at(Box box, global const uint* windows, int slab) {
  if (WINDOWS) return (size_t)slab * windows_in(windows).slab_pitch;
  return ((size_t)(slab / box.rows_b) * box.columns_a * box.rows_b + slab % box.rows_b) *
         box.columns_b;
}

// Orders something of A and of B as (interpolated, stepped).
INLINE int2 by_role(Plane plane, int of_a, int of_b) {
  return plane.interpolates_a ? (int2)(of_a, of_b) : (int2)(of_b, of_a);
}

INLINE int whole_part(long position) { return (int)(position >> 32); }
INLINE float unfixed(long position) { return (float)position * 0x1p-32f; }
INLINE float lesser(float a, float b) { return a < b ? a : b; }
INLINE float greater(float a, float b) { return a > b ? a : b; }

// The n in [0, count) for which n / rate lies between two positions, as (first, end). Rounding may
// add one at either end, but loses none.
INLINE int2 between(long low, long high, float rate, int count) {
  const float first = lesser(unfixed(low) * rate, unfixed(high) * rate) + 0.99f;
  const float end = greater(unfixed(low) * rate, unfixed(high) * rate) + 1.01f;
  return (int2)((int)greater(0.0f, lesser(first, count)), (int)greater(0.0f, lesser(end, count)));
}

// Exactly those output pixels whose lines touch a patch of that size, if the line of pixel 0
// enters it at `start`.
INLINE int2 pixels_within(Plane plane, long start, int samples, int steps, int pixels) {
  const long drift = (steps - 1) * plane.per_step;
  const long low = -ONE - start - max(drift, 0L);
  const long high = samples * ONE - start - min(drift, 0L);
  const int2 range = between(low, high, plane.pixels_per_unit, pixels);
  const long first = range.x * plane.per_pixel;
  const long last = (range.y - 1) * plane.per_pixel;
  return range + (int2)(first <= low || first >= high, -(last <= low || last >= high));
}
