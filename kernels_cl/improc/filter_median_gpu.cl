// The median of a large window of any type on a GPU, at the cost of the window's side.
//
// The padded pixels of each patch, of one channel, are sorted once, which gives each a rank of its
// own. An item then walks down a column with a pivot, and the count of its window's ranks below
// that. A step changes the count by one row of ranks, and the pivot moves along the sorted pixels
// until half of the window is below it. So an item holds two numbers, and shares nothing.
//
// Dimension 1 counts patches. A patch's pixels are indexed by y, z, x.

#include "improc/filter_pixels.cl"

// As in median_gpu.hpp.
typedef struct {
  int width, rows;   // of a patch's outputs
  int across, down;  // patches in a plane
  int strip;         // rows for each item
  int size;          // padded pixels in a patch
} Squares;

typedef struct {
  int plane, top, left, channel;
} Corner;

INLINE void find_corner(Corner* corner, const Stencil* s, const Squares* squares) {
  const int number = (int)get_global_id(1) / s->channels;
  corner->plane = number / squares->across / squares->down;
  corner->top = number / squares->across % squares->down * squares->rows;
  corner->left = number % squares->across * squares->width;
  corner->channel = (int)get_global_id(1) % s->channels;
}

#define PATCH_START ((long)get_global_id(1) * squares.size)
#define PITCH (squares.width + s.x.window - 1)

kernel void gather(global const IN* in, global WORK* keys, global int* places, Stencil s,
                   Squares squares) {
  const int i = get_global_id(0), line = i / PITCH;
  if (i >= squares.size) return;
  Corner corner;
  find_corner(&corner, &s, &squares);
  const long row =
      stencil_input_row(&s, corner.plane, line % s.z.window, corner.top + line / s.z.window);
  const int x = (corner.left + i % PITCH) * s.channels + corner.channel;
  keys[PATCH_START + i] = work_at(in, row, stencil_input_column(&s, x));
  places[PATCH_START + i] = i;
}

// How many of the sorted `keys` come before `key`.
INLINE int count_before(global const WORK* keys, int count, WORK key, bool equals_too) {
  int low = 0;
  while (low < count) {
    const int middle = (low + count) / 2;
    const bool before = keys[middle] < key || (equals_too && keys[middle] == key);
    low = before ? middle + 1 : low;
    count = before ? count : middle;
  }
  return low;
}

// Merges each WAYS sorted runs of `length` into one: a key finds its place by searching the others.
kernel void merge_runs(global const WORK* keys, global const int* places, global WORK* merged_keys,
                       global int* merged_places, Squares squares, int length) {
  const int i = get_global_id(0);
  if (i >= squares.size) return;
  keys += PATCH_START;
  const WORK key = keys[i];
  const int own = i - i % length, first = i - i % (WAYS * length);
  int to = first + i - own;
  for (int run = first; run < min(first + WAYS * length, squares.size); run += length) {
    if (run != own) to += count_before(keys + run, min(length, squares.size - run), key, run < own);
  }
  merged_keys[PATCH_START + to] = key;
  merged_places[PATCH_START + to] = places[PATCH_START + i];
}

// Gives each pixel its rank, and turns each rank's place into its row and column.
kernel void rank_pixels(global int* places, global int* ranks, Stencil s, Squares squares) {
  const int rank = get_global_id(0);
  if (rank >= squares.size) return;
  const int place = places[PATCH_START + rank];
  ranks[PATCH_START + place] = rank;
  places[PATCH_START + rank] = (place / (PITCH * s.z.window)) << 16 | place % PITCH;
}

// Of one row of a window, in all of its planes.
INLINE int count_below(global const int* ranks, const Stencil* s, int pitch, int pivot) {
  int below = 0;
  for (int dz = 0; dz < s->z.window; ++dz, ranks += pitch) {
    for (int dx = 0; dx < s->x.window; ++dx) below += ranks[dx] < pivot;
  }
  return below;
}

INLINE bool is_in_window(int place, const Stencil* s, int x, int y) {
  return (uint)((place & 0xFFFF) - x) < (uint)s->x.window &&
         (uint)((place >> 16) - y) < (uint)s->y.window;
}

kernel void median(global const WORK* keys, global const int* places, global const int* ranks,
                   global OUT* out, Stencil s, Squares squares) {
  Corner corner;
  find_corner(&corner, &s, &squares);
  const int item = get_global_id(0), x = item % squares.width;
  const int top = item / squares.width * squares.strip;
  const int bottom = min(top + squares.strip, min(squares.rows, s.y.output - corner.top));
  if (top >= bottom || corner.left + x >= s.x.output) return;
  keys += PATCH_START, places += PATCH_START, ranks += PATCH_START + x;
  out += (corner.left + x) * s.channels + corner.channel;

  const int wanted = s.x.window * s.y.window * s.z.window / 2;
  int pivot = squares.size / 2, below = 0;
#define BELOW_IN_ROW(y) count_below(ranks + (y)*s.z.window * PITCH, &s, PITCH, pivot)
  for (int y = top; y < top + s.y.window - 1; ++y) below += BELOW_IN_ROW(y);
  for (int y = top; y < bottom; ++y) {
    below += BELOW_IN_ROW(y + s.y.window - 1);
    while (below > wanted) below -= is_in_window(places[--pivot], &s, x, y);
    for (;; ++pivot) {
      const bool inside = is_in_window(places[pivot], &s, x, y);
      if (inside && below == wanted) break;
      below += inside;
    }
    out[stencil_output_row(&s, corner.plane, corner.top + y)] = FLIP(keys[pivot]);
    below -= BELOW_IN_ROW(y);
  }
}
