// The lines through a slab of Γ along which an output pixel gathers.
//
// Along either image axis, output pixel i steps through the pixels of one sensor and interpolates
// between two pixels of the other: the one whose factor, p or q, is the larger. Positions are fixed
// point with 32 fraction bits, because a float's rounding at column 256 would show in the result.
#include "cpi/lanes.cl"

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
// with one row of each sensor.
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

INLINE size_t slab_at(Box box, int slab) {
  return ((size_t)(slab / box.rows_b) * box.columns_a * box.rows_b + slab % box.rows_b) *
         box.columns_b;
}

// Orders something of A and of B as (interpolated, stepped).
INLINE int2 by_role(Plane plane, int of_a, int of_b) {
  return plane.interpolates_a ? (int2)(of_a, of_b) : (int2)(of_b, of_a);
}

INLINE float unfixed(long position) { return (float)position * 0x1p-32f; }
INLINE int whole_part(long position) { return (int)(position >> 32); }
INLINE float fraction_of(long position) { return (float)(uint)position * 0x1p-32f; }
INLINE float lesser(float a, float b) { return a < b ? a : b; }
INLINE float greater(float a, float b) { return a > b ? a : b; }

// The n in [0, count) for which n / rate lies between low and high, as (first, end). Rounding can
// only add or lose samples whose weight is next to nothing.
INLINE int2 between(float low, float high, float rate, int count) {
  const float first = lesser(low * rate, high * rate) + 1.0f;
  const float end = greater(low * rate, high * rate) + 1.0f;
  return (int2)((int)greater(0.0f, lesser(first, count)), (int)greater(0.0f, lesser(end, count)));
}

// The steps at which a line from `start` is within reach of `samples` pixels.
INLINE int2 steps_within(Plane plane, long start, int samples, int steps) {
  return between(unfixed(-ONE - start), unfixed(samples * ONE - start), plane.steps_per_unit,
                 steps);
}

// A patch is PATCH x PATCH cells of a slab, in a frame of zeros two cells wide, so that a line
// needs no bounds checks. Its odd pitch spreads a column over all cache sets, or banks.
#define PITCH (PATCH + 3)
#define PATCH_CELLS ((PATCH + 5) * PITCH)
#define PATCH_CORNER (2 * PITCH + 2)

// How one plane's lines cross one patch.
typedef struct {
  long start;  // of the line of output pixel 0
  int samples;
  int steps;
  int sample_pitch;
  int step_pitch;
  int2 pixels;  // those whose lines touch it
} Crossing;

INLINE Crossing crossing(Plane plane, Box box, int xa, int xb) {
  const int2 corner = by_role(plane, xa, xb);
  const int2 size = by_role(plane, min(PATCH, box.columns_a - xa), min(PATCH, box.columns_b - xb));
  Crossing cross;
  cross.start = plane.origin_x + corner.y * plane.per_step - corner.x * ONE;
  cross.samples = size.x;
  cross.steps = size.y;
  cross.sample_pitch = by_role(plane, PITCH, 1).x;
  cross.step_pitch = by_role(plane, PITCH, 1).y;
  const long drift = (cross.steps - 1) * plane.per_step;
  cross.pixels = between(unfixed(-ONE - cross.start - max(drift, 0L)),
                         unfixed(cross.samples * ONE - cross.start - min(drift, 0L)),
                         plane.pixels_per_unit, box.columns_a);
  return cross;
}
