// Refocusing on a CPU. An item takes one bundle of SLABS slabs after another, and shares no memory
// that it writes with another item.
//
// It cuts a bundle into strips. All planes sweep down a strip together, so the few rows under their
// lines stay in the first-level cache. The result, `sums`, is [plane][x][slab]. That is turned back
// into rows, and each is added to the few output rows that its rays reach.
#include "cpi/strips.cl"

// The rows that the sweep advances by.
#define STRIDE 4
// The output columns that are spread at once.
#define SPAN 64

// One plane's lines through a strip, from the top down.
typedef struct {
  long middle;
  long spacing;
  global Real* sum;
  int sum_step;
  int lines;
} Sweep;

INLINE Sweep start_sweep(Plane plane, int first_step, int2 samples, int pixels, global Real* row) {
  const long start = plane.origin_x + first_step * plane.per_step - samples.x * ONE;
  const int2 range = pixels_within(plane, start, samples.y - samples.x, STEPS, pixels);
  const bool forward = plane.per_pixel > 0;
  const int first = forward ? range.x : range.y - 1;
  const Sweep sweep = {start + first * plane.per_pixel + (STEPS - 1) * plane.per_step / 2,
                       abs(plane.per_pixel), row + first * VECTORS, forward ? VECTORS : -VECTORS,
                       range.y - range.x};
  return sweep;
}

INLINE void sweep_strip(global const Real* strip, int samples, const Slope* slopes, Sweep* sweeps,
                        int count) {
  for (int end = STRIDE - HALF; end < samples + HALF + STRIDE; end += STRIDE) {
    for (int i = 0; i < count; ++i) {
      Sweep sweep = sweeps[i];
      const Slope slope = slopes[i];
      for (; sweep.lines > 0 && sweep.middle < end * ONE; --sweep.lines) {
        add_line(strip, sweep.middle, slope, sweep.sum);
        sweep.middle += sweep.spacing;
        sweep.sum += sweep.sum_step;
      }
      sweeps[i] = sweep;
    }
  }
}

// The slabs that an item has in hand. A short bundle repeats its last.
typedef struct {
  int count;
  uint spare;  // the most of any slab: see windows.cl
  global const float* slabs[SLABS];
  int rows[2][SLABS];  // of B and of A
} Bundle;

// With WINDOWS, slabs of the same dy follow each other, since the aperture is equally wide in them.
INLINE void take_bundle(global const float* gamma, Box box, global const uint* windows, int first,
                        int count, Bundle* bundle) {
  bundle->count = count;
  bundle->spare = 0;
  for (int s = 0; s < SLABS; ++s) {
    const int number = first + min(s, count - 1);
    const int ya = WINDOWS ? number % box.rows_a : number / box.rows_b;
    const int dy = WINDOWS ? number / box.rows_a : number % box.rows_b;
    const int slab = ya * box.rows_b + dy;
    bundle->slabs[s] = gamma + slab_at(box, windows, slab);
    bundle->rows[0][s] = box.first_row_b + top_of(windows, ya) + dy;
    bundle->rows[1][s] = box.first_row_a + ya;
    if (WINDOWS) bundle->spare = max(bundle->spare, windows_in(windows).spares[slab]);
  }
}

// Where a bundle's slabs go. Each adds to equally many output rows, so that no branch depends on
// it.
typedef struct {
  int rows;
  int first[SLABS];
  float distance[SLABS];  // of the first row, in half-widths of the tent
} Targets;

// Returns whether any of them reaches the image.
INLINE bool find_targets(Plane plane, const Bundle* bundle, int height, Targets* targets) {
  const float reach = fabs(plane.pixels_per_unit);
  targets->rows = (int)lesser(2.0f * reach + 1.03f, height);
  int reaches = 0;
  for (int s = 0; s < SLABS; ++s) {
    const long start = plane.origin_y + bundle->rows[!plane.interpolates_a][s] * plane.per_step -
                       bundle->rows[plane.interpolates_a][s] * ONE;
    const float top = -unfixed(start) * plane.pixels_per_unit - reach;
    targets->first[s] = (int)greater(0.0f, lesser(top + 0.99f, height - targets->rows));
    targets->distance[s] = unfixed(start + targets->first[s] * plane.per_pixel);
    reaches |= (top < height) & (top + 2.0f * reach > -1.0f);
  }
  return reaches;
}

INLINE void add_to(global float* to, Real values) {
  STORE_VECTOR(float, 16, to, LOAD_VECTOR(float, 16, to) + values);
}

// Adds `count` values of each slab's row to the output rows that the slab reaches.
INLINE void spread_rows(const Real (*rows)[SPAN / 16], int slabs, int count, Plane plane,
                        const Targets* targets, int pitch, global float* image) {
  const float per_row = unfixed(plane.per_pixel);
  for (int y = 0; y < targets->rows; ++y, image += pitch) {
    float weights[SLABS];
    for (int s = 0; s < SLABS; ++s) {
      weights[s] = greater(1.0f - fabs(targets->distance[s] + y * per_row), 0.0f) * plane.weight;
    }
    for (int s = 0; s < slabs; ++s) {
      global float* to = image + (size_t)targets->first[s] * pitch;
      const float weight = weights[s];
      UNROLLED for (int v = 0; v < SPAN / 16; ++v) {
        if (v * 16 + 16 <= count) add_to(to + v * 16, weight * rows[s][v]);
      }
      for (int x = count & ~15; x < count; ++x) to[x] += weight * ((const float*)rows[s])[x];
    }
  }
}

