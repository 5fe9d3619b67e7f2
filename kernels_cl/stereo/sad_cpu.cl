// Block matching on a CPU. A work-item walks down a band of rows, and a vector holds neighbouring
// pixels of one candidate, so that choosing winners needs no work across lanes.
//
// For each candidate it keeps the sums of the window's columns. A new row adds one difference and
// drops one, and a window is then the difference of two prefix sums: the block size appears
// nowhere in the cost. All of this is a few rows of scratch, which stay in the cache.
#include "common/scan.cl"
#include "stereo/sad_rules.cl"

// Each scratch row is `pitch` long, and has this much room before pixel 0 and after the last.
#define MARGIN 64
// The prefix sums reach a radius further, so they take the room of several rows.
#define PREFIX_MARGIN 192

typedef struct {
  global COST* entering[2];  // the left and the right row that join the window
  global COST* leaving[2];
  global COST* left_index;
  global COST* right_index;
  global float* disparity;
  global COST* prefix;
  global COST* columns;  // a row per candidate
  global COST* costs;    // a row per candidate, NO_COST where it is skipped
  long pitch;
} Rows;

#define FOUR_OF(n) n, n, n, n
#define EIGHT_OF(n) FOUR_OF(n), FOUR_OF(n)

// Each gives the running sums of a vector, from `carry` on, and adds the vector's total to that.
#if LANES == 32
// Shifts sum within groups of four lanes; then the groups' totals spread.
INLINE Costs running_sums(Costs sums, Costs* carry) {
  const Costs zero = ALL(COST, 0), before = *carry;
  sums += __builtin_astype(__builtin_astype(sums, ulong8) << 16, Costs);
  sums += __builtin_astype(__builtin_astype(sums, ulong8) << 32, Costs);
  sums += __builtin_shufflevector(sums, zero, FOUR_OF(32), FOUR_OF(3), FOUR_OF(32), FOUR_OF(11),
                                  FOUR_OF(32), FOUR_OF(19), FOUR_OF(32), FOUR_OF(27));
  sums +=
      __builtin_shufflevector(sums, zero, EIGHT_OF(32), EIGHT_OF(7), EIGHT_OF(32), EIGHT_OF(23));
  sums +=
      __builtin_shufflevector(sums, zero, EIGHT_OF(32), EIGHT_OF(32), EIGHT_OF(15), EIGHT_OF(15));
  *carry += sums[31];
  return sums + before;
}
#elif NATIVE_CLANG && COST_BYTES == 2
// The same, with one exchange between the register's halves, which is slow.
INLINE Costs running_sums(Costs sums, Costs* carry) {
  const Costs zero = ALL(COST, 0), before = *carry;
  sums += __builtin_astype(__builtin_astype(sums, ulong4) << 16, Costs);
  sums += __builtin_astype(__builtin_astype(sums, ulong4) << 32, Costs);
  sums += __builtin_shufflevector(sums, zero, FOUR_OF(16), FOUR_OF(3), FOUR_OF(16), FOUR_OF(11));
  const Costs own = __builtin_shufflevector(sums, sums, EIGHT_OF(7), EIGHT_OF(15));
  const Costs other = __builtin_astype(__builtin_astype(own, ulong4).zwxy, Costs);
  *carry += own + other;
  return sums + before + (other & (Costs)(EIGHT_OF(0), EIGHT_OF(0xFFFF)));
}
#else
DEFINE_SCANS(COST)
INLINE Costs running_sums(Costs sums, Costs* carry) {
  const Costs before = *carry;
  sums = PASTE(scan16_, COST)(sums);
  *carry += sums.sf;
  return sums + before;
}
#endif

static inline void fill(global COST* row, int begin, int end, COST value) {
  for (int x = begin; x < end; x += LANES) STORE(COST, row + x, ALL(COST, value));
}

static inline Ints widened(global const PIXEL* pixels) { return CONVERT(int, LOAD(PIXEL, pixels)); }

