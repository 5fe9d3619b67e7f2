// The median of a small window, without branches, so that every lane takes a pixel of its own.
//
// With SIDE 3 or 5 it is a network of minima and maxima. Two outputs, one above the other, share
// all their rows but one, so those are sorted and merged once for both. Any other window (SIDE 0)
// finds its median bit by bit, by counting the keys below a trial value.

#include "improc/filter_patches.cl"

#define UNROLLED(i, count) _Pragma("unroll") for (int i = 0; i < (count); ++i)
#define LOWEST ((WORK)((WORK)-1 < 0 ? 1UL << (8 * sizeof(WORK) - 1) : 0))
#define HIGHEST ((WORK) ~(WORK)LOWEST)

INLINE void order(Work* v, int i, int j) {
  const Work low = lesser(v[i], v[j]);
  v[j] = greater(v[i], v[j]);
  v[i] = low;
}

#if SIDE == 3

INLINE void sort_row(Work* v) { order(v, 0, 1), order(v, 1, 2), order(v, 0, 1); }

INLINE Work middle_of(Work a, Work b, Work c) {
  return greater(lesser(a, b), lesser(greater(a, b), c));
}

// From SIDE + 1 sorted rows.
INLINE void two_medians(Work rows[4][3], Work* medians) {
  const Work low = greater(rows[1][0], rows[2][0]), high = lesser(rows[1][2], rows[2][2]);
  UNROLLED(i, 2) {
    const Work* own = rows[3 * i];
    medians[i] = middle_of(greater(low, own[0]), middle_of(rows[1][1], rows[2][1], own[1]),
                           lesser(high, own[2]));
  }
}

#elif SIDE == 5

INLINE void sort_row(Work* v) {
  order(v, 0, 3), order(v, 1, 4), order(v, 0, 2), order(v, 1, 3), order(v, 0, 1);
  order(v, 2, 4), order(v, 1, 2), order(v, 3, 4), order(v, 2, 3);
}

// Batcher's merge of two sorted fives, each `step` apart.
INLINE void merge_fives(const Work* a, const Work* b, int step, Work* v) {
  UNROLLED(i, 5) {
    v[i] = a[i * step];
    v[i + 5] = b[i * step];
    order(v, i, i + 5);
  }
  order(v, 4, 5), order(v, 2, 4), order(v, 5, 7), order(v, 3, 6);
  order(v, 1, 2), order(v, 3, 4), order(v, 5, 6), order(v, 7, 8);
}

INLINE void two_medians(Work rows[6][5], Work* medians) {
  Work upper[10], lower[10], evens[10], odds[10];
  merge_fives(rows[1], rows[2], 1, upper);
  merge_fives(rows[3], rows[4], 1, lower);
  merge_fives(upper, lower, 2, evens);
  merge_fives(upper + 1, lower + 1, 2, odds);
  // Of the twenty shared keys only the middle six can be a median; the compiler drops the rest.
  Work shared[6];
  UNROLLED(i, 3) {
    shared[2 * i] = lesser(odds[i + 3], evens[i + 4]);
    shared[2 * i + 1] = greater(odds[i + 3], evens[i + 4]);
  }
  UNROLLED(i, 2) {
    medians[i] = shared[5];
    UNROLLED(j, 5) medians[i] = lesser(medians[i], greater(shared[j], rows[5 * i][4 - j]));
  }
}

#elif LANES > 1

// The keys are padded to a multiple of four with the highest, which no trial exceeds.
INLINE Work select_median(Work* keys, int count) {
  UNROLLED(i, 3) keys[count + i] = (Work)HIGHEST;
  Work found = (Work)LOWEST;
#pragma unroll 1
  for (int bit = 8 * sizeof(WORK) - 1; bit >= 0; --bit) {
    const Work trial = found ^ (WORK)(1UL << bit);
    // Counts start from the lowest value, so that signed bytes can count to 255.
    Work below[4] = {(Work)LOWEST, (Work)0, (Work)0, (Work)0};
    for (int i = 0; i < count; i += 4) {
      UNROLLED(j, 4) below[j] = keys[i + j] < trial ? below[j] + (WORK)1 : below[j];
    }
    const Work all = below[0] + below[1] + below[2] + below[3];
    found = all <= (WORK)(LOWEST + count / 2) ? trial : found;
  }
  return found;
}

#endif

#if LANES == 1 && SIDE

// An item takes two rows of one column. Neighbouring items read neighbouring addresses.
kernel void median(global const IN* in, global OUT* out, Stencil s) {
  const int x = get_global_id(0), y = 2 * get_global_id(1), plane = get_global_id(2);
  if (x >= stencil_width(&s) || y >= s.y.output) return;
  WORK medians[2];
  int columns[SIDE];
  UNROLLED(dx, SIDE) columns[dx] = stencil_input_column(&s, x + dx * s.channels);
  WORK rows[SIDE + 1][SIDE];
  UNROLLED(dy, SIDE + 1) {
    const long row = stencil_input_row(&s, plane, 0, y + dy);
    UNROLLED(dx, SIDE) rows[dy][dx] = work_at(in, row, columns[dx]);
    sort_row(rows[dy]);
  }
  two_medians(rows, medians);
  for (int i = 0; i < min(2, s.y.output - y); ++i) {
    out[stencil_output_row(&s, plane, y + i) + x] = FLIP(medians[i]);
  }
}

#elif LANES == 1