// Adds a plane's sums to its image, and clears them.
INLINE void spread_y(global Word* sums, Plane plane, const Bundle* bundle, int height, int width,
                     global float* image) {
  Targets targets;
  find_targets(plane, bundle, height, &targets);
  for (int x = 0; x < width; x += SPAN) {
    const int count = min(SPAN, width - x);
    Real rows[SLABS][SPAN / 16];
    for (int part = 0; part * 16 < count; ++part, sums += 16 * VECTORS) {
      for (int v = 0; v < VECTORS; ++v) {
        Word cells[16];
        UNROLLED for (int i = 0; i < 16; ++i) cells[i] = sums[i * VECTORS + v];
        UNROLLED for (int i = 0; i < 16; ++i) sums[i * VECTORS + v] = 0;
        transpose_lanes(cells);
        UNROLLED for (int i = 0; i < 16; ++i) rows[v * 16 + i][part] = as_float16(cells[i]);
      }
    }
    // Twice, so that the usual case is compiled without its tests.
    if (count == SPAN) spread_rows(rows, bundle->count, SPAN, plane, &targets, width, image + x);
    if (count < SPAN) spread_rows(rows, bundle->count, count, plane, &targets, width, image + x);
  }
}

// Adds a bundle to those planes that interpolate the same sensor.
INLINE void refocus_bundle(const Bundle* bundle, Box box, global const uint* windows,
                           global const Plane* planes, Batch batch, bool samples_a, int height,
                           global Real* strip, global Real* sums, global float* stack) {
  int taken[MOST_PLANES];
  Slope slopes[MOST_PLANES];
  int count = 0;
  for (int z = 0; z < batch.planes; ++z) {
    Targets targets;
    if (planes[z].interpolates_a != samples_a) continue;
    if (!find_targets(planes[z], bundle, height, &targets)) continue;
    slopes[count] = slope_of(planes[z]);
    taken[count++] = z;
  }
  if (count == 0) return;

  const size_t row = batch.width * VECTORS;
  int used = max(box.columns_a, box.columns_b) + 2;
  for (int step = 0; step < (samples_a ? box.columns_b : box.columns_a); step += STEPS) {
    const int2 samples = samples_of(box, windows, bundle->spare, samples_a, step);
    if (samples.x >= samples.y) continue;
    Sweep sweeps[MOST_PLANES];
    for (int i = 0; i < count; ++i) {
      sweeps[i] = start_sweep(planes[taken[i]], step, samples, box.columns_a, sums + i * row);
    }
    make_strip(bundle->slabs, box, windows, samples_a, step, samples, &used, strip);
    sweep_strip(strip, samples.y - samples.x, slopes, sweeps, count);
  }
  for (int i = 0; i < count; ++i) {
    spread_y((global Word*)sums + i * row, planes[taken[i]], bundle, height, box.columns_a,
             stack + (size_t)taken[i] * height * box.columns_a);
  }
}

// `stack` is [plane][height][columns_a]. The first item adds to it, and each other one to its own
// copy of the batch's planes. `scratch` has a strip and sums for each item. Both start as zeros.
kernel void refocus(global const float* gamma, Box box, global const uint* windows,
                    global const Plane* planes, Batch batch, int height, global Real* scratch,
                    global float* stack, global float* copies) {
  const long item = get_global_id(0);
  const size_t image = (size_t)height * box.columns_a;
  stack =
      item == 0 ? stack + batch.first_plane * image : copies + (item - 1) * batch.planes * image;
  const long strip_size = (max(box.columns_a, box.columns_b) + 2L * MARGIN + 1) * STRIP_ROW;
  scratch += item * (strip_size + (long)batch.planes * batch.width * VECTORS);
  global Real* strip = scratch + MARGIN * STRIP_ROW;
  global Real* sums = scratch + strip_size;

  const long bundles = (batch.slabs + SLABS - 1) / SLABS;
  const long items = get_global_size(0);
  for (int i = item * bundles / items; i < (item + 1) * bundles / items; ++i) {
    Bundle bundle;
    take_bundle(gamma, box, windows, batch.first_slab + i * SLABS,
                min(SLABS, batch.slabs - i * SLABS), &bundle);
    for (int samples_a = 0; samples_a < 2; ++samples_a) {
      refocus_bundle(&bundle, box, windows, planes + batch.first_plane, batch, samples_a, height,
                     strip, sums, stack);
    }
  }
}

// Adds the copies to the stack. An item takes a plane.
kernel void gather_copies(global const float* copies, int count, Batch batch, long image,
                          global float* stack) {
  stack += (batch.first_plane + get_global_id(0)) * image;
  copies += get_global_id(0) * image;
  for (int copy = 0; copy < count; ++copy, copies += batch.planes * image) {
    long i = 0;
    for (; i + 16 <= image; i += 16) add_to(stack + i, LOAD_VECTOR(float, 16, copies + i));
    for (; i < image; ++i) stack[i] += copies[i];
  }
}
