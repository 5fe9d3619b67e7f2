// Refocusing on a CPU. Neighbouring slabs are the vector lanes, so every weight is a scalar and
// nothing is gathered.
//
// reduce_x transposes a bundle of SLABS slabs into a strip of [sample][16 steps][slab]. All planes
// then sweep down the strip together, so the few rows under their lines stay in the first-level
// cache. Rows of zeros at both ends let every line take all 16 steps, without a branch. The result,
// `sums`, is [bundle][plane][x][slab]. spread_y turns it back into rows, and adds each to the few
// output rows that its rays reach.
#include "cpi/lines.cl"

#define VECTORS (SLABS / 16)
#define STEPS 16
#define STRIP_ROW (STEPS * VECTORS)
#define MARGIN (STEPS + 2)
// The samples that the sweep advances by.
#define STRIDE 4
// The output columns that spread_y takes at once.
#define SPAN 64

// Transposes up to 16 neighbouring cells of 16 slabs, to `pitch` vectors apart.
INLINE void load_cells(global const float* const* slabs, size_t offset, int count, global Real* to,
                       int pitch) {
  if (count >= 16) {
    Word cells[16];
    UNROLLED for (int i = 0; i < 16; ++i) cells[i] = as_uint16(vload16(0, slabs[i] + offset));
    transpose_lanes(cells);
    UNROLLED for (int i = 0; i < 16; ++i) to[i * pitch] = as_float16(cells[i]);
    return;
  }
  for (int i = 0; i < 16; ++i, to += pitch) {
    *to = 0;
    for (int lane = 0; lane < 16 && i < count; ++lane) {
      ((global float*)to)[lane] = slabs[lane][offset + i];
    }
  }
}

INLINE void load_strip(global const float* const* slabs, Box box, bool samples_a, int first_step,
                       global Real* strip) {
  const size_t row_pitch = (size_t)box.rows_b * box.columns_b;
  const int rows = samples_a ? box.columns_a : STEPS;
  const int columns = samples_a ? STEPS : box.columns_b;
  for (int j = 0; j < rows; ++j) {
    const int xa = samples_a ? j : first_step + j;
    for (int v = 0; v < VECTORS; ++v) {
      for (int k = 0; k < columns; k += 16) {
        const int xb = samples_a ? first_step : k;
        load_cells(slabs + v * 16, xa * row_pitch + xb, xa < box.columns_a ? box.columns_b - xb : 0,
                   strip + v + (samples_a ? j * STRIP_ROW : k * STRIP_ROW + j * VECTORS),
                   samples_a ? VECTORS : STRIP_ROW);
      }
    }
  }
}

INLINE void add_line(global const Real* strip, long position, long per_step, global Real* sum) {
  const Word fractions = (uint)position + LANE_NUMBERS * (uint)per_step;
  const Real far = convert_float16(as_int16(fractions >> 8)) * 0x1p-24f;
  float weights[2][STEPS];
  vstore16(1.0f - far, 0, weights[0]);
  vstore16(far, 0, weights[1]);
  Real sums[2][VECTORS];
  UNROLLED for (int v = 0; v < VECTORS; ++v) sums[0][v] = sums[1][v] = 0;
  UNROLLED for (int step = 0; step < STEPS; ++step, position += per_step) {
    global const Real* cell = strip + (position >> 32) * STRIP_ROW + step * VECTORS;
    UNROLLED for (int side = 0; side < 2; ++side) {
      const float weight = weights[side][step];
      UNROLLED for (int v = 0; v < VECTORS; ++v) sums[side][v] +=
          weight * cell[side * STRIP_ROW + v];
    }
  }
  UNROLLED for (int v = 0; v < VECTORS; ++v) sum[v] += sums[0][v] + sums[1][v];
}

// One plane's lines through a strip, from the top down.
typedef struct {
  long start;
  long spacing;
  long per_step;
  global Real* sum;
  int sum_step;
  int lines;
} Sweep;

INLINE Sweep start_sweep(Plane plane, int first_step, int samples, int pixels, global Real* row) {
  const long start = plane.origin_x + first_step * plane.per_step;
  const int2 range = pixels_within(plane, start, samples, STEPS, pixels);
  const bool forward = plane.per_pixel > 0;
  const int first = forward ? range.x : range.y - 1;
  const Sweep sweep = {
      start + first * plane.per_pixel, abs(plane.per_pixel),         plane.per_step,
      row + first * VECTORS,           forward ? VECTORS : -VECTORS, range.y - range.x};
  return sweep;
}

INLINE void sweep_strip(global const Real* strip, int samples, Sweep* sweeps, int count) {
  for (long middle = -STEPS / 2; middle < samples + MARGIN + STRIDE; middle += STRIDE) {
    for (int i = 0; i < count; ++i) {
      Sweep sweep = sweeps[i];
      const long end = middle * ONE - STEPS / 2 * sweep.per_step;
      for (; sweep.lines > 0 && sweep.start < end; --sweep.lines) {
        UNROLLED for (int v = 0; v < VECTORS; ++v)
            FETCH_EARLY(sweep.sum + STRIDE * sweep.sum_step + v);
        add_line(strip, sweep.start, sweep.per_step, sweep.sum);
        sweep.start += sweep.spacing;
        sweep.sum += sweep.sum_step;
      }
      sweeps[i] = sweep;
    }
  }
}

