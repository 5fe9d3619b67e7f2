// Block matching on a CPU. A work-item walks down a band of rows. A row is cut into as many
// segments as a vector has lanes, and a vector holds the same step of each segment, for one
// candidate. So the running sums down the columns and along the row, and the choice of winners,
// all need no work across lanes, and every load is aligned. Only where a window or a match reaches
// into the next segment are a few vectors shifted by a lane.
#include "stereo/sad_rules.cl"

#define SIGN_BIT ((COST)(NO_COST / 2 + 1))

// Lane k of vector j belongs to the left pixel k * steps + j. The right view has `places` vectors,
// and candidate i of step j is at j - i + count - 1.
typedef struct {
  long steps, places;
  global Costs* ring;     // the window's rows and one of zeros: the left view, then the right
  global Costs* columns;  // `count` for each step, with radius + 1 more steps on either side
  global Costs* windows;
  global Costs* inside;  // per step: all ones where the pixel lies in the picture
  // Per step: the candidates that fit, as a counter's start and its signed limit.
  global Costs* starts;
  global Costs* limits;
  global Costs* left_index;
  global Costs* right_best;
  global Costs* right_index;
  global COST* line;  // a row in its own order
  global float* disparity;
} Rows;

static inline Costs lanes_after(global const Costs* vector) {
  return LOAD(COST, (global const COST*)vector + 1);
}
static inline Costs lanes_before(global const Costs* vector) {
  return LOAD(COST, (global const COST*)vector - 1);
}
static inline Costs all_but_lane(int lane) {
  union {
    Costs whole;
    COST each[LANES];
  } mask = {ALL(COST, NO_COST)};
  mask.each[lane] = 0;
  return mask.whole;
}

// GRADIENT is the narrowest signed type that holds one.
typedef VECTOR(GRADIENT) Gradients;
static inline Gradients widened(global const PIXEL* pixels) {
  return CONVERT(GRADIENT, LOAD(PIXEL, pixels));
}

static inline void fetch_line(global const PIXEL* image, int y, global COST* to, Search search) {
  const int width = search.width;
  if (width < LANES + 2) {
    for (int x = 0; x < width; ++x) to[x] = compared_at(image, x, y, &search);
    return;
  }
  global const PIXEL* row = image + (long)y * width;
  global const PIXEL* above = y > 0 ? row - width : row;
  global const PIXEL* below = y + 1 < search.height ? row + width : row;
  for (int next = 1; next < width - 1; next += LANES) {
    const int x = LESSER(next, width - 1 - LANES);
    Gradients values = widened(row + x);
    if (search.cap > 0) {
      const Gradients middle = widened(row + x + 1) - widened(row + x - 1);
      const Gradients cap = ALL(GRADIENT, search.cap);
      values = widened(above + x + 1) - widened(above + x - 1) + widened(below + x + 1) -
               widened(below + x - 1) + middle + middle;
      if (sizeof(PIXEL) > 1) values >>= ALL(GRADIENT, search.shift);
      values = LESSER(GREATER(values, -cap), cap) + cap;
    }
    STORE(COST, to + x, CONVERT(COST, values));
  }
  to[0] = compared_at(image, 0, y, &search);
  to[width - 1] = compared_at(image, width - 1, y, &search);
}

// Deals a line out to `count` vectors, the first of which starts at the pixel `origin`. What lies
// outside the line is left as it is, since no window that counts has it.
static inline void deal(global const COST* restrict line, long width, long origin, long steps,
                        long count, global Costs* vectors) {
  global COST* restrict to = (global COST*)vectors;
  for (long lane = 0; lane < LANES; ++lane) {
    const long start = origin + lane * steps, end = LESSER(steps, width - start);
#pragma unroll 8
    for (long j = GREATER(-start, 0); j < end; ++j) to[j * LANES + lane] = line[start + j];
  }
  for (long j = steps; j < count; ++j) {
    vectors[j] = lanes_after(vectors + j - steps);
    const long x = origin + (LANES - 1) * steps + j;
    to[j * LANES + LANES - 1] = line[LESSER(GREATER(x, 0), width - 1)];
  }
}

// Rows outside the picture are zero in both views, which clips the window.
static inline global Costs* ring_row(const Rows* rows, int y, const Search* search) {
  const int length = 2 * search->radius + 2;
  return rows->ring +
         (y < 0 || y >= search->height ? length : y % length) * (rows->steps + rows->places);
}