// Rows outside the image are zero in both views, which clips the window.
static inline void fetch_row(global const PIXEL* image, int y, global COST* to,
                             const Search* search) {
  const int width = search->width;
  if (y < 0 || y >= search->height) {
    fill(to, 0, width, 0);
    return;
  }
  if (width < LANES + 2) {
    for (int x = 0; x < width; ++x) to[x] = compared_at(image, x, y, search);
    return;
  }
  global const PIXEL* row = image + (long)y * width;
  global const PIXEL* above = y > 0 ? row - width : row;
  global const PIXEL* below = y + 1 < search->height ? row + width : row;
  for (int next = 1; next < width - 1; next += LANES) {
    const int x = LESSER(next, width - 1 - LANES);
    Ints values = widened(row + x);
    if (search->cap > 0) {
      values = widened(above + x + 1) - widened(above + x - 1) + widened(below + x + 1) -
               widened(below + x - 1) + 2 * (widened(row + x + 1) - widened(row + x - 1));
      values = PREFILTERED(values, search);
    }
    STORE(COST, to + x, CONVERT(COST, values));
  }
  to[0] = compared_at(image, 0, y, search);
  to[width - 1] = compared_at(image, width - 1, y, search);
}

static inline Costs difference(global COST* const* rows, int x, int disparity) {
  const Costs left = LOAD(COST, rows[0] + x), right = LOAD(COST, rows[1] + x - disparity);
  return GREATER(left, right) - LESSER(left, right);
}

// The vectors that hold the left pixels which have a partner at this disparity.
static inline int first_column(int disparity) { return GREATER(disparity, 0) / LANES * LANES; }
static inline int end_column(int disparity, int width) { return width + LESSER(disparity, 0); }

static inline void add_entering_row(const Rows* rows, const Search* search) {
  for (int index = 0; index < search->count; ++index) {
    const int d = search->first + index;
    global COST* columns = rows->columns + index * rows->pitch;
    for (int x = first_column(d); x < end_column(d, search->width); x += LANES) {
      STORE(COST, columns + x, LOAD(COST, columns + x) + difference(rows->entering, x, d));
    }
  }
}

// Moves a candidate's columns down a row, and sums them from the left. The sums may wrap around.
static inline void advance_columns(const Rows* rows, int index, global COST* prefix,
                                   const Search* search) {
  const int d = search->first + index, begin = first_column(d), end = end_column(d, search->width);
  global COST* columns = rows->columns + index * rows->pitch;
  Costs carry = ALL(COST, 0);
  prefix[begin - 1] = 0;
  for (int x = begin; x < end; x += LANES) {
    const Costs column = LOAD(COST, columns + x) + difference(rows->entering, x, d) -
                         difference(rows->leaving, x, d);
    STORE(COST, columns + x, column);
    STORE(COST, prefix + x, running_sums(column, &carry));
  }
  if (end > begin) fill(prefix, end, end + search->radius, prefix[end - 1]);
}

static inline void sum_windows(const Rows* rows, int index, global const COST* prefix,
                               const Search* search) {
  const int d = search->first + index, radius = search->radius;
  const int begin = d > 0 ? d + radius : 0, end = search->width + (d < 0 ? d - radius : 0);
  if (begin >= end) return;
  global COST* costs = rows->costs + index * rows->pitch;
  for (int x = begin / LANES * LANES; x < end; x += LANES) {
    STORE(COST, costs + x, LOAD(COST, prefix + x + radius) - LOAD(COST, prefix + x - radius - 1));
  }
  STORE(COST, costs + begin - LANES, ALL(COST, NO_COST));
  STORE(COST, costs + end, ALL(COST, NO_COST));
}

static inline void choose_left(const Rows* rows, int x, const Search* search) {
  Winner winner = no_winner();
  global const COST* costs = rows->costs + x;
#pragma unroll 2
  for (int index = 0; index < search->count; ++index, costs += rows->pitch) {
    const Costs cost = LOAD(COST, costs);
    consider(&winner, index, cost, cost);
  }
  STORE(COST, rows->left_index + x, winner.index);
  STORE(float, rows->disparity + x, disparity_of(&winner, search));
}