// An item per bundle. Each has a strip with MARGIN rows before and after the longer side.
kernel void reduce_x(global const float* gamma, Box box, global const Plane* planes, Batch batch,
                     global Real* strips, global Real* sums) {
  const size_t bundle = get_global_id(0);
  const int strip_rows = max(box.columns_a, box.columns_b) + 2 * MARGIN;
  global Real* strip = strips + (bundle * strip_rows + MARGIN) * STRIP_ROW;
  const size_t row = batch.width * VECTORS;
  sums += bundle * batch.planes * row;
  planes += batch.first_plane;
  global const float* slabs[SLABS];
  for (int s = 0; s < SLABS; ++s) {
    slabs[s] =
        gamma + slab_at(box, batch.first_slab + min((int)bundle * SLABS + s, batch.slabs - 1));
  }
  for (size_t i = 0; i < batch.planes * row; ++i) sums[i] = 0;

  for (int samples_a = 0; samples_a < 2; ++samples_a) {
    const int samples = samples_a ? box.columns_a : box.columns_b;
    for (int i = 0; i < MARGIN * STRIP_ROW; ++i) strip[-1 - i] = strip[samples * STRIP_ROW + i] = 0;
    for (int step = 0; step < (samples_a ? box.columns_b : box.columns_a); step += STEPS) {
      Sweep sweeps[MOST_PLANES];
      int count = 0;
      for (int z = 0; z < batch.planes; ++z) {
        if (planes[z].interpolates_a != samples_a) continue;
        sweeps[count++] = start_sweep(planes[z], step, samples, box.columns_a, sums + z * row);
      }
      if (count == 0) break;
      load_strip(slabs, box, samples_a, step, strip);
      sweep_strip(strip, samples, sweeps, count);
    }
  }
}

// Where a bundle's slabs go. Each adds to equally many output rows, so that no branch depends on
// it.
typedef struct {
  int rows;
  float per_row;
  int first[SLABS];
  float distance[SLABS];  // of the first row, in half-widths of the tent
} Targets;

INLINE void find_targets(Plane plane, Box box, int slab, int height, Targets* targets) {
  targets->rows = (int)lesser(2.0f * fabs(plane.pixels_per_unit) + 1.03f, height);
  targets->per_row = unfixed(plane.per_pixel);
  int ya = slab / box.rows_b;
  int yb = slab % box.rows_b;
  for (int s = 0; s < SLABS; ++s) {
    const int2 pair = by_role(plane, box.first_row_a + ya, box.first_row_b + yb);
    const long start = plane.origin_y + pair.y * plane.per_step - pair.x * ONE;
    const float top = -unfixed(start) * plane.pixels_per_unit - fabs(plane.pixels_per_unit);
    targets->first[s] = (int)greater(0.0f, lesser(top + 0.99f, height - targets->rows));
    targets->distance[s] = unfixed(start + targets->first[s] * plane.per_pixel);
    yb = yb + 1 < box.rows_b ? yb + 1 : 0;
    ya += yb == 0;
  }
}

// Adds `count` values of slab s's row to the output rows that the slab reaches.
INLINE void spread_row(const Real* row, int count, const Targets* targets, int s, float gain,
                       int pitch, global float* to) {
  to += (size_t)targets->first[s] * pitch;
  for (int y = 0; y < targets->rows; ++y, to += pitch) {
    const float distance = fabs(targets->distance[s] + y * targets->per_row);
    const float weight = greater(1.0f - distance, 0.0f) * gain;
    UNROLLED for (int v = 0; v < SPAN / 16; ++v) {
      if (v * 16 + 16 <= count) vstore16(vload16(v, to) + weight * row[v], v, to);
    }
    for (int x = count & ~15; x < count; ++x) to[x] += weight * ((const float*)row)[x];
  }
}

// An item per plane, which it alone adds to. `stack` is [plane][height][columns_a].
kernel void spread_y(global const Word* sums, Box box, global const Plane* planes, Batch batch,
                     int height, global float* stack) {
  const int z = get_global_id(0);
  const Plane plane = planes[batch.first_plane + z];
  stack += (size_t)(batch.first_plane + z) * height * box.columns_a;
  for (int first = 0; first < batch.slabs; first += SLABS) {
    global const Word* from =
        sums + ((size_t)(first / SLABS) * batch.planes + z) * batch.width * VECTORS;
    Targets targets;
    find_targets(plane, box, batch.first_slab + first, height, &targets);
    for (int x = 0; x < batch.width; x += SPAN) {
      Real rows[SLABS][SPAN / 16];
      for (int part = 0; part < min(SPAN, batch.width - x) / 16; ++part, from += 16 * VECTORS) {
        for (int v = 0; v < VECTORS; ++v) {
          Word cells[16];
          UNROLLED for (int i = 0; i < 16; ++i) cells[i] = from[i * VECTORS + v];
          transpose_lanes(cells);
          UNROLLED for (int i = 0; i < 16; ++i) rows[v * 16 + i][part] = as_float16(cells[i]);
        }
      }
      for (int s = 0; s < min(SLABS, batch.slabs - first); ++s) {
        spread_row(rows[s], min(SPAN, box.columns_a - x), &targets, s, plane.weight, box.columns_a,
                   stack + x);
      }
    }
  }
}