// What is compared never reaches the top bit of a cost.
static inline Costs difference(Costs left, Costs right) {
#if NATIVE_CLANG && __clang_major__ >= 14
  return CONVERT(COST, __builtin_elementwise_abs(CONVERT(COST_MASK, left - right)));
#else
  return GREATER(left, right) - LESSER(left, right);
#endif
}

// Adds one row to the sums of the columns, and takes another from them. The sums may wrap around.
static inline void advance_columns(const Rows* rows, global const Costs* entering,
                                   global const Costs* leaving, long count) {
  for (long j = 0; j < rows->steps; ++j) {
    const Costs added = entering[j], dropped = leaving[j], inside = rows->inside[j];
    global const Costs* added_right = entering + rows->steps + j + count - 1;
    global const Costs* dropped_right = leaving + rows->steps + j + count - 1;
    global Costs* columns = rows->columns + j * count;
#pragma unroll 4
    for (long i = 0; i < count; ++i) {
      const Costs gain =
          difference(added, added_right[-i]) - difference(dropped, dropped_right[-i]);
      columns[i] += gain & inside;
    }
  }
}

// Copies the neighbouring segments' columns, and sums the windows of step -1.
static inline void start_windows(const Rows* rows, long count, long radius) {
  global Costs* columns = rows->columns;
  const long length = rows->steps * count;
  const Costs not_first = all_but_lane(0), not_last = all_but_lane(LANES - 1);
#pragma unroll 4
  for (long at = 0; at < radius * count; ++at) {
    columns[length + at] = lanes_after(columns + at) & not_last;
  }
#pragma unroll 4
  for (long at = -1; at >= -(radius + 1) * count; --at) {
    columns[at] = lanes_before(columns + length + at) & not_first;
  }
  global Costs* windows = rows->windows;
  for (long i = 0; i < count; ++i) windows[i] = columns[i - (radius + 1) * count];
  for (long j = -radius; j < radius; j += 2) {
    global const Costs* one = columns + j * count;
#pragma unroll 4
    for (long i = 0; i < count; ++i) windows[i] += one[i] + one[count + i];
  }
}

// Moves the windows along the segments. For each place of the right view it notes the cheapest
// step.
INLINE void choose(const Rows* rows, bool both_views, const Search* search) {
  const long count = search->count;
  global Costs* windows = rows->windows;
  for (long j = 0; j < rows->steps; ++j) {
    global const Costs* entering = rows->columns + (j + search->radius) * count;
    global const Costs* leaving = rows->columns + (j - search->radius - 1) * count;
    global Costs* right_best = rows->right_best + j + count - 1;
    global Costs* right_step = rows->right_index + j + count - 1;
    const CostMask limit = CONVERT(COST_MASK, rows->limits[j]);
    Costs counter = rows->starts[j];
    Winner winner = no_winner();
#pragma unroll 2
    for (long i = 0; i < count; ++i, counter += ALL(COST, 1)) {
      const Costs window = windows[i] + entering[i] - leaving[i];
      const Costs cost = window | CONVERT(COST, CONVERT(COST_MASK, counter) > limit);
      windows[i] = window;
      consider(&winner, counter, cost, cost);
      if (!both_views) continue;
      const Costs best = right_best[-i];
      right_step[-i] = cost < best ? ALL(COST, j) : right_step[-i];
      right_best[-i] = LESSER(cost, best);
    }
    winner.index -= rows->starts[j];
    rows->left_index[j] = LESSER(winner.index, ALL(COST, count - 1));
    STORE(float, rows->disparity + j * LANES, disparity_of(&winner, search));
  }
}

// A right pixel has a place in several segments. Each gets the winner of them all, and ties go to
// the segment on the left, whose candidates come first.
static inline void merge_right_view(const Rows* rows, long count) {
  global Costs* best = rows->right_best;
  global Costs* index = rows->right_index;
  const long steps = rows->steps;
  const Costs first = ~all_but_lane(0), last = ~all_but_lane(LANES - 1);
  for (long at = 0; at < rows->places; ++at) index[at] += ALL(COST, count - 1 - at);
  for (long at = steps; at < rows->places; ++at) {
    const Costs other = lanes_after(best + at - steps) | last;
    index[at] = other < best[at] ? lanes_after(index + at - steps) : index[at];
    best[at] = LESSER(other, best[at]);
  }
  for (long at = count - 2; at >= 0; --at) {
    const Costs other = lanes_before(best + at + steps) | first;
    index[at] = other <= best[at] ? lanes_before(index + at + steps) : index[at];
    best[at] = LESSER(other, best[at]);
  }
}

