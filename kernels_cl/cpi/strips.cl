// Sums along lines through a strip of 16 steps, at a cost that follows the rows that a line crosses
// and not the steps that it takes. Neighbouring slabs are the vector lanes, so every weight is a
// scalar and nothing is gathered.
//
// Interpolated across the rows, a step's values are a straight line with a kink at every row. So a
// line's sum is what it would be if the two rows around its middle went on straight, which takes
// their totals and one moment, plus the kinks of each row that it crosses, each times how far the
// line has gone beyond that row. That is a ramp along the steps, so it lies between two entries of
// the kinks' double running sum. Nothing is approximated, and over so few steps little cancels.
#include "cpi/lines.cl"

#define VECTORS (SLABS / 16)
#define STEPS 16
#define HALF (STEPS / 2)

// A strip is [row][cell][slab]. These are a row's cells. Entry i of a half's ramps is for a line
// that crosses the row i - 1/2 steps from its middle, so the last is zero.
#define LOWER_RAMPS 0
#define UPPER_RAMPS (HALF + 1)
#define TOTAL (2 * HALF + 2)
#define MOMENT (TOTAL + 1)
// An odd pitch spreads the rows over the cache's sets.
#define STRIP_ROW ((MOMENT + 1) * VECTORS + 1)
// Rows of zeros at both ends spare the lines all bounds checks.
#define MARGIN (STEPS + 2)

