// Semi-global matching on a CPU. A work-item takes a band of 64 rows at a time. Costs are bytes,
// and a vector holds one candidate of many pixels that lie on parallel paths: a path's step, its
// minimum and the choice of winners then need no work across lanes.
//
// The band is cut into strips as wide as a vector. The vertical paths run through a strip, which
// is then transposed in place while it is in the cache, and the rightward paths go on through it.
// The leftward paths come last, and pick the winners of both views as they go.
#include "stereo/sgm_rules.cl"

// The rows of a band are this many groups of lanes once transposed.
#define GROUPS (BAND / LANES)

// A slot holds a vector per candidate: a strip's row or, transposed, a column of a group of rows.
// Its last vector has the pixels' levels, and keeps slots off the same cache sets.
typedef struct {
  global Bytes* costs;  // BAND slots per strip
  global Bytes* sums;
  global Bytes* paths;  // a slot for the vertical path, and one per group for the horizontal
  global Bytes* spare;  // two slots, for rows outside the band
  global Features* left_features;
  global uchar* right_features;
  global Bytes* right_best;  // per column of the right view
  global Indices* right_index;
  global int* winners;  // LANES per column
  long slot;
} Band;

typedef struct {
  global Bytes* costs;
  Bytes least, level;
  bool started;
} Path;

static inline Path start_path(global Bytes* costs, const Search* search) {
  costs[search->count] = ALL(uchar, 255);
  const Path path = {costs, ALL(uchar, 0), ALL(uchar, 0), false};
  return path;
}

// Takes `path` one pixel further, to a pixel of level `here`. For each candidate `index`, the
// expression `cost_of` gives its `cost`, and `use` may then take what the path `adds`.
#define ADVANCE(path, here, search, cost_of, use)                                    \
  {                                                                                  \
    const Bytes step = ALL(uchar, (search)->step_penalty), floor = (path)->least;    \
    const Bytes jump =                                                               \
        (path)->started ? jump_penalty(here, (path)->level, search) : ALL(uchar, 0); \
    global Bytes* const along = (path)->costs;                                       \
    Bytes below = ALL(uchar, 255), at = along[0] - floor, least = below;             \
    _Pragma("unroll 2") for (long index = 0; index < (search)->count; ++index) {     \
      const Bytes above = along[index + 1] - floor;                                  \
      const Bytes adds = carried(below, at, above, step, jump);                      \
      const Bytes cost = (cost_of), reached = cost + adds;                           \
      along[index] = reached;                                                        \
      least = LESSER(least, reached);                                                \
      below = at;                                                                    \
      at = above;                                                                    \
      use;                                                                           \
    }                                                                                \
    (path)->least = least;                                                           \
    (path)->level = here;                                                            \
    (path)->started = true;                                                          \
  }

// A row's features of the right view lie in this many planes. Those of the left view lie strip by
// strip, in the order in which they are used.
#define PLANES 6
#define BAND_AND_RUN_UPS (BAND + 2 * RUN_UP)
static inline long plane_length(const Search* search) {
  return ((search->width + search->count) / LANES + 2) * LANES;
}

static inline void describe_band(const Band* band, Padded padded, int begin, int end,
                                 Search search) {
  const long plane = plane_length(&search);
  for (int y = begin; y < end; ++y) {
    global Features* left = band->left_features + y - begin;
    for (long x = 0; x < search.width; x += LANES, left += BAND_AND_RUN_UPS) {
      *left = describe(padded, 0, x, y, &search);
    }
    global uchar* planes = band->right_features + (y - begin) * PLANES * plane;
    for (long x = 0; x < search.width + search.count; x += LANES) {
      const Features right = describe(padded, 1, x, y, &search);
      const Bytes each[PLANES] = {right.inner,  right.outer, right.level,
                                  right.across, right.down,  right.limit};
#pragma unroll
      for (int i = 0; i < PLANES; ++i) STORE(uchar, planes + i * plane + x, each[i]);
    }
  }
}

// Computes the costs of one row of a strip, and takes a vertical path into it. `row` counts from
// the first of the run-up.
static inline void enter_row(Path* path, global Bytes* costs, global Bytes* sums, const Band* band,
                             int x, int row, const Search* search) {
  const long plane = plane_length(search);
  const Features left = band->left_features[x / LANES * BAND_AND_RUN_UPS + row];
  global const uchar* nearest = band->right_features + row * PLANES * plane + x + search->count - 1;
  for (long back = 1 - LANES; back < search->count + 63; back += 64) {
#pragma unroll
    for (int i = 0; i < PLANES; ++i) PREFETCH(nearest + (PLANES + i) * plane - back);
  }
  Bytes past = ALL(uchar, 1) - left.guess;
#define RIGHT(i) LOAD(uchar, nearest - index + i * plane)
  ADVANCE(
      path, left.level, search,
      matching_cost(
          left, (Features){RIGHT(0), RIGHT(1), RIGHT(2), RIGHT(3), RIGHT(4), RIGHT(5), past}, past),
      {
        costs[index] = cost;
        sums[index] = reached;
        past += ALL(uchar, 1);
        PREFETCH(costs + band->slot + index);
        PREFETCH(sums + band->slot + index);
      })
  costs[search->count] = left.level;
}