static inline void write_row(const Rows* rows, global uint* restrict to, Search search) {
  for (long lane = 0; lane < LANES; ++lane) {
    const long start = lane * rows->steps - search.left;
    const long begin = GREATER(-start, 0), end = LESSER(rows->steps, search.columns - start);
    global const uint* from = (global const uint*)rows->disparity + lane;
    if (search.tolerance < 0) {
#pragma unroll 4
      for (long j = begin; j < end; ++j) to[start + j] = from[j * LANES];
      continue;
    }
    global const COST* own = (global const COST*)rows->left_index + lane;
    global const COST* seen = (global const COST*)(rows->right_index + search.count - 1) + lane;
#pragma unroll 2
    for (long j = begin; j < end; ++j) {
      const long index = own[j * LANES];
      const uint rejected = !views_agree(index, seen[(j - index) * LANES], &search);
      to[start + j] = from[j * LANES] | -rejected >> 1;
    }
  }
}

// Skips the candidates whose window leaves the right picture.
static inline void mark_candidates(const Rows* rows, const Search* search) {
  const int last = search->width - 1;
  for (int x = 0; x < rows->steps * LANES; ++x) {
    const long at = x % rows->steps * LANES + x / rows->steps;
    const int least = GREATER(LESSER(x + search->radius, last) - last - search->first, 0);
    const int most = LESSER(GREATER(x - search->radius, 0) - search->first, search->count - 1);
    const bool any = x <= last && least <= most;
    ((global COST*)rows->inside)[at] = x <= last ? NO_COST : 0;
    ((global COST*)rows->starts)[at] = SIGN_BIT - (any ? least : search->count);
    ((global COST*)rows->limits)[at] = SIGN_BIT + (any ? most - least : 0);
  }
}

// Must agree with CpuBands in engines/stereo/sad.cpp. All that is before the windows starts as 0.
static inline Rows lay_out(global Costs* scratch, const Search* search) {
  const long count = search->count, margin = search->radius + 1;
  Rows rows;
  rows.steps = (search->width + LANES - 1) / LANES;
  rows.places = rows.steps + count - 1;
  rows.ring = scratch;
  rows.columns = rows.ring + (2 * margin + 1) * (rows.steps + rows.places) + margin * count;
  rows.windows = rows.columns + (rows.steps + margin) * count;
  rows.inside = rows.windows + count;
  rows.starts = rows.inside + rows.steps;
  rows.limits = rows.starts + rows.steps;
  rows.left_index = rows.limits + rows.steps;
  rows.right_best = rows.left_index + rows.steps;
  rows.right_index = rows.right_best + rows.places;
  rows.line = (global COST*)(rows.right_index + rows.places);
  rows.disparity = (global float*)(rows.line + rows.steps * LANES);
  for (global Costs* at = scratch; at < rows.windows; ++at) *at = ALL(COST, 0);
  return rows;
}

// `scratch` has `share` costs per work-item.
kernel void sad_bands(global const PIXEL* left, global const PIXEL* right, long input_offset,
                      global uint* output, long output_offset, Search search, int band,
                      global COST* scratch, long share) {
  const int top = search.top + get_global_id(0) * band;
  const int bottom = LESSER(top + band, search.top + search.rows);
  if (top >= bottom) return;
  const Rows rows = lay_out((global Costs*)(scratch + get_global_id(0) * share), &search);
  mark_candidates(&rows, &search);
  const int radius = search.radius;
  for (int y = top - 2 * radius; y < bottom; ++y) {
    global Costs* entering = ring_row(&rows, y + radius, &search);
    for (int view = 0; view < 2 && y + radius >= 0 && y + radius < search.height; ++view) {
      fetch_line((view == 0 ? left : right) + input_offset, y + radius, rows.line, search);
      deal(rows.line, search.width, view * (1 - search.first - search.count), rows.steps,
           view == 0 ? rows.steps : rows.places, entering + view * rows.steps);
    }
    advance_columns(&rows, entering, ring_row(&rows, y > top ? y - radius - 1 : -1, &search),
                    search.count);
    if (y < top) continue;
    start_windows(&rows, search.count, radius);
    if (search.tolerance < 0) {
      choose(&rows, false, &search);
    } else {
      for (long at = 0; at < rows.places; ++at) rows.right_best[at] = ALL(COST, NO_COST);
      choose(&rows, true, &search);
      merge_right_view(&rows, search.count);
    }
    write_row(&rows, output + output_offset + (long)(y - search.top) * search.columns, search);
  }
}