// `keys` is the window's corner, in a block that is indexed by y, z, x.
INLINE WORK select_median(local const WORK* keys, const Stencil* s, int pitch) {
  const int lines = s->y.window * s->z.window;
  WORK found = LOWEST;
  for (int bit = 8 * sizeof(WORK) - 1; bit >= 0; --bit) {
    const WORK trial = found ^ (WORK)(1UL << bit);
    int below = 0;
    for (int line = 0; line < lines; ++line) {
      for (int dx = 0; dx < s->x.window; ++dx) below += keys[line * pitch + dx] < trial;
    }
    found = below <= lines * s->x.window / 2 ? trial : found;
  }
  return found;
}

// A group takes BLOCK_WIDTH by BLOCK_ROWS pixels of one channel, whose windows all lie in `keys`.
kernel void median(global const IN* in, global OUT* out, Stencil s, local WORK* keys) {
  const int item = get_local_id(0), items = get_local_size(0), block = get_group_id(0);
  const int left = block / s.channels * BLOCK_WIDTH, channel = block % s.channels;
  const int top = get_group_id(1) * BLOCK_ROWS, plane = get_group_id(2);
  const int pitch = BLOCK_WIDTH + s.x.window - 1, depth = s.z.window;
  for (int i = item; i < (BLOCK_ROWS + s.y.window - 1) * depth * pitch; i += items) {
    const long row = stencil_input_row(&s, plane, i / pitch % depth, top + i / pitch / depth);
    keys[i] = work_at(in, row, stencil_input_column(&s, (left + i % pitch) * s.channels + channel));
  }
  barrier(CLK_LOCAL_MEM_FENCE);
  for (int i = item; i < BLOCK_ROWS * BLOCK_WIDTH; i += items) {
    const int x = i % BLOCK_WIDTH, y = i / BLOCK_WIDTH;
    if (left + x >= s.x.output || top + y >= s.y.output) continue;
    const WORK found = select_median(keys + y * depth * pitch + x, &s, pitch);
    out[stencil_output_row(&s, plane, top + y) + (left + x) * s.channels + channel] = FLIP(found);
  }
}

#elif SIDE

// Vectors side by side. Two rows take turns, and must each stream whole cache lines.
#define ABREAST (NATIVE_CLANG && LANES * LANE_BYTES == 32 ? 2 : 1)

// The scratch is a ring of SIDE + 1 lines.
kernel void median(global const IN* in, global OUT* out, Stencil s, Patches patches,
                   global WORK* scratch) {
  global WORK* ring = scratch + get_global_id(0) * patches.scratch;
  FOR_EACH_PATCH(patch, s, patches) {
    for (int y = 0, loaded = 0; y < patch.rows; y += 2) {
      for (; loaded <= y + SIDE; ++loaded) {
        load_line(ring + loaded % (SIDE + 1) * patches.pitch, in, &s, &patch, 0, loaded);
      }
      global OUT* to[2] = {output_row(out, &s, &patch, y), output_row(out, &s, &patch, y + 1)};
      global const IN* ahead[2] = {row_ahead(in, &s, &patch, loaded),
                                   row_ahead(in, &s, &patch, loaded + 1)};
      for (int x = 0; x < patch.width; x += ABREAST * LANES) {
        Out pixels[2][ABREAST];
        UNROLLED(v, ABREAST) {
          Work rows[SIDE + 1][SIDE], medians[2];
          UNROLLED(dy, SIDE + 1) {
            global const WORK* line = ring + (y + dy) % (SIDE + 1) * patches.pitch + x + v * LANES;
            UNROLLED(dx, SIDE) rows[dy][dx] = LOAD(WORK, line + dx * s.channels);
            sort_row(rows[dy]);
          }
          two_medians(rows, medians);
          UNROLLED(i, 2) pixels[i][v] = FLIP(medians[i]);
        }
        UNROLLED(i, 2) {
          PREFETCH(ahead[i] + x);
          store_block(to[i] + x, pixels[i], ABREAST, y + i < patch.rows ? patch.width - x : 0,
                      can_stream(&patches, to[i]));
        }
      }
    }
  }
  END_STREAMING();
}

#else

// The scratch holds a line for each row of the window. Their order does not matter.
kernel void median(global const IN* in, global OUT* out, Stencil s, Patches patches,
                   global WORK* scratch) {
  global WORK* lines = scratch + get_global_id(0) * patches.scratch;
  FOR_EACH_PATCH(patch, s, patches) {
    for (int y = 0, loaded = 0; y < patch.rows; ++y) {
      for (; loaded < y + s.y.window; ++loaded) {
        for (int dz = 0; dz < s.z.window; ++dz) {
          const int line = dz * s.y.window + loaded % s.y.window;
          load_line(lines + line * patches.pitch, in, &s, &patch, dz, loaded);
        }
      }
      for (int x = 0; x < patch.width; x += LANES) {
        Work keys[MOST_KEYS + 3];
        int count = 0;
        for (int line = 0; line < s.z.window * s.y.window; ++line) {
          global const WORK* from = lines + line * patches.pitch + x;
          for (int dx = 0; dx < s.x.window; ++dx)
            keys[count++] = LOAD(WORK, from + dx * s.channels);
        }
        const Work found = select_median(keys, count);
        store_out(output_row(out, &s, &patch, y) + x, FLIP(found), patch.width - x, false);
      }
    }
  }
}

#endif
