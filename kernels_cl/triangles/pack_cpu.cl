// A pack on a CPU: the group is one work-item, and a `real` is a vector with a lane per candidate.
// pack_gpu.cl says what each function gives.

typedef float16 real;
typedef int16 whole;
typedef uint16 bits;
#define to_real convert_float16
#define to_whole convert_int16
#define as_real as_float16
#define as_whole as_int16
#define as_bits as_uint16

#define LANES 16
#define WORK_ITEM 0
#define WORK_ITEMS 1
#define CANDIDATE ((int16)(0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15))
#define SHARED
#include "triangles/pack.cl"

// There is nobody to exchange values with.
typedef int Board;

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

// `row_errors` has each row's own error.
INLINE float total_error(global const float* row_errors, int height) {
  float error = 0;
  for (int y = 0; y < height; ++y) error += row_errors[y];
  return error;
}

// The row in which the sum of the errors, from the top, reaches `error`.
INLINE int16 row_reaching(global const float* row_errors, int height, float16 error) {
  int16 y = 0;
  float above = 0;
  for (int row = 0; row < height - 1; ++row) {
    above += row_errors[row];
    y = above < error ? (int16)(row + 1) : y;
  }
  return y;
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
INLINE void finish_tally(const Tally* tally, Board* board, real* moments) {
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

INLINE void share_sum(float16 own, Board* board, real* moments) {
  for (int m = 0; m < MOMENTS; ++m) moments[m] = ((const float*)&own)[m];
}

INLINE float elect(const Pack* pack, real key, float bar, Facet* leader, Board* board) {
  int winner = -1;
  for (int i = 0; i < PACK; ++i) {
    const float own = ((const float*)&key)[i];
    winner = own > bar ? i : winner;
    bar = GREATER(own, bar);
  }
  if (winner < 0) return bar;
  for (int f = 0; f < (int)(sizeof(Facet) / sizeof(float)); ++f) {
    ((float*)leader)[f] = ((const float*)pack)[f * PACK + winner];
  }
  return bar;
}