static inline void add_path(Path* path, global const Bytes* costs, global Bytes* sums,
                            const Search* search) {
  const Bytes level = costs[search->count];
  ADVANCE(path, level, search, costs[index], sums[index] = add_saturated(sums[index], adds))
}

static inline void run_vertically(const Band* band, int x, int top, int bottom,
                                  const Search* search) {
  global Bytes* costs = band->costs + x * GROUPS * band->slot;
  global Bytes* sums = band->sums + x * GROUPS * band->slot;
  const int down_from = GREATER(top - RUN_UP, 0), up_from = LESSER(bottom + RUN_UP, search->height);
  Path path = start_path(band->paths, search);
  // Down to the band's last row, and then up to it from below.
  for (int turn = down_from; turn < up_from; ++turn) {
    const int y = turn < bottom ? turn : up_from - 1 - (turn - bottom);
    const bool inside = y >= top && y < bottom;
    enter_row(&path, inside ? costs + (y - top) * band->slot : band->spare,
              inside ? sums + (y - top) * band->slot : band->spare + band->slot, band, x,
              y - down_from, search);
    if (turn == bottom - 1) path.started = false;
  }
  for (int row = bottom - top - 1; row >= 0; --row) {
    add_path(&path, costs + row * band->slot, sums + row * band->slot, search);
  }
}

#if LANES == 64
#define FOR_EACH_PART(list) list(0), list(16), list(32), list(48)
#elif LANES == 32
#define FOR_EACH_PART(list) list(0), list(16)
#else
#define FOR_EACH_PART(list) list(0)
#endif
#define ZIP4(n) n, LANES + n, n + 1, LANES + n + 1, n + 2, LANES + n + 2, n + 3, LANES + n + 3
#define LOW_HALVES(n) ZIP4(n), ZIP4(n + 4)
#define HIGH_HALVES(n) ZIP4(n + 8), ZIP4(n + 12)
#if LANES > 16
#define ZIP(a, b, halves) __builtin_shufflevector(a, b, FOR_EACH_PART(halves))
#else
#define ZIP(a, b, halves) shuffle2(a, b, (uchar16)(halves(0)))
#endif

// Transposes a square of LANES vectors that lie `stride` apart. Four rounds of interleaving turn
// each square of 16 bytes, and the stores put it in its mirrored place.
static inline void transpose(global Bytes* square, long stride) {
  union {
    Bytes whole;
    uchar16 parts[LANES / 16];
  } turned[LANES], source;
  for (int part = 0; part < LANES / 16; ++part) {
    Bytes rows[16], zipped[16];
#pragma unroll
    for (int i = 0; i < 16; ++i) rows[i] = square[(part * 16 + i) * stride];
#pragma unroll
    for (int round = 0; round < 4; ++round) {
#pragma unroll
      for (int i = 0; i < 8; ++i) {
        zipped[2 * i] = ZIP(rows[i], rows[i + 8], LOW_HALVES);
        zipped[2 * i + 1] = ZIP(rows[i], rows[i + 8], HIGH_HALVES);
      }
#pragma unroll
      for (int i = 0; i < 16; ++i) rows[i] = zipped[i];
    }
#pragma unroll
    for (int i = 0; i < 16; ++i) {
      source.whole = rows[i];
#pragma unroll
      for (int j = 0; j < LANES / 16; ++j) turned[j * 16 + i].parts[part] = source.parts[j];
    }
  }
#pragma unroll 8
  for (int i = 0; i < LANES; ++i) square[i * stride] = turned[i].whole;
}

static inline long column_slot(const Band* band, int x, int group) {
  return (x / LANES * BAND + group * LANES + x % LANES) * band->slot;
}

