// The sum of the squared differences between two images, for each share of their elements.
//
// The differences are never stored. SUM is the narrowest type that holds a share's sum: uint for
// bytes and ulong for 16 bits, in which a negative difference still has the right square, and else
// double. A record is the sum, and the count of differences that are not finite.

#include "improc/shares.cl"

typedef PASTE(RECORD, 2) Record;

kernel void squared_errors(global const A* restrict a, global const B* restrict b,
                           global Record* restrict records, long count) {
  SUM sum = 0, ignored = 0;
  FOR_SHARE(i, count) {
    const SUM error = (SUM)a[i] - (SUM)b[i];
    const bool is_finite = error - error == 0;
    sum += is_finite ? error * error : 0;
    ignored += !is_finite;
  }
  Record record = (Record)((RECORD)sum, (RECORD)ignored);
#if GPU
  local Record shared[MOST_ITEMS];
  FOLD_GROUP(sum_of, record, shared)
#endif
  if (ITEM == 0) records[get_group_id(0)] = record;
}
