// A pack on a GPU: a `real` is a scalar, and each candidate has a subgroup of up to 16 work-items,
// which share out its rows. They draw the same random numbers, so only sums and leaders are
// exchanged.

typedef float real;
typedef int whole;
typedef uint bits;
#define to_real convert_float
#define to_whole convert_int
#define as_real as_float
#define as_whole as_int
#define as_bits as_uint

#define LANES 1
#define WORK_ITEM ((int)get_local_id(0))
#define WORK_ITEMS ((int)get_local_size(0))
#define MOST_WORK_ITEMS 256
#define CANDIDATE SUBGROUP_NUMBER
#define SHARED local
#include "triangles/pack.cl"

// Where the work-items of a group exchange values. They all call each function that takes it.
typedef struct {
  float parts[MOMENTS][MOST_WORK_ITEMS];
  float sums[MOMENTS][PACK];
  float keys[PACK];
  Facet candidates[PACK];
} Board;

typedef struct {
  float16 sum;
} Tally;

INLINE void clear_tally(Tally* tally) { tally->sum = 0.0f; }

INLINE int longest(int rows) { return rows; }

INLINE float error_before(global const float16* cells, int cell) { return cells[cell].sf; }

// `row_errors` has the error of each row and all above it.
INLINE float total_error(global const float* row_errors, int height) {
  return row_errors[height - 1];
}

// The row in which the sum of the errors, from the top, reaches `error`.
INLINE int row_reaching(global const float* row_errors, int height, float error) {
  int y = 0;
  for (int left = height; left > 1; left -= left / 2) {
    y = row_errors[y + left / 2 - 1] < error ? y + left / 2 : y;
  }
  return y;
}

INLINE void add_cells(Tally* tally, global const float16* cells, int cell, float left,
                      float right) {
  tally->sum += left * cells[cell] + right * cells[cell + 1];
}

// Fills the board's sums, a work-item to each.
INLINE void add_up_crews(float16 own, local Board* board) {
  const float mine[MOMENTS] = {own.s0, own.s1, own.s2, own.s3, own.s4,
                               own.s5, own.s6, own.s7, own.s8};
#pragma unroll
  for (int m = 0; m < MOMENTS; ++m) board->parts[m][WORK_ITEM] = mine[m];
  barrier(CLK_LOCAL_MEM_FENCE);
  for (int m = PLACE_IN_SUBGROUP; m < MOMENTS; m += SUBGROUP) {
    float sum = 0;
    for (int item = CANDIDATE; item < WORK_ITEMS; item += PACK) sum += board->parts[m][item];
    board->sums[m][CANDIDATE] = sum;
  }
  barrier(CLK_LOCAL_MEM_FENCE);
}

// Gives each candidate the sum over its subgroup.
INLINE void finish_tally(const Tally* tally, local Board* board, real* moments) {
  add_up_crews(tally->sum, board);
#pragma unroll
  for (int m = 0; m < MOMENTS; ++m) moments[m] = board->sums[m][CANDIDATE];
}

// Gives every candidate the sum over the whole group.
INLINE void share_sum(float16 own, local Board* board, real* moments) {
  add_up_crews(own, board);
#pragma unroll
  for (int m = 0; m < MOMENTS; ++m) {
    moments[m] = 0;
    for (int i = 0; i < PACK; ++i) moments[m] += board->sums[m][i];
  }
}

// The candidate with the highest key becomes the leader, if that key is above `bar`.
// Returns the new bar.
INLINE float elect(const Pack* pack, real key, float bar, Facet* leader, local Board* board) {
  if (PLACE_IN_SUBGROUP == 0) {
    local Facet* own = board->candidates + CANDIDATE;
    for (int i = 0; i < 6; ++i) own->corner[i] = pack->corner[i];
    for (int c = 0; c < 3; ++c) own->colour[c] = pack->colour[c];
    own->alpha = pack->alpha;
    own->gain = pack->gain;
    board->keys[CANDIDATE] = key;
  }
  barrier(CLK_LOCAL_MEM_FENCE);
  int winner = -1;
  for (int i = 0; i < PACK; ++i) {
    winner = board->keys[i] > bar ? i : winner;
    bar = GREATER(board->keys[i], bar);
  }
  if (winner >= 0) *leader = board->candidates[winner];
  barrier(CLK_LOCAL_MEM_FENCE);
  return bar;
}
