// The last step on a tile of windows: counts become covariances, outer products are added, one-bit
// saturation is undone, and what lies outside the aperture becomes 0. It touches the tile once.
//
// An item takes four columns of A, which share each vector of B's factors. Factors are stored as
// histories are, with a product in place of a word.
#include "cpi/covariance.cl"
#include "cpi/pack.cl"

#define COLUMNS 4

typedef struct {
  int products;
  int slots;  // the room for them
} Factors;

INLINE void add_factors(Real* sums, Factors factors, global const float* of_a,
                        global const float* of_b, const int* a, int b) {
  if (factors.products == 0) return;
  global const float* from[COLUMNS];
  UNROLLED for (int i = 0; i < COLUMNS; ++i) from[i] = of_a + history_at(a[i], 0, factors.slots);
  global const Real* lanes = (global const Real*)(of_b + history_at(b, 0, factors.slots));
  for (size_t k = 0; k < (size_t)factors.products; ++k) {
    const Real factor = lanes[k * (16 / LANES)];
    UNROLLED for (int i = 0; i < COLUMNS; ++i) sums[i] += from[i][k * 16] * factor;
  }
}

// 1 / dark - 1 / (dark + value), in a form that does not cancel. It is 0 for a pair that is never
// dark together.
INLINE Real linearised(Real value, Real dark, float per_sample) {
  const Real both = dark + value * per_sample;
  return both > 1e-5f * dark && dark > 0.0f ? value / (dark * both) : (Real)0.0f;
}

// Without `sums`, the tile holds no counts. `carried` is a tile of floats to add, which may be the
// tile itself. `darks` has the share of each pixel's samples that are dark, placed as in `sums`.
kernel void finish_windows(global const uint* table, Tally tally, global const uint* sums,
                           global uint* tile, global const uint* highs, global const uint* carried,
                           Factors drift, global const float* drift_a, global const float* drift_b,
                           Factors given, global const float* given_a, global const float* given_b,
                           global const float* darks, float per_sample) {
  const Windows w = windows_in(table);
  const int slab = get_global_id(2);
  const int ya = slab / w.height;
  const int row_b = (w.tops[ya] + slab % w.height) * w.pitch;
  const uint spare = w.spares[slab];
  const size_t start = (size_t)slab * w.slab_pitch;
  for (int first = get_global_id(1) * COLUMNS; first < w.columns;
       first += get_global_size(1) * COLUMNS) {
    const int count = min(COLUMNS, w.columns - first);
    int a[COLUMNS];
    UNROLLED for (int i = 0; i < COLUMNS; ++i) a[i] = ya * w.columns + first + min(i, count - 1);
    const int2 lefts = (int2)(w.lefts[first], w.lefts[first + count - 1]);
    for (int xb = min(lefts.x, lefts.y) + get_global_id(0) * LANES;
         xb < max(lefts.x, lefts.y) + w.width; xb += get_global_size(0) * LANES) {
      Real products[COLUMNS];
      bool any = false;
      UNROLLED for (int i = 0; i < COLUMNS; ++i) {
        products[i] = 0;
        any |= i < count && run_need(w, first + i, xb) < spare;
      }
      const int b = row_b + xb;
      if (any) add_factors(products, drift, drift_a, drift_b, a, b);
      if (any) add_factors(products, given, given_a, given_b, a, b);

      UNROLLED for (int i = 0; i < COLUMNS; ++i) {
        const int xa = first + min(i, count - 1);
        const int dx = xb - w.lefts[xa];
        if (i >= count || dx < 0 || dx >= w.width) continue;
        const size_t at = start + xa * w.width + dx;
        Word bits = 0;
        if (w.least_needs[(xa * w.width + dx) >> 4] < spare) {
          Real value = products[i];
          if (carried) value += WIDE(as_float)(load_lanes(carried + at));
          if (highs) {
            global const ulong* wide = (global const ulong*)sums;
            value +=
                WIDE(as_float)(finished_wide(load_wide(tile + at, highs + at, LANES), wide[a[i]],
                                             load_lanes(wide + tally.padded_a + b), tally));
          } else if (sums) {
            value +=
                WIDE(as_float)(finished(*(global const Word*)(tile + at), sums[a[i]],
                                        *(global const Word*)(sums + tally.padded_a + b), tally));
          }
          if (darks) {
            const Real dark = darks[a[i]] * load_lanes(darks + tally.padded_a + b);
            value = linearised(value, dark, per_sample);
          }
          bits = WIDE(as_uint)(value) & inside_lanes(w, slab, xa, dx);
        }
        *(global Word*)(tile + at) = bits;
      }
    }
  }
}
