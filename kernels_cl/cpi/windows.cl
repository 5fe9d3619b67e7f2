// A tile that holds only a window of B for each pixel of A, around its disc of the aperture.
//
// Cell (ya, dy, xa, dx) is the pair of (ya, xa) with (tops[ya] + dy, lefts[xa] + dx). Rows count
// from the tile's bands. A slab, (ya, dy), is contiguous, so refocusing streams through it. `lefts`
// and `width` are multiples of 16, and B's rows are padded to `pitch`, so a run of 16 pixels of B
// is one aligned vector that is wholly inside a window or wholly outside.
#include "cpi/lanes.cl"

#ifndef WINDOWS
#define WINDOWS 0
#endif

typedef struct {
  int rows;  // of A, as `columns`
  int columns;
  int rows_b;
  int pitch;
  int height;
  int width;
  int slab_pitch;
  // A cell is inside the aperture if needs[xa][dx] < spares[ya][dy].
  global const uint* needs;
  global const uint* least_needs;  // of each run
  global const int* lefts;
  global const int* tops;
  global const uint* spares;
} Windows;

// From the table that Box::upload_windows makes.
INLINE Windows windows_in(global const uint* table) {
  Windows w;
  w.rows = table[0];
  w.columns = table[1];
  w.rows_b = table[2];
  w.pitch = table[3];
  w.height = table[4];
  w.width = table[5];
  w.slab_pitch = table[6];
  w.needs = table + 8;
  w.least_needs = w.needs + w.columns * w.width;
  w.lefts = (global const int*)w.least_needs + w.columns * (w.width >> 4);
  w.tops = w.lefts + w.columns;
  w.spares = (global const uint*)w.tops + w.rows;
  return w;
}

// The least need of the run with the column xb. Outside the window, no row has that to spare.
INLINE uint run_need(Windows w, int xa, int xb) {
  const int dx = xb - w.lefts[xa];
  return dx >= 0 && dx < w.width ? w.least_needs[(xa * w.width + dx) >> 4] : INT_MAX;
}

INLINE uint row_spare(Windows w, int ya, int yb) {
  const int dy = yb - w.tops[ya];
  return dy >= 0 && dy < w.height ? w.spares[ya * w.height + dy] : 0;
}

INLINE size_t cell_at(Windows w, int ya, int xa, int yb, int xb) {
  return (size_t)(ya * w.height + yb - w.tops[ya]) * w.slab_pitch + xa * w.width + xb - w.lefts[xa];
}

// Whether any pixel of the run with B's pixel b is inside the aperture of A's pixel a.
INLINE bool touches(Windows w, int a, int b) {
  return run_need(w, a % w.columns, b % w.pitch) < row_spare(w, a / w.columns, b / w.pitch);
}

// The same for blocks of both: pixels of A from `a`, and runs of B from `b`.
INLINE bool any_touches(Windows w, int a, int end_a, int b, int end_b) {
  for (; b < end_b; b += 16) {
    const int yb = b / w.pitch;
    const int xb = b % w.pitch;
    for (int i = a, ya = a / w.columns, xa = a % w.columns; i < end_a; ++i) {
      if (run_need(w, xa, xb) < row_spare(w, ya, yb)) return true;
      if (++xa == w.columns) xa = 0, ++ya;
    }
  }
  return false;
}

// All ones in those lanes, from the cell dx on, that are inside.
INLINE Word inside_lanes(Windows w, int slab, int xa, int dx) {
  return 0U - ((load_lanes(w.needs + xa * w.width + dx) - w.spares[slab]) >> 31);
}
