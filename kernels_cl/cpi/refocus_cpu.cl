// Refocusing on a CPU. Neighbouring slabs are the vector lanes, so every weight is a scalar and
// nothing is gathered.
//
// reduce_x transposes a bundle of SLABS slabs, a patch at a time, into memory that stays in the
// second-level cache while every plane's lines cross it. It leaves `sums` as
// [bundle][plane][x][slab]. spread_y turns those back into rows, and adds each to the few output
// rows that its rays reach.
#include "cpi/lines.cl"

#define VECTORS (SLABS / 16)

INLINE void load_patch(global const float* gamma, Box box, int first_slab, int xa, int xb,
                       global Real* patch) {
  const int slabs = box.rows_a * box.rows_b;
  const size_t row_pitch = (size_t)box.rows_b * box.columns_b;
  for (int v = 0; v < VECTORS; ++v) {
    global const float* from[16];
    for (int lane = 0; lane < 16; ++lane) {
      from[lane] = gamma + slab_at(box, min(first_slab + v * 16 + lane, slabs - 1));
    }
    for (int j = 0; j < PATCH; ++j) {
      for (int k = 0; k < PATCH; k += 16) {
        const int count = xa + j < box.columns_a ? box.columns_b - xb - k : 0;
        const size_t offset = (xa + j) * row_pitch + xb + k;
        global Real* to = patch + (j * PITCH + k) * VECTORS + v;
        if (count >= 16) {
          Word cells[16];
          UNROLLED for (int i = 0; i < 16; ++i) cells[i] = as_uint16(vload16(0, from[i] + offset));
          transpose_lanes(cells);
          UNROLLED for (int i = 0; i < 16; ++i) to[i * VECTORS] = as_float16(cells[i]);
          continue;
        }
        for (int i = 0; i < 16; ++i, to += VECTORS) {
          *to = 0;
          for (int lane = 0; lane < 16 && i < count; ++lane) {
            ((global float*)to)[lane] = from[lane][offset + i];
          }
        }
      }
    }
  }
}

INLINE void add_line(global const Real* patch, Plane plane, Crossing cross, long start,
                     global Real* sum) {
  const int2 steps = steps_within(plane, start, cross.samples, cross.steps);
  const long sample_pitch = cross.sample_pitch * VECTORS;
  const long step_pitch = cross.step_pitch * VECTORS;
  long position = start + steps.x * plane.per_step;
  patch += steps.x * step_pitch;
  Real before[VECTORS];
  Real after[VECTORS];
  UNROLLED for (int v = 0; v < VECTORS; ++v) before[v] = after[v] = 0;
  for (int step = steps.x; step < steps.y; ++step) {
    global const Real* cell = patch + (position >> 32) * sample_pitch;
    const float fraction = fraction_of(position);
    UNROLLED for (int v = 0; v < VECTORS; ++v) {
      before[v] += (1.0f - fraction) * cell[v];
      after[v] += fraction * cell[sample_pitch + v];
    }
    position += plane.per_step;
    patch += step_pitch;
  }
  UNROLLED for (int v = 0; v < VECTORS; ++v) sum[v] += before[v] + after[v];
}

// An item per bundle. `patches` arrives with its frames of zeros.
kernel void reduce_x(global const float* gamma, Box box, global const Plane* planes, Batch batch,
                     global Real* patches, global Real* sums) {
  const size_t bundle = get_global_id(0);
  global Real* patch = patches + (bundle * PATCH_CELLS + PATCH_CORNER) * VECTORS;
  sums += bundle * batch.planes * batch.width * VECTORS;
  for (int xa = 0; xa < box.columns_a; xa += PATCH) {
    for (int xb = 0; xb < box.columns_b; xb += PATCH) {
      load_patch(gamma, box, batch.first_slab + bundle * SLABS, xa, xb, patch);
      for (int z = 0; z < batch.planes; ++z) {
        const Plane plane = planes[batch.first_plane + z];
        const Crossing cross = crossing(plane, box, xa, xb);
        global Real* row = sums + (size_t)z * batch.width * VECTORS;
        for (int i = 0; i < batch.width * VECTORS && xa + xb == 0; ++i) row[i] = 0;
        for (int x = cross.pixels.x; x < cross.pixels.y; ++x) {
          add_line(patch, plane, cross, cross.start + x * plane.per_pixel, row + x * VECTORS);
        }
      }
    }
  }
}

// The output rows that one slab reaches.
typedef struct {
  int2 rows;
  float distance;  // of the first, in units of the tent's half-width
} Reach;

INLINE Reach reach(Plane plane, int ya, int yb, int height) {
  const long start = plane.origin_y + (plane.interpolates_a ? yb : ya) * plane.per_step -
                     (plane.interpolates_a ? ya : yb) * ONE;
  Reach found;
  found.rows = between(unfixed(-ONE - start), unfixed(ONE - start), plane.pixels_per_unit, height);
  found.distance = unfixed(start + found.rows.x * plane.per_pixel);
  return found;
}

// An item per plane, which it alone adds to. `stack` is [plane][height][columns_a].
kernel void spread_y(global const Word* sums, Box box, global const Plane* planes, Batch batch,
                     int height, global float* stack) {
  const int z = get_global_id(0);
  const Plane plane = planes[batch.first_plane + z];
  const float per_row = unfixed(plane.per_pixel);
  stack += (size_t)(batch.first_plane + z) * height * box.columns_a;
  int ya = batch.first_slab / box.rows_b;
  int yb = batch.first_slab % box.rows_b;
  for (int slab = 0; slab < batch.slabs; slab += 16) {
    const int lanes = min(16, batch.slabs - slab);
    Reach reaches[16];
    for (int lane = 0; lane < lanes; ++lane) {
      reaches[lane] = reach(plane, box.first_row_a + ya, box.first_row_b + yb, height);
      yb = yb + 1 < box.rows_b ? yb + 1 : 0;
      ya += yb == 0;
    }
    global const Word* from = sums +
                              ((size_t)(slab / SLABS) * batch.planes + z) * batch.width * VECTORS +
                              slab % SLABS / 16;
    for (int x = 0; x < batch.width; x += 16) {
      Word rows[16];
      UNROLLED for (int i = 0; i < 16; ++i) rows[i] = from[(x + i) * VECTORS];
      transpose_lanes(rows);
      const int count = box.columns_a - x;
      for (int lane = 0; lane < lanes; ++lane) {
        const Real row = as_float16(rows[lane]) * plane.weight;
        float distance = reaches[lane].distance;
        for (int y = reaches[lane].rows.x; y < reaches[lane].rows.y; ++y, distance += per_row) {
          global float* to = stack + (size_t)y * box.columns_a + x;
          const Real share = (1.0f - fabs(distance)) * row;
          if (count >= 16) {
            vstore16(vload16(0, to) + share, 0, to);
          } else {
            float rest[16];
            vstore16(share, 0, rest);
            for (int i = 0; i < count; ++i) to[i] += rest[i];
          }
        }
      }
    }
  }
}
