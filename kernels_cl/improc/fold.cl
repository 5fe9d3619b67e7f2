// Folds the middle axis of a (rows, factor, inner) block into (rows, inner), by the macro FOLD.
// With `resume`, it carries on from what the output holds, so a long axis can come in chunks.

#include "improc/shares.cl"

// A NaN wins, as it does in a sum.
#define sum_of(kept, value) ((kept) + (value))
#define max_of(kept, value) ((value) > (kept) || (value) != (value) ? (value) : (kept))
#define min_of(kept, value) ((value) < (kept) || (value) != (value) ? (value) : (kept))

// For CPUs, when `inner` is long: a share of the output stays in the cache while the input streams
// past it.
kernel void fold_rows(global const T* restrict in, global SUM* restrict out, long inner,
                      long factor, int resume) {
  in += get_global_id(1) * factor * inner;
  out += get_global_id(1) * inner;
  if (!resume) {
    FOR_SHARE(x, inner) { out[x] = in[x]; }
  }
  for (long k = !resume; k < factor; ++k) {
    FOR_SHARE(x, inner) { out[x] = FOLD(out[x], (SUM)in[k * inner + x]); }
  }
}

// Each result is made in a register.
kernel void fold_each(global const T* restrict in, global SUM* restrict out, long count, long inner,
                      long factor, int resume) {
  FOR_SHARE(i, count) {
    global const T* run = in + i / inner * factor * inner + i % inner;
    SUM kept = run[0];
    if (resume) kept = FOLD(out[i], kept);
    for (long k = 1; k < factor; ++k) kept = FOLD(kept, (SUM)run[k * inner]);
    out[i] = kept;
  }
}

#ifdef FACTOR
// For CPUs, when binning along a row: with constant strides they load whole vectors and shuffle.
kernel void fold_short(global const T* restrict in, global SUM* restrict out, long rows) {
  FOR_SHARE(row, rows) {
#pragma unroll
    for (int x = 0; x < INNER; ++x) {
      SUM kept = in[row * FACTOR * INNER + x];
#pragma unroll
      for (int k = 1; k < FACTOR; ++k) kept = FOLD(kept, (SUM)in[(row * FACTOR + k) * INNER + x]);
      out[row * INNER + x] = kept;
    }
  }
}
#endif
