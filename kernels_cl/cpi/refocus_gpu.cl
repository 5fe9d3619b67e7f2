// Refocusing on a GPU. Γ is read once, in coalesced rows, and all gathering is from local memory.
//
// In reduce_x a group takes four slabs, as the lanes of a float4, through local memory a patch at a
// time, and its items share out the lines of every plane. It leaves `sums` as [slab][plane][x]. In
// spread_y each output pixel then gathers along its own line through the slabs.
#include "cpi/lines.cl"

INLINE float fraction_of(long position) { return (float)(uint)position * 0x1p-32f; }

// A patch is PATCH x PATCH cells of a slab, in a frame of zeros two cells wide, so that a line
// needs no bounds checks. Its odd pitch spreads a column over the banks.
#define PATCH 32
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
  cross.pixels = pixels_within(plane, cross.start, size.x, size.y, box.columns_a);
  return cross;
}

// The steps at which a line from `start` is within reach of `samples` pixels.
INLINE int2 steps_within(Plane plane, long start, int samples, int steps) {
  return between(-ONE - start, samples * ONE - start, plane.steps_per_unit, steps);
}

INLINE float4 sum_line(local const float4* patch, Plane plane, Crossing cross, long start) {
  const int2 steps = steps_within(plane, start, cross.samples, cross.steps);
  long position = start + steps.x * plane.per_step;
  float4 sum = 0;
  for (int step = steps.x; step < steps.y; ++step, position += plane.per_step) {
    const int cell = whole_part(position) * cross.sample_pitch + step * cross.step_pitch;
    sum += mix(patch[cell], patch[cell + cross.sample_pitch], fraction_of(position));
  }
  return sum;
}

// The columns of B, first and end, that a patch's columns of A have. Windows move one way, so the
// outer two tell.
INLINE int2 columns_held(Box box, global const uint* windows, int xa) {
  if (!WINDOWS) return (int2)(0, box.columns_b);
  const Windows w = windows_in(windows);
  const int2 lefts = (int2)(w.lefts[xa], w.lefts[min(xa + PATCH, w.columns) - 1]);
  return (int2)(min(lefts.x, lefts.y), min(max(lefts.x, lefts.y) + w.width, box.columns_b));
}

// Where a slab has a cell, or -1.
INLINE long place_in_slab(Box box, global const uint* windows, int xa, int xb) {
  if (xa >= box.columns_a || xb >= box.columns_b) return -1;
  if (!WINDOWS) return (long)xa * box.rows_b * box.columns_b + xb;
  const Windows w = windows_in(windows);
  const int dx = xb - w.lefts[xa];
  return dx >= 0 && dx < w.width ? xa * w.width + dx : -1;
}

kernel void reduce_x(global const float* gamma, Box box, global const uint* windows,
                     global const Plane* planes, Batch batch, global float* sums) {
  local float4 cells[PATCH_CELLS];
  local float4* patch = cells + PATCH_CORNER;
  const int item = get_local_id(0);
  const int items = get_local_size(0);
  const int first = get_group_id(0) * SLABS;
  const int lines = batch.planes * batch.width;
  sums += (size_t)first * lines;
  global const float* from[SLABS];
  UNROLLED for (int s = 0; s < SLABS; ++s) {
    from[s] = gamma + slab_at(box, windows, batch.first_slab + min(first + s, batch.slabs - 1));
  }
  for (int i = item; i < PATCH_CELLS; i += items) cells[i] = 0;

  for (int xa = 0; xa < box.columns_a; xa += PATCH) {
    const int2 held = columns_held(box, windows, xa);
    for (int xb = held.x; xb < held.y; xb += PATCH) {
      const bool adds = xa > 0 || xb > held.x;
      barrier(CLK_LOCAL_MEM_FENCE);
      for (int i = item; i < PATCH * PATCH; i += items) {
        const int j = i / PATCH;
        const int k = i % PATCH;
        const long at = place_in_slab(box, windows, xa + j, xb + k);
        float4 cell = 0;
        if (at >= 0) {
          cell = (float4)(from[0][at], from[1][at], from[2][at], from[3][at]);
        }
        patch[j * PITCH + k] = cell;
      }
      barrier(CLK_LOCAL_MEM_FENCE);

      for (int line = item; line < lines; line += items) {
        const Plane plane = planes[batch.first_plane + line / batch.width];
        const Crossing cross = crossing(plane, box, xa, xb);
        const int x = line % batch.width;
        const bool touches = x >= cross.pixels.x && x < cross.pixels.y;
        float4 sum = 0;
        if (touches) sum = sum_line(patch, plane, cross, cross.start + x * plane.per_pixel);
        if (!touches && adds) continue;
        global float* to = sums + line;
        if (adds) sum += (float4)(to[0], to[lines], to[2 * lines], to[3 * lines]);
        to[0] = sum.x;
        to[lines] = sum.y;
        to[2 * lines] = sum.z;
        to[3 * lines] = sum.w;
      }
    }
  }
}

// An item per output pixel. `stack` is [plane][height][columns_a].
kernel void spread_y(global const float* sums, Box box, global const uint* windows,
                     global const Plane* planes, Batch batch, int height, global float* stack) {
  const int x = get_global_id(0);
  const int y = get_global_id(1);
  const int z = get_global_id(2);
  if (x >= box.columns_a || y >= height) return;
  const Plane plane = planes[batch.first_plane + z];

  // The batch's slabs lie in these rows of A. Each pair below is (interpolated, stepped).
  const int top = batch.first_slab / box.rows_b;
  const int rows_a = (batch.first_slab + batch.slabs - 1) / box.rows_b + 1 - top;
  const int2 corner = by_role(plane, box.first_row_a + top, box.first_row_b);
  const int2 size = by_role(plane, rows_a, WINDOWS ? windows_in(windows).rows_b : box.rows_b);
  const long start =
      plane.origin_y + y * plane.per_pixel + corner.y * plane.per_step - corner.x * ONE;
  const int2 steps = steps_within(plane, start, size.x, size.y);

  float sum = 0;
  for (int step = steps.x; step < steps.y; ++step) {
    const long position = start + step * plane.per_step;
    UNROLLED for (int side = 0; side < 2; ++side) {
      const int sample = whole_part(position) + side;
      if (sample < 0 || sample >= size.x) continue;
      const int2 rows = by_role(plane, sample, step);  // of A and of B
      const int dy = rows.y - top_of(windows, top + rows.x);
      const int slab = (top + rows.x) * box.rows_b + dy - batch.first_slab;
      if (dy < 0 || dy >= box.rows_b || slab < 0 || slab >= batch.slabs) continue;
      const float weight = side ? fraction_of(position) : 1.0f - fraction_of(position);
      sum += weight * sums[((size_t)slab * batch.planes + z) * batch.width + x];
    }
  }
  stack[((size_t)(batch.first_plane + z) * height + y) * box.columns_a + x] += sum * plane.weight;
}
