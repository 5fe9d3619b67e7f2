// Refocusing on a GPU. Γ is read in coalesced rows, and all gathering is from local memory.
//
// In reduce_x a group takes four slabs, as the lanes of a float4, and PLANES planes. An item keeps
// the sums of one output column in registers while the slabs pass through local memory, a strip at
// a time. It leaves `sums` as [slab][plane][x]. In spread_y each output pixel then gathers along
// its own line through the slabs.
#include "cpi/lines.cl"

INLINE float fraction_of(long position) { return (float)(uint)position * 0x1p-32f; }

// The steps at which a line from `start` is within reach of `samples` pixels.
INLINE int2 steps_within(Plane plane, long start, int samples, int steps) {
  return between(-ONE - start, samples * ONE - start, plane.steps_per_unit, steps);
}

// A strip is [sample][step], with one row of zeros before its SAMPLES and two after. A row spans
// the banks of local memory once, and neighbouring items take the steps in different orders, so no
// two of them meet in a bank, wherever their lines lie.
#define STEPS 8
#define STRIP_CELLS ((SAMPLES + 3) * STEPS)

// Within a strip, positions have as many fraction bits as a float.
#define FRACTION_BITS 23

// The sum along a line that enters a strip at `start`.
INLINE float4 add_line(float4 sum, local const float4* strip, long start, long per_step) {
  const uint first = (uint)((start + ONE) >> (32 - FRACTION_BITS));
  const uint slope = (uint)((per_step + (1 << (31 - FRACTION_BITS))) >> (32 - FRACTION_BITS));
  UNROLLED for (uint i = 0; i < STEPS; ++i) {
    const uint step = (get_local_id(0) + i) % STEPS;
    // Before the strip it wraps around, and so finds zeros too.
    const uint position = min(first + step * slope, (uint)(SAMPLES + 1) << FRACTION_BITS);
    local const float4* cell = strip + (position >> FRACTION_BITS) * STEPS + step;
    const float beyond = as_float(0x3F800000U | (position & ((1U << FRACTION_BITS) - 1))) - 1.0f;
    sum += cell[0] * (1.0f - beyond);
    sum += cell[STEPS] * beyond;
  }
  return sum;
}

// Where a slab has a cell, or -1.
INLINE long place_in_slab(Box box, global const uint* windows, int xa, int xb) {
  if (xa >= box.columns_a || xb >= box.columns_b) return -1;
  if (!WINDOWS) return (long)xa * box.rows_b * box.columns_b + xb;
  const Windows w = windows_in(windows);
  const int dx = xb - w.lefts[xa];
  return dx >= 0 && dx < w.width ? xa * w.width + dx : -1;
}

// `corner` is (sample, step).
INLINE void load_strip(local float4* strip, global const float* const* slabs, Box box,
                       global const uint* windows, bool interpolates_a, int2 corner) {
  _Pragma("unroll 4") for (int i = get_local_id(0); i < SAMPLES * STEPS; i += GROUP) {
    const int2 cell = corner + (int2)(i / STEPS, i % STEPS);
    const long at = place_in_slab(box, windows, interpolates_a ? cell.x : cell.y,
                                  interpolates_a ? cell.y : cell.x);
    strip[STEPS + i] =
        at < 0 ? (float4)0 : (float4)(slabs[0][at], slabs[1][at], slabs[2][at], slabs[3][at]);
  }
}

// The groups that share their slabs are neighbours, and find them in the cache.
kernel __attribute__((reqd_work_group_size(GROUP, 1, 1))) void reduce_x(
    global const float* gamma, Box box, global const uint* windows, global const Plane* planes,
    Batch batch, global float* sums) {
  local float4 strip[STRIP_CELLS];
  const int bundles = (batch.planes + PLANES - 1) / PLANES;
  const int first_plane = get_group_id(0) % bundles * PLANES;
  const int count = min(PLANES, batch.planes - first_plane);
  const int x = get_group_id(0) / bundles * GROUP + get_local_id(0);
  const int first_slab = get_group_id(1) * SLABS;
  planes += batch.first_plane + first_plane;
  global const float* slabs[SLABS];
  UNROLLED for (int s = 0; s < SLABS; ++s) {
    const int slab = batch.first_slab + min(first_slab + s, batch.slabs - 1);
    slabs[s] = gamma + slab_at(box, windows, slab);
  }
  for (int i = get_local_id(0); i < STRIP_CELLS; i += GROUP) strip[i] = 0;

  // A bit for each plane that interpolates A.
  uint of_a = 0;
  for (int z = 0; z < count; ++z) of_a |= (uint)planes[z].interpolates_a << z;
  float4 lines[PLANES];
  UNROLLED for (int z = 0; z < PLANES; ++z) lines[z] = 0;

  // First the strips for the planes that interpolate A, and then those for the others.
  const int strips_a = of_a ? (box.columns_b + STEPS - 1) / STEPS : 0;
  const uint of_b = ~of_a & (0xFFFFFFFFU >> (32 - count));
  const int strips_b = of_b ? (box.columns_a + STEPS - 1) / STEPS : 0;
  const int total_a = strips_a * ((box.columns_a + SAMPLES - 1) / SAMPLES);
  const int total = total_a + strips_b * ((box.columns_b + SAMPLES - 1) / SAMPLES);
  for (int number = 0; number < total; ++number) {
    const bool interpolates_a = number < total_a;
    const int own = interpolates_a ? number : number - total_a;
    const int strips = interpolates_a ? strips_a : strips_b;
    const int2 corner = (int2)(own / strips * SAMPLES, own % strips * STEPS);
    barrier(CLK_LOCAL_MEM_FENCE);
    load_strip(strip, slabs, box, windows, interpolates_a, corner);
    barrier(CLK_LOCAL_MEM_FENCE);
    const uint served = x >= box.columns_a ? 0 : interpolates_a ? of_a : of_b;
    UNROLLED for (int z = 0; z < PLANES; ++z) {
      if ((served >> z & 1) == 0) continue;
      const long per_step = planes[z].per_step;
      const long start =
          planes[z].origin_x + x * planes[z].per_pixel + corner.y * per_step - corner.x * ONE;
      if ((ulong)(start + STEPS * ONE) >= (SAMPLES + 2 * STEPS) * ONE) continue;
      lines[z] = add_line(lines[z], strip, start, per_step);
    }
  }

  const size_t pitch = (size_t)batch.planes * batch.width;
  sums += first_slab * pitch + first_plane * batch.width + x;
  UNROLLED for (int z = 0; z < PLANES; ++z) {
    if (z >= count || x >= box.columns_a) continue;
    global float* to = sums + z * batch.width;
    to[0] = lines[z].x;
    to[pitch] = lines[z].y;
    to[2 * pitch] = lines[z].z;
    to[3 * pitch] = lines[z].w;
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
