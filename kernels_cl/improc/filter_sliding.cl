// The minimum, maximum or mean of a box on a CPU. See filter_patches.cl for the layout.
//
// Down the columns, the rows fall into blocks as tall as the window (van Herk; Gil and Werman). A
// window is the end of one block and the start of the next, so it costs three folds at any size.
// Along a row, runs of 4, 16, 64... pixels are built from each other, and a window is a few of
// them. Nothing is subtracted, so float sums do not drift and a NaN stays within its windows.

#include "improc/filter_folds.cl"
#include "improc/filter_patches.cl"

#define BLOCK 4     // vectors side by side
#define FEW_ROWS 5  // are cheaper to fold one by one
#define MOST_RUNS 32

#define FOR_EACH_VECTOR(x, patch) for (int x = 0; x < (patch)->padded; x += LANES)
#define AT(line) LOAD(WORK, (line) + x)

// The runs that make up a window, as offsets into the lines of runs.
typedef struct {
  int levels, count;
  int offsets[MOST_RUNS];
} Runs;

INLINE void plan_runs(Runs* runs, const Stencil* s, int pitch) {
  const int window = s->x.window;
  int length = 1;
  for (runs->levels = 0; window > 7 * length; length *= 4) ++runs->levels;
  runs->count = 0;
  for (int at = 0, level = runs->levels; at < window; at += length) {
    if (FOLD == FOLD_MEAN) {
      for (; at + length > window; length /= 4) --level;
    }
    // A minimum or maximum may count a pixel twice.
    runs->offsets[runs->count++] = level * pitch + min(at, window - length) * s->channels;
  }
}

INLINE void load_across_planes(global WORK* line, global WORK* spare, global const IN* in,
                               const Stencil* s, const Patch* patch, int y) {
  for (int dz = 0; dz < s->z.window; ++dz) {
    load_line(dz == 0 ? line : spare, in, s, patch, dz, y);
    if (dz > 0) FOR_EACH_VECTOR(x, patch) STORE(WORK, line + x, fold(AT(line), AT(spare)));
  }
}

// Both fold the window whose last row has just arrived in the line `slot` of the ring.

INLINE void fold_few_rows(global WORK* columns, global const WORK* ring, int slot, int window,
                          const Patch* patch, int pitch) {
  global const WORK* lines[FEW_ROWS];
#pragma unroll
  for (int row = 0; row < FEW_ROWS; ++row) {
    lines[row] = ring + (slot >= row ? slot - row : slot - row + window) * pitch;
  }
  FOR_EACH_VECTOR(x, patch) {
    Work folded = AT(lines[0]);
#pragma unroll
    for (int row = 1; row < FEW_ROWS; ++row) {
      if (row < window) folded = fold(folded, AT(lines[row]));
    }
    STORE(WORK, columns + x, folded);
  }
}

INLINE void fold_blocks(global WORK* columns, global WORK* ring, global WORK* start, int slot,
                        int window, const Patch* patch, long pitch) {
  global WORK* line = ring + slot * pitch;
  if (slot + 1 < window) {
    FOR_EACH_VECTOR(x, patch) {
      const Work so_far = slot == 0 ? AT(line) : fold(AT(start), AT(line));
      STORE(WORK, start + x, so_far);
      STORE(WORK, columns + x, fold(AT(line + pitch), so_far));
    }
    return;
  }
  FOR_EACH_VECTOR(x, patch) STORE(WORK, columns + x, fold(AT(start), AT(line)));
  // The block is whole: each line becomes the fold from itself to the block's end.
  for (line -= pitch; line > ring; line -= pitch) {
    FOR_EACH_VECTOR(x, patch) STORE(WORK, line + x, fold(AT(line), AT(line + pitch)));
  }
}

INLINE void build_runs(global WORK* line, int levels, int step, const Patch* patch, int pitch) {
  for (int level = 0, end = patch->padded; level < levels; ++level, step *= 4, line += pitch) {
    end -= 3 * step;
    for (int x = 0; x < end; x += LANES) {
      STORE(WORK, line + pitch + x,
            fold(fold(AT(line), AT(line + step)), fold(AT(line + 2 * step), AT(line + 3 * step))));
    }
  }
}

