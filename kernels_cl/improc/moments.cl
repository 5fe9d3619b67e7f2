// The count, sum, sum of squares and range of the finite values in each part of each run.
//
// The input is (outer, length, inner), and a group takes `part` elements of one run, eight at a
// time. SUM is long for 8- and 16-bit pixels, which is exact, and double for the rest. Sums are of
// the distance from the part's first finite value, so that a small spread keeps its digits.

#include "improc/shares.cl"

typedef PASTE(SUM, 8) Sums;
#define TO_SUMS PASTE(convert_, PASTE(SUM, 8))
#define IS_FINITE(v) ((v) - (v) == 0)

// Lanes from `end` on repeat the last element.
Sums load(global const T* run, long i, long end, long inner) {
  if (inner == 1 && i + 8 <= end) return TO_SUMS(vload8(0, run + i));
#define AT(lane) (SUM) run[min(i + lane, end - 1) * inner]
  return (Sums)(AT(0), AT(1), AT(2), AT(3), AT(4), AT(5), AT(6), AT(7));
}

// A record is (count, sum, squares, shift, min, max, unused, unused).
Sums merged(Sums a, Sums b) {
  return (Sums)(a.s012 + b.s012, a.s3, min(a.s4, b.s4), max(a.s5, b.s5), a.s67);
}

kernel void moments(global const T* in, global SUM* records, long length, long inner, long part) {
  const long number = get_global_id(1);
  global const T* run = in + number / inner * length * inner + number % inner;
  const long begin = get_group_id(0) * part, end = min(begin + part, length);
  long first = begin;
  while (first + 1 < end && !IS_FINITE((SUM)run[first * inner])) ++first;
  const SUM shift = run[first * inner];

  long8 count = 0;
  Sums sum = 0, squares = 0, low = shift, high = shift;
  for (long i = begin + 8 * ITEM; i < end; i += 8 * ITEMS) {
    const Sums loaded = load(run, i, end, inner);
    const long8 counts = IS_FINITE(loaded) & ((long8)(0, 1, 2, 3, 4, 5, 6, 7) < end - i);
    const Sums value = counts ? loaded : (Sums)shift;
    count -= counts;
    sum += value - shift;
    squares += (value - shift) * (value - shift);
    low = value < low ? value : low;
    high = value > high ? value : high;
  }
#define LANE(s) (Sums)((SUM)count.s, sum.s, squares.s, shift, low.s, high.s, (SUM)0, (SUM)0)
  Sums record = merged(merged(merged(LANE(s0), LANE(s1)), merged(LANE(s2), LANE(s3))),
                       merged(merged(LANE(s4), LANE(s5)), merged(LANE(s6), LANE(s7))));
#if GPU
  local Sums shared[64];
  FOLD_GROUP(merged, record, shared)
#endif
  if (ITEM == 0) vstore8(record, number * get_num_groups(0) + get_group_id(0), records);
}