// The right view's costs are the left's, read along a diagonal.
static inline void choose_right(const Rows* rows, int x, const Search* search) {
  const int begin = GREATER(0, -LANES - x - search->first);
  const int end = LESSER(search->count, search->width - x - search->first);
  Winner winner = no_winner();
#pragma unroll 2
  for (int index = begin; index < end; ++index) {
    const Costs cost = LOAD(COST, rows->costs + index * (rows->pitch + 1) + x + search->first);
    consider(&winner, index, cost, cost);
  }
  STORE(COST, rows->right_index + x, winner.index);
}

static inline void write_row(const Rows* rows, global float* restrict to, Search search) {
  global const uint* from = (global const uint*)rows->disparity + search.left;
  if (search.tolerance < 0) {
    for (int x = 0; x < search.columns; ++x) to[x] = as_float(from[x]);
    return;
  }
  for (int x = 0; x < search.columns; ++x) {
    const int index = rows->left_index[search.left + x];
    // A pixel without a winner may point outside the row.
    const uint partner = LESSER((uint)(search.left + x - search.first - index), (uint)search.width);
    const uint rejected = !views_agree(index, rows->right_index[partner], &search);
    to[x] = as_float(from[x] | rejected * as_uint(NAN));
  }
}

// `scratch` has `share` elements per work-item: 2 count + 8 rows, and two of prefix sums.
kernel void sad_bands(global const PIXEL* left, global const PIXEL* right, long input_offset,
                      global float* output, long output_offset, Search search, int band,
                      global COST* scratch, long share, int pitch) {
  const int top = search.top + get_global_id(0) * band;
  const int bottom = LESSER(top + band, search.top + search.rows);
  if (top >= bottom) return;
  global const PIXEL* views[2] = {left + input_offset, right + input_offset};
  global COST* row = scratch + get_global_id(0) * share + MARGIN;
  const long span = (long)search.count * pitch, prefix_pitch = pitch + 2 * PREFIX_MARGIN;
  const Rows rows = {{row, row + pitch},
                     {row + 2 * pitch, row + 3 * pitch},
                     row + 4 * pitch,
                     row + 5 * pitch,
                     (global float*)(row + 6 * pitch),
                     row + 8 * pitch + 2 * span + PREFIX_MARGIN,
                     row + 8 * pitch,
                     row + 8 * pitch + span,
                     pitch};
  for (long at = -MARGIN; at < share - MARGIN; at += pitch) {
    const bool is_cost = row + at >= rows.costs - MARGIN && row + at < rows.costs - MARGIN + span;
    fill(row + at, 0, LESSER(pitch, share - MARGIN - at), is_cost ? NO_COST : 0);
  }

  const int radius = search.radius;
  for (int y = GREATER(top - radius, 0); y < LESSER(top + radius, search.height); ++y) {
    for (int view = 0; view < 2; ++view) fetch_row(views[view], y, rows.entering[view], &search);
    add_entering_row(&rows, &search);
  }
  for (int y = top; y < bottom; ++y) {
    for (int view = 0; view < 2; ++view) {
      fetch_row(views[view], y + radius, rows.entering[view], &search);
      fetch_row(views[view], y > top ? y - radius - 1 : -1, rows.leaving[view], &search);
    }
    // Windows lag a candidate behind, so that they never wait for a store of the prefix sums.
    for (int index = 0; index <= search.count; ++index) {
      global COST* filled = rows.prefix + (index & 1) * prefix_pitch;
      global COST* ready = rows.prefix + (~index & 1) * prefix_pitch;
      if (index < search.count) advance_columns(&rows, index, filled, &search);
      if (index > 0) sum_windows(&rows, index - 1, ready, &search);
    }
    for (int x = 0; x < search.width; x += LANES) {
      choose_left(&rows, x, &search);
      if (search.tolerance >= 0) choose_right(&rows, x, &search);
    }
    write_row(&rows, output + output_offset + (long)(y - search.top) * search.columns, search);
  }
}
