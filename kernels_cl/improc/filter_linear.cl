// Weighted sums on a CPU: separable kernels, and dense ones. See filter_patches.cl for the layout.
//
// The lines form a ring. Sums down the columns are taken for ROWS output rows at once, with the
// lines rolling through registers, so that each load feeds ROWS multiply-adds. The numbers of taps
// are arguments: a new sigma needs no new build.

#include "improc/filter_patches.cl"

#if NATIVE_CLANG && defined(__AVX512F__)
#define AVX512 1
#else
#define AVX512 0
#endif

#define ROWS 4
#define ABREAST (AVX512 ? 4 : 2)  // vectors side by side down the columns, as the registers allow
#define BLOCK 8                   // vectors side by side, along a row

#define FOR_EACH_IN_BLOCK(v) _Pragma("unroll") for (int v = 0; v < BLOCK; ++v)
#define FOR_EACH_SUM(row, v)                             \
  _Pragma("unroll") for (int row = 0; row < ROWS; ++row) \
      _Pragma("unroll") for (int v = 0; v < ABREAST; ++v)

typedef struct {
  long at;  // the offset of a line
  long size;
  int pitch;
} Ring;

INLINE long take_line(Ring* ring) {
  const long line = ring->at;
  ring->at = line + ring->pitch == ring->size ? 0 : line + ring->pitch;
  return line;
}

// Adds one column of weights, whose first tap is on the ring's current line.
INLINE void add_column(Work sums[ROWS][ABREAST], global const WORK* lines, Ring ring,
                       global const WORK* weights, int taps) {
  Work held[ROWS][ABREAST];
#pragma unroll
  for (int row = 1; row < ROWS; ++row) {
    global const WORK* line = lines + take_line(&ring);
#pragma unroll
    for (int v = 0; v < ABREAST; ++v) held[row][v] = LOAD(WORK, line + v * LANES);
  }
#pragma unroll 1
  for (int tap = 0; tap < taps; ++tap) {
    global const WORK* line = lines + take_line(&ring);
    FOR_EACH_SUM(row, v) {
      held[row][v] = row + 1 < ROWS ? held[(row + 1) % ROWS][v] : LOAD(WORK, line + v * LANES);
      sums[row][v] += weights[tap] * held[row][v];
    }
  }
}

// The same for three taps, which the loop's own work would outweigh.
INLINE void add_short_column(Work sums[ROWS][ABREAST], global const WORK* lines, const long* starts,
                             global const WORK* weights) {
#pragma unroll
  for (int line = 0; line < ROWS + 2; ++line) {
    FOR_EACH_SUM(row, v) {
      if (line < row || line > row + 2) continue;
      sums[row][v] += weights[line - row] * LOAD(WORK, lines + starts[line] + v * LANES);
    }
  }
}

#if AVX512 && LANES == 16
// A vector as wide as a cache line straddles two at any offset, and then takes twice as long to
// load. So where taps are neighbours, most vectors are shifted out of aligned ones instead. A third
// are still loaded, since shifts compete with the multiply-adds.
#define FOUR_FROM(i) i, i + 1, i + 2, i + 3
#define SHIFTED(low, high, by)                                                            \
  __builtin_shufflevector(low, high, FOUR_FROM(by), FOUR_FROM(by + 4), FOUR_FROM(by + 8), \
                          FOUR_FROM(by + 12))
#define ADD_TAP(tap)                                                                              \
  if (tap == taps) return;                                                                        \
  FOR_EACH_IN_BLOCK(v) {                                                                          \
    sums[v] += weights[tap] * (tap > 0 && v % 3 == 1 ? LOAD(WORK, from + v * LANES + tap)         \
                                                     : SHIFTED(aligned[v], aligned[v + 1], tap)); \
  }
#define ADD_FOUR_TAPS(tap) ADD_TAP(tap) ADD_TAP(tap + 1) ADD_TAP(tap + 2) ADD_TAP(tap + 3)

INLINE void add_neighbours(Work sums[BLOCK], global const WORK* from, global const WORK* weights,
                           int taps) {
#pragma unroll 1
  for (;; from += LANES, weights += LANES, taps -= LANES) {
    Work aligned[BLOCK + 1];
    FOR_EACH_IN_BLOCK(v) aligned[v] = LOAD(WORK, from + v * LANES);
    aligned[BLOCK] = LOAD(WORK, from + BLOCK * LANES);
    ADD_FOUR_TAPS(0) ADD_FOUR_TAPS(4) ADD_FOUR_TAPS(8) ADD_FOUR_TAPS(12)
  }
}
#endif

INLINE void add_row(Work sums[BLOCK], global const WORK* from, int step, global const WORK* weights,
                    int taps) {
#ifdef SHIFTED
  if (step == 1) {
    add_neighbours(sums, from, weights, taps);
    return;
  }
#endif
#pragma unroll 1
  for (int tap = 0; tap < taps; ++tap, from += step) {
    FOR_EACH_IN_BLOCK(v) sums[v] += weights[tap] * LOAD(WORK, from + v * LANES);
  }
}

