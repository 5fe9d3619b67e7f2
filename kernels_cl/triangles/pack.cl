// A pack is 16 candidate triangles that are moved and scored together, by one work-group.
//
// CPU: the group is one work-item, and a `real` is a vector with a lane per candidate.
// GPU: a `real` is a scalar, and each candidate has a crew of work-items that share out its rows.
// The other files are written once for both; this one holds all that differs.

#define PACK 16

// Colours run from -0.5 to 0.5, which keeps their sums small. As `Facet` in search.hpp.
typedef struct {
  float corner[6];  // x, y, x, y, x, y
  float colour[3];
  float alpha;
  float gain;
} Facet;

#if GPU

typedef float real;
typedef int whole;
typedef uint bits;
#define to_real convert_float
#define to_whole convert_int
#define as_real as_float
#define as_whole as_int
#define as_bits as_uint

#define WORKER ((int)get_local_id(0))
#define WORKERS ((int)get_local_size(0))
#define CREW (WORKERS / PACK)
#define PLACE_IN_CREW (WORKER / PACK)
#define CANDIDATE (WORKER % PACK)
#define wait_for_group() barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE)

#else

typedef float16 real;
typedef int16 whole;
typedef uint16 bits;
#define to_real convert_float16
#define to_whole convert_int16
#define as_real as_float16
#define as_whole as_int16
#define as_bits as_uint16

#define WORKER 0
#define WORKERS 1
#define CREW 1
#define PLACE_IN_CREW 0
#define CANDIDATE ((int16)(0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15))
#define wait_for_group()

#endif

// Without the handling of NaN that makes fmin and fmax several instructions on a CPU.
#define LESSER(a, b) ((a) < (b) ? (a) : (b))
#define GREATER(a, b) ((a) > (b) ? (a) : (b))

// No function returns a struct: Oclgrind cannot run one that does, once it is inlined.
#define INLINE static inline __attribute__((always_inline))

INLINE real within(real value, real low, real high) {
  const real raised = GREATER(value, low);
  return LESSER(raised, high);
}

typedef struct {
  real corner[6];
  real colour[3];
  real alpha;
  real gain;
} Pack;

// The numbers of a Facet or a Pack, and the lanes of a table's cell that hold moments.
#define FIELDS 11
#define MOMENTS 9

// Where the work-items of a GPU group exchange values: 12 floats for each.
typedef local float* Board;

#if GPU

typedef struct {
  float16 sum;
} Tally;

INLINE void clear_tally(Tally* tally) { tally->sum = 0.0f; }

INLINE int longest(int rows) { return rows; }

INLINE float error_before(global const float16* cells, int cell) { return cells[cell].sf; }

INLINE void add_cells(Tally* tally, global const float16* cells, int cell, float left,
                      float right) {
  tally->sum += left * cells[cell] + right * cells[cell + 1];
}

// Adds up every `step`th work-item's moments, from `first`.
INLINE void add_workers(float16 own, int first, int step, Board board, float* total) {
  const float mine[MOMENTS] = {own.s0, own.s1, own.s2, own.s3, own.s4,
                               own.s5, own.s6, own.s7, own.s8};
  for (int m = 0; m < MOMENTS; ++m) board[m * WORKERS + WORKER] = mine[m];
  barrier(CLK_LOCAL_MEM_FENCE);
  for (int m = 0; m < MOMENTS; ++m) {
    total[m] = 0;
    for (int worker = first; worker < WORKERS; worker += step) {
      total[m] += board[m * WORKERS + worker];
    }
  }
  barrier(CLK_LOCAL_MEM_FENCE);
}

// Gives each candidate the sum over its crew.
INLINE void finish_tally(const Tally* tally, Board board, real* moments) {
  add_workers(tally->sum, CANDIDATE, PACK, board, moments);
}

// Gives every candidate the sum over the whole group.
INLINE void share_sum(float16 own, Board board, real* moments) {
  add_workers(own, 0, 1, board, moments);
}