static inline void run_leftwards(const Band* band, int group, const Search* search) {
  const int count = search->count;
  for (int column = 0; column < search->width + count; ++column) {
    band->right_best[column] = ALL(uchar, 255);
  }
  Path path = start_path(band->paths, search);
  for (int x = search->width - 1; x >= 0; --x) {
    global const Bytes* costs = band->costs + column_slot(band, x, group);
    global const Bytes* sums = band->sums + column_slot(band, x, group);
    // Columns of the right view count down, so that they rise with the index.
    global Bytes* right_best = band->right_best + search->width - 1 - x;
    global Indices* right_index = band->right_index + search->width - 1 - x;
    const Bytes level = costs[count];
    const long ahead = column_slot(band, GREATER(x - 1, 0), group) - column_slot(band, x, group);
    Winner winner = no_winner();
    Indices number = ALL(INDEX, 0);
    ADVANCE(&path, level, search, costs[index], {
      const Bytes total = add_saturated(sums[index], adds);
      const Bytes best = right_best[index];
      consider(&winner, number, total, cost);
      right_index[index] = CONVERT(INDEX_MASK, total <= best) ? number : right_index[index];
      right_best[index] = LESSER(total, best);
      number += ALL(INDEX, 1);
      PREFETCH(costs + ahead + index);
      PREFETCH(sums + ahead + index);
    })
    STORE(int, band->winners + x * LANES, packed_winner(&winner, search));
  }
}

static inline void write_winners(const Band* band, int rows, global int* restrict to,
                                 Search search) {
  for (int x = search.left; x < search.left + search.columns; ++x, ++to) {
    global const int* words = band->winners + x * LANES;
    global const INDEX* seen = (global const INDEX*)(band->right_index + search.width - 1 - x);
    for (int row = 0; row < rows; ++row) {
      const int word = words[row], index = GREATER((word >> 16) - 1, 0);
      const bool inside = (uint)(x - search.first - index) < (uint)search.width;
      const bool agree = views_agree(index, seen[index * LANES + row], &search);
      to[(long)row * search.columns] = word & -(inside & (agree | (search.tolerance < 0)));
    }
  }
}

// Must agree with band_scratch in engines/stereo/sgm.cpp, which allows for 64 lanes.
static inline Band lay_out(global uchar* scratch, const Search* search) {
  Band band;
  band.slot = search->count + 1;
  const long volume = (search->width + LANES - 1) / LANES * BAND * band.slot;
  const long columns = search->width + search->count;
  band.right_index = (global Indices*)scratch;
  band.right_best = (global Bytes*)(band.right_index + columns);
  band.costs = band.right_best + columns;
  band.sums = band.costs + volume;
  band.paths = band.sums + volume;
  band.spare = band.paths + (1 + GROUPS) * band.slot;
  band.winners = (global int*)(band.spare + 2 * band.slot);
  band.left_features = (global Features*)(band.winners + search->width * LANES);
  band.right_features =
      (global uchar*)(band.left_features + (search->width + LANES - 1) / LANES * BAND_AND_RUN_UPS);
  return band;
}

kernel void sgm_bands(global const PIXEL* pixels, global const uchar* bytes, int pitch,
                      global int* output, long output_offset, Search search, global uchar* scratch,
                      long share) {
  const Padded padded = {pixels, bytes, pitch};
  const Band band = lay_out(scratch + get_global_id(0) * share, &search);
  const int end = search.top + search.rows;
  for (int top = search.top + get_global_id(0) * BAND; top < end;
       top += get_global_size(0) * BAND) {
    const int bottom = LESSER(top + BAND, end), groups = (bottom - top + LANES - 1) / LANES;
    describe_band(&band, padded, GREATER(top - RUN_UP, 0), LESSER(bottom + RUN_UP, search.height),
                  search);
    Path rightward[GROUPS];
    for (int group = 0; group < groups; ++group) {
      rightward[group] = start_path(band.paths + (1 + group) * band.slot, &search);
    }
    for (int strip = 0; strip < search.width; strip += LANES) {
      run_vertically(&band, strip, top, bottom, &search);
      for (int group = 0; group < groups; ++group) {
        const long square = column_slot(&band, strip, group);
        for (int index = 0; index <= 2 * search.count; ++index) {
          const long at =
              index <= search.count ? index : band.sums - band.costs + index - band.slot;
          transpose(band.costs + square + at, band.slot);
        }
        for (int x = strip; x < LESSER(strip + LANES, search.width); ++x) {
          const long slot = column_slot(&band, x, group);
          add_path(&rightward[group], band.costs + slot, band.sums + slot, &search);
        }
      }
    }
    for (int group = 0; group < groups; ++group) {
      const int y = top + group * LANES;
      run_leftwards(&band, group, &search);
      write_winners(&band, LESSER(LANES, bottom - y),
                    output + output_offset + (long)(y - search.top) * search.columns, search);
    }
  }
}
