// Folds the middle axis of a (rows, factor, inner) block into (rows, inner), by the macro FOLD.
// With `resume`, it carries on from what the output holds, so a long axis can come in chunks.

#include "improc/shares.cl"

// A NaN wins, as it does in a sum.
#define max_of(kept, value) ((value) > (kept) || (value) != (value) ? (value) : (kept))
#define min_of(kept, value) ((value) < (kept) || (value) != (value) ? (value) : (kept))

#if GPU
// `along` items share each run and take turns down it, so that few long runs still fill the device.
// They lie `gap` apart: side by side if the run is dense, and else with other runs between them.
kernel void fold_together(global const T* restrict in, global SUM* restrict out, long count,
                          long inner, long factor, int resume, int along, int gap) {
  local SUM shared[MOST_ITEMS];
  const int turn = ITEM / gap % along;
  const long i = (long)get_group_id(0) * (ITEMS / along) + ITEM / (gap * along) * gap + ITEM % gap;
  SUM kept = 0;
  if (i < count) {
    global const T* run = in + i / inner * factor * inner + i % inner;
    kept = run[turn * inner];
    for (long k = turn + along; k < factor; k += along) kept = FOLD(kept, (SUM)run[k * inner]);
  }
  FOLD_ITEMS(FOLD, kept, shared, turn, along, gap)
  if (i < count && turn == 0) out[i] = resume ? FOLD(out[i], kept) : kept;
}
#else
// When `inner` is long: a share of the output stays in the cache while the input streams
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
#endif

#ifdef HEIGHT
// Small blocks of HEIGHT x WIDTH pixels of CHANNELS each, in one sweep. With constant strides a CPU
// loads whole vectors and shuffles them.
kernel void fold_blocks(global const T* restrict in, global SUM* restrict out, long blocks) {
  const long pitch = blocks * WIDTH * CHANNELS;
  in += get_global_id(1) * HEIGHT * pitch;
  out += get_global_id(1) * blocks * CHANNELS;
  FOR_SHARE(block, blocks) {
#pragma unroll
    for (int channel = 0; channel < CHANNELS; ++channel) {
      SUM whole = 0;
#pragma unroll
      for (int x = 0; x < WIDTH; ++x) {
        global const T* column = in + (block * WIDTH + x) * CHANNELS + channel;
        SUM kept = column[0];
#pragma unroll
        for (int y = 1; y < HEIGHT; ++y) kept = FOLD(kept, (SUM)column[y * pitch]);
        whole = x == 0 ? kept : FOLD(whole, kept);
      }
      out[block * CHANNELS + channel] = whole;
    }
  }
}
#endif