// Transposes up to 16 neighbouring cells of 16 slabs, to `pitch` vectors apart.
INLINE void load_cells(global const float* const* slabs, size_t offset, int count, global Real* to,
                       int pitch) {
  if (count >= 16) {
    Word cells[16];
    UNROLLED for (int i = 0; i < 16; ++i) cells[i] =
        as_uint16(LOAD_VECTOR(float, 16, slabs[i] + offset));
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

#if WINDOWS

// The samples, first and end, at which the steps from `first_step` on meet an aperture that has
// so much to spare.
INLINE int2 samples_of(Box box, global const uint* windows, uint spare, bool samples_a,
                       int first_step) {
  const Windows w = windows_in(windows);
  int2 found = (int2)(INT_MAX, 0);
  if (samples_a) {
    for (int xa = 0; xa < w.columns; ++xa) {
      if (run_need(w, xa, first_step) < spare) found = (int2)(min(found.x, xa), xa + 1);
    }
    return found;
  }
  for (int xa = first_step; xa < min(first_step + STEPS, w.columns); ++xa) {
    int first = 0;
    int end = w.width;
    while (first < end && w.needs[xa * w.width + first] >= spare) ++first;
    while (first < end && w.needs[xa * w.width + end - 1] >= spare) --end;
    if (first == end) continue;
    found = (int2)(min(found.x, w.lefts[xa] + first), max(found.y, w.lefts[xa] + end));
  }
  return found;
}

// Leaves each row's values in the row after it, where tabulate_row expects them. Whole runs of B
// are loaded, so up to 15 rows of the margins on either side get the zeros around the aperture.
INLINE void load_strip(global const float* const* slabs, Box box, global const uint* windows,
                       bool samples_a, int first_step, int2 samples, global Real* strip) {
  const Windows w = windows_in(windows);
  for (int i = -STRIP_ROW; i < STRIP_ROW; ++i) strip[i] = 0;
  strip += STRIP_ROW;
  const int2 rows = samples_a ? samples : (int2)(first_step, first_step + STEPS);
  const int2 columns = samples_a ? (int2)(first_step, first_step + 1) : samples;
  for (int xa = rows.x; xa < rows.y; ++xa) {
    for (int xb = columns.x & ~15; xb < columns.y; xb += 16) {
      const int dx = xa < w.columns ? xb - w.lefts[xa] : -1;
      const bool held = dx >= 0 && dx < w.width;
      const size_t offset = held ? xa * w.width + dx : 0;
      global Real* to =
          strip + (samples_a ? (xa - rows.x) * STRIP_ROW
                             : (xb - columns.x) * STRIP_ROW + (xa - rows.x) * VECTORS);
      for (int v = 0; v < VECTORS; ++v) {
        UNROLLED for (int i = 0; i < 16; ++i) FETCH_EARLY(slabs[v * 16 + i] + offset + 2 * w.width);
        load_cells(slabs + v * 16, offset, held ? 16 : 0, to + v, samples_a ? VECTORS : STRIP_ROW);
      }
    }
  }
}

#else

INLINE int2 samples_of(Box box, global const uint* windows, uint spare, bool samples_a,
                       int first_step) {
  return (int2)(0, samples_a ? box.columns_a : box.columns_b);
}

// Leaves each row's values in the row after it, where tabulate_row expects them.
INLINE void load_strip(global const float* const* slabs, Box box, global const uint* windows,
                       bool samples_a, int first_step, int2 samples, global Real* strip) {
  for (int i = -STRIP_ROW; i < STRIP_ROW; ++i) strip[i] = 0;
  strip += STRIP_ROW;
  const size_t row_pitch = (size_t)box.rows_b * box.columns_b;
  const int rows = samples_a ? box.columns_a : STEPS;
  const int columns = samples_a ? STEPS : box.columns_b;
  for (int j = 0; j < rows; ++j) {
    const int xa = samples_a ? j : first_step + j;
    for (int v = 0; v < VECTORS; ++v) {
      for (int k = 0; k < columns; k += 16) {
        const int xb = samples_a ? first_step : k;
        UNROLLED for (int i = 0; i < 16; ++i) {
          FETCH_EARLY(slabs[v * 16 + i] + (xa + 1) * row_pitch + xb);
        }
        load_cells(slabs + v * 16, xa * row_pitch + xb, xa < box.columns_a ? box.columns_b - xb : 0,
                   strip + v + (samples_a ? j * STRIP_ROW : k * STRIP_ROW + j * VECTORS),
                   samples_a ? VECTORS : STRIP_ROW);
      }
    }
  }
}

#endif

// A row's cells replace the values of the row before, which are not needed again.
INLINE void tabulate_row(global Real* row) {
  for (int v = 0; v < VECTORS; ++v, ++row) {
    Real kinks[STEPS];
    Real totals[2] = {0, 0};
    Real moments[2] = {0, 0};
    UNROLLED for (int step = 0; step < STEPS; ++step) {
      const Real value = row[STRIP_ROW + step * VECTORS];
      const Real rise = row[2 * STRIP_ROW + step * VECTORS] - value;
      kinks[step] = rise - (value - row[step * VECTORS]);
      totals[step % 2] += value;
      moments[step % 2] += (step - HALF + 0.5f) * rise;
    }
    row[TOTAL * VECTORS] = totals[0] + totals[1];
    row[MOMENT * VECTORS] = moments[0] + moments[1];
    UNROLLED for (int upper = 0; upper < 2; ++upper) {
      global Real* ramps = row + (upper ? UPPER_RAMPS : LOWER_RAMPS) * VECTORS;
      Real beyond = 0;
      Real ramp = ramps[HALF * VECTORS] = 0;
      UNROLLED for (int i = HALF - 1; i >= 0; --i) {
        beyond += kinks[upper ? HALF + i : HALF - 1 - i];
        ramps[i * VECTORS] = ramp += beyond;
      }
    }
  }
}

// Fills a row for each sample, and one on either side, for the steps from `first_step` on. The
// strip has `*used` rows that are not zeros, from row -1 on.
INLINE void make_strip(global const float* const* slabs, Box box, global const uint* windows,
                       bool samples_a, int first_step, int2 samples, int* used,
                       global Real* strip) {
  const int count = samples.y - samples.x;
  for (long i = (count + 1L) * STRIP_ROW; i < (*used - 1L) * STRIP_ROW; ++i) strip[i] = 0;
  *used = count + 2;
  load_strip(slabs, box, windows, samples_a, first_step, samples, strip);
  for (long row = -1; row <= count; ++row) tabulate_row(strip + row * STRIP_ROW);
}

// What the lines of one plane share.
typedef struct {
  long reach;  // from a line's middle to either end, across the rows
  float slope;
  float steps_per_row;
  int crossings;  // the most rows that one may cross
  int after;      // the ramps for the rows after its middle
  int before;
} Slope;

INLINE Slope slope_of(Plane plane) {
  const long reach = (abs(plane.per_step) * (STEPS - 1) + 1) / 2;
  const bool rises = plane.per_step > 0;
  const Slope slope = {reach,
                       unfixed(plane.per_step),
                       fabs(plane.steps_per_unit),
                       min(whole_part(2 * reach + ONE - 1), STEPS - 1),
                       rises ? UPPER_RAMPS : LOWER_RAMPS,
                       rises ? LOWER_RAMPS : UPPER_RAMPS};
  return slope;
}

// `middle` is the line's position half way through the strip. Its loads are what bounds the speed.
INLINE void add_line(global const Real* strip, long middle, Slope slope, global Real* sum) {
  const int own = whole_part(middle);
  const int first = whole_part(middle - slope.reach) + 1;
  const float fraction = (float)(int)((uint)middle >> 8) * 0x1p-24f;

  // A lane for each row that it crosses.
  const int16 rows = as_int16(LANE_NUMBERS) + (first - own);
  const Real distances = as_float16(as_int16(convert_float16(rows) - fraction) & INT_MAX);
  Real entries = distances * slope.steps_per_row + 0.5f;
  entries = entries < (Real)HALF ? entries : (Real)HALF;
  const int16 whole = convert_int16(entries);
  const int16 ramps = rows > 0 ? (int16)slope.after : (int16)slope.before;
  const int16 offsets = (ramps + whole) * (int)(VECTORS * sizeof(Real));
  const Real steepness = fabs(slope.slope);
  const Real weights = (entries - convert_float16(whole)) * steepness;

  global const Real* row = strip + (long)own * STRIP_ROW;
  Real sums[2][VECTORS];
  UNROLLED for (int v = 0; v < VECTORS; ++v) {
    sums[0][v] = sum[v] + (1.0f - fraction) * row[TOTAL * VECTORS + v];
    sums[1][v] = slope.slope * row[MOMENT * VECTORS + v];
    sums[1][v] += fraction * row[STRIP_ROW + TOTAL * VECTORS + v];
  }
  row = strip + (long)first * STRIP_ROW;
  for (long i = 0; i < slope.crossings; ++i, row += STRIP_ROW) {
    global const Real* ramp =
        (global const Real*)((global const char*)row + ((const int*)&offsets)[i]);
    const Real far = ((const float*)&weights)[i];
    UNROLLED for (int v = 0; v < VECTORS; ++v) {
      sums[0][v] += (steepness - far) * ramp[v];
      sums[1][v] += far * ramp[VECTORS + v];
    }
  }
  UNROLLED for (int v = 0; v < VECTORS; ++v) sum[v] = sums[0][v] + sums[1][v];
}