#if FOLD != FOLD_MEAN
INLINE Work load_some(global const OUT* from, int count) {
  if (count >= LANES) return load_work(from);
  OutLanes part = {(Out)0};
#pragma unroll 1
  for (int lane = 0; lane < count; ++lane) part.lanes[lane] = work_of(from[lane]);
  return part.vector;
}
#endif

INLINE void store_folds(global OUT* to, const Work* folded, const Stencil* s, int count,
                        bool streaming) {
#if FOLD == FOLD_MEAN && PACKS_PAIRS
  Real means[BLOCK];
  FOR_EACH_UP_TO(v, BLOCK, 1) means[v] = mean_of(folded[v], s);
  store_reals(to, means, BLOCK, count, streaming);
#else
  Out pixels[BLOCK];
  FOR_EACH_UP_TO(v, BLOCK, 1) pixels[v] = finish(folded[v], s);
  store_block(to, pixels, BLOCK, count, streaming);
#endif
}

INLINE void fold_runs(global OUT* to, global const WORK* lines, const Runs* runs, const Stencil* s,
                      int width, bool merge, bool streaming, global const IN* ahead) {
  for (int x = 0; x < width; x += BLOCK * LANES) {
    Work folded[BLOCK];
#pragma unroll
    for (int v = 0; v < BLOCK; ++v) {
      folded[v] = AT(lines + runs->offsets[0] + v * LANES);
      if (v * LANES * sizeof(IN) % 64 == 0) PREFETCH(ahead + x + v * LANES);
    }
#pragma unroll 1
    for (int run = 1; run < runs->count; ++run) {
      global const WORK* from = lines + runs->offsets[run];
#pragma unroll
      for (int v = 0; v < BLOCK; ++v) folded[v] = fold(folded[v], AT(from + v * LANES));
    }
#if FOLD != FOLD_MEAN
    if (merge) {
#pragma unroll
      for (int v = 0; v < BLOCK; ++v) {
        folded[v] = fold(folded[v], load_some(to + x + v * LANES, width - x - v * LANES));
      }
    }
#endif
    store_folds(to + x, folded, s, width - x, streaming);
  }
}

// With `merge`, the result is folded into what the output holds. The scratch holds the ring, the
// start of the current block, and a line for each level of runs.
kernel void sliding(global const IN* in, global OUT* out, Stencil s, Patches patches,
                    global WORK* scratch, int merge) {
  const int window = s.y.window;
  global WORK* ring = scratch + get_global_id(0) * patches.scratch;
  global WORK* start = ring + (long)window * patches.pitch;
  global WORK* columns = start + patches.pitch;
  Runs runs;
  plan_runs(&runs, &s, patches.pitch);
  FOR_EACH_PATCH(patch, s, patches) {
    // Blocks are counted from the top of the whole image, so that float sums ignore the tiling.
    int slot = (s.y.origin + patch.top) % window;
    for (int y = 1 - window; y < patch.rows; ++y, slot = slot + 1 == window ? 0 : slot + 1) {
      load_across_planes(ring + (long)slot * patches.pitch, columns, in, &s, &patch,
                         y + window - 1);
      if (window > FEW_ROWS) fold_blocks(columns, ring, start, slot, window, &patch, patches.pitch);
      if (y < 0) continue;
      // A constant count leaves no branch in the usual case's loop.
      if (window == 3) {
        fold_few_rows(columns, ring, slot, 3, &patch, patches.pitch);
      } else if (window <= FEW_ROWS) {
        fold_few_rows(columns, ring, slot, window, &patch, patches.pitch);
      }
      build_runs(columns, runs.levels, s.channels, &patch, patches.pitch);
      global OUT* to = output_row(out, &s, &patch, y);
      fold_runs(to, columns, &runs, &s, patch.width, merge, can_stream(&patches, to),
                row_ahead(in, &s, &patch, y + window));
    }
  }
  END_STREAMING();
}