INLINE void sum_along_row(global OUT* to, global const WORK* line, const Stencil* s, int width,
                          global const WORK* weights, bool streaming, global const IN* ahead) {
  for (int x = 0; x < width; x += BLOCK * LANES) {
    Work sums[BLOCK];
    FOR_EACH_IN_BLOCK(v) {
      sums[v] = 0;
      if (v * LANES * sizeof(IN) % 64 == 0) PREFETCH(ahead + x + v * LANES);
    }
    add_row(sums, line + x, s->channels, weights, s->x.window);
    store_reals(to + x, sums, BLOCK, width - x, streaming);
  }
}

// A line of the ring, summed across planes.
INLINE void load_across_planes(global WORK* line, global WORK* spare, global const IN* in,
                               const Stencil* s, const Patch* patch, int y,
                               global const WORK* weights) {
  for (int dz = 0; dz < s->z.window; ++dz) {
    load_line(s->z.window == 1 ? line : spare, in, s, patch, dz, y);
    if (s->z.window == 1) return;
    for (int x = 0; x < patch->padded; x += LANES) {
      const Work before = dz == 0 ? (Work)0 : LOAD(WORK, line + x);
      STORE(WORK, line + x, before + weights[dz] * LOAD(WORK, spare + x));
    }
  }
}

// `weights` holds those along x, then y, then z; a single one along z is taken as 1.
// The scratch holds the ring, then ROWS lines.
kernel void separable(global const IN* in, global OUT* out, Stencil s, Patches patches,
                      global WORK* scratch, global const WORK* weights) {
  const int depth = s.y.window + ROWS - 1;
  global WORK* lines = scratch + get_global_id(0) * patches.scratch;
  global WORK* columns = lines + (long)depth * patches.pitch;
  FOR_EACH_PATCH(patch, s, patches) {
    Ring ring = {0, (long)depth * patches.pitch, patches.pitch};
    for (int y = 0, loaded = 0; y < patch.rows; y += ROWS) {
      for (; loaded < y + depth; ++loaded) {
        load_across_planes(lines + take_line(&ring), columns, in, &s, &patch, loaded,
                           weights + s.x.window + s.y.window);
      }
      for (int x = 0; x < patch.padded; x += ABREAST * LANES) {
        Work sums[ROWS][ABREAST];
        FOR_EACH_SUM(row, v) sums[row][v] = 0;
        add_column(sums, lines + x, ring, weights + s.x.window, s.y.window);
        FOR_EACH_SUM(row, v)
        STORE(WORK, columns + row * patches.pitch + x + v * LANES, sums[row][v]);
      }
      for (int row = 0; row < min(ROWS, patch.rows - y); ++row) {
        global OUT* to = output_row(out, &s, &patch, y + row);
        sum_along_row(to, columns + row * patches.pitch, &s, patch.width, weights,
                      can_stream(&patches, to), row_ahead(in, &s, &patch, loaded + row));
      }
    }
  }
  END_STREAMING();
}

// `weights` is indexed by z, x, y. The scratch holds a ring for each plane of the window.
kernel void dense(global const IN* in, global OUT* out, Stencil s, Patches patches,
                  global WORK* scratch, global const WORK* weights) {
  const int depth = s.y.window + ROWS - 1;
  global WORK* lines = scratch + get_global_id(0) * patches.scratch;
  FOR_EACH_PATCH(patch, s, patches) {
    Ring ring = {0, (long)depth * patches.pitch, patches.pitch};
    for (int y = 0, loaded = 0; y < patch.rows; y += ROWS) {
      for (; loaded < y + depth; ++loaded) {
        global WORK* line = lines + take_line(&ring);
        for (int dz = 0; dz < s.z.window; ++dz) {
          load_line(line + dz * ring.size, in, &s, &patch, dz, loaded);
        }
      }
      global OUT* to = output_row(out, &s, &patch, y);
      const int width = stencil_width(&s);
      // Rows take turns, and a part of a cache line is slow to stream.
      const bool streaming = ABREAST * sizeof(Out) >= 64 && can_stream(&patches, to) &&
                             can_stream(&patches, to + width);
      global const IN* ahead = row_ahead(in, &s, &patch, loaded);
      long starts[ROWS + 2];
      Ring walk = ring;
#pragma unroll
      for (int line = 0; line < ROWS + 2; ++line) starts[line] = take_line(&walk);
      for (int x = 0; x < patch.width; x += ABREAST * LANES) {
        Work sums[ROWS][ABREAST];
        FOR_EACH_SUM(row, v) {
          sums[row][v] = 0;
          if (v * LANES * sizeof(IN) % 64 == 0) {
            PREFETCH(ahead + (long)row * s.x.input * s.channels + x + v * LANES);
          }
        }
        global const WORK* column = weights;
        for (int dz = 0; dz < s.z.window; ++dz) {
          for (int dx = 0; dx < s.x.window; ++dx, column += s.y.window) {
            global const WORK* from = lines + dz * ring.size + x + dx * s.channels;
            if (s.y.window == 3) {
              add_short_column(sums, from, starts, column);
            } else {
              add_column(sums, from, ring, column, s.y.window);
            }
          }
        }
#pragma unroll
        for (int row = 0; row < ROWS; ++row) {
          store_reals(to + (long)row * width + x, sums[row], ABREAST,
                      y + row < patch.rows ? patch.width - x : 0, streaming);
        }
      }
    }
  }
  END_STREAMING();
}