// The candidate with the highest key becomes the leader, if that key is above `bar`.
// Returns the new bar.
INLINE float elect(const Pack* pack, real key, float bar, Facet* leader, Board board) {
  if (PLACE_IN_CREW == 0) {
    board[CANDIDATE] = key;
    for (int f = 0; f < FIELDS; ++f) board[(f + 1) * PACK + CANDIDATE] = ((const real*)pack)[f];
  }
  barrier(CLK_LOCAL_MEM_FENCE);
  int winner = -1;
  for (int i = 0; i < PACK; ++i) {
    winner = board[i] > bar ? i : winner;
    bar = GREATER(board[i], bar);
  }
  for (int f = 0; f < FIELDS; ++f) {
    if (winner >= 0) ((float*)leader)[f] = board[(f + 1) * PACK + winner];
  }
  barrier(CLK_LOCAL_MEM_FENCE);
  return bar;
}

#else

typedef struct {
  float16 sum[PACK];
} Tally;

INLINE void clear_tally(Tally* tally) {
#pragma unroll
  for (int i = 0; i < PACK; ++i) tally->sum[i] = 0.0f;
}

INLINE int longest(int16 rows) {
  const int8 eight = GREATER(rows.lo, rows.hi);
  const int4 four = GREATER(eight.lo, eight.hi);
  const int2 two = GREATER(four.lo, four.hi);
  return GREATER(two.x, two.y);
}

INLINE float16 error_before(global const float16* cells, int16 cell) {
  float errors[PACK];
  for (int i = 0; i < PACK; ++i) errors[i] = cells[((const int*)&cell)[i]].sf;
  return vload16(0, errors);
}

INLINE void add_cells(Tally* tally, global const float16* cells, int16 cell, float16 left,
                      float16 right) {
  // Volatile, so that lanes are broadcast by loads, which are cheaper than shuffles.
  volatile union {
    int16 all;
    uint lane[PACK];
  } offset;
  volatile union {
    float16 all;
    float lane[PACK];
  } lefts, rights;
  offset.all = cell * (int)sizeof(float16);
  lefts.all = left;
  rights.all = right;
#pragma unroll
  for (int i = 0; i < PACK; ++i) {
    global const float16* pair =
        (global const float16*)((global const char*)cells + offset.lane[i]);
    tally->sum[i] = lefts.lane[i] * pair[0] + (rights.lane[i] * pair[1] + tally->sum[i]);
  }
}

// Transposes, from a vector per candidate to a vector per moment.
INLINE void finish_tally(const Tally* tally, Board board, real* moments) {
  Tally now = *tally;
#pragma unroll
  for (int round = 0; round < 4; ++round) {
    Tally next;
#pragma unroll
    for (int i = 0; i < PACK / 2; ++i) {
      next.sum[i] = (float16)(now.sum[2 * i].even, now.sum[2 * i + 1].even);
      next.sum[i + PACK / 2] = (float16)(now.sum[2 * i].odd, now.sum[2 * i + 1].odd);
    }
    now = next;
  }
#pragma unroll
  for (int m = 0; m < MOMENTS; ++m) moments[m] = now.sum[m];
}

INLINE void share_sum(float16 own, Board board, real* moments) {
  for (int m = 0; m < MOMENTS; ++m) moments[m] = ((const float*)&own)[m];
}

INLINE float elect(const Pack* pack, real key, float bar, Facet* leader, Board board) {
  int winner = -1;
  for (int i = 0; i < PACK; ++i) {
    const float own = ((const float*)&key)[i];
    winner = own > bar ? i : winner;
    bar = GREATER(own, bar);
  }
  if (winner < 0) return bar;
  for (int f = 0; f < FIELDS; ++f) ((float*)leader)[f] = ((const float*)pack)[f * PACK + winner];
  return bar;
}

#endif
