// One sweep of a flood along every line of an axis, forth and back. See objects/watershed.cpp.
//
// An item owns its line, so that it can carry the water along all of it in one launch. The cells
// have a rim, which the lines start from and do not change.

#include "improc/shares.cl"

typedef struct {
  REAL height, level;
  uint steps;
} Cell;

#define DRY UINT_MAX

// Dimensions 0 and 1 count the lines, which lie `across` and `beyond` apart.
kernel void sweep_lines(global Cell* cells, long first, long across, long beyond, long lines,
                        long along, long length, global int* changed) {
  if (get_global_id(0) >= lines) return;
  global Cell* line = cells + first + get_global_id(0) * across + get_global_id(1) * beyond;
  for (int way = 1; way >= -1; way -= 2) {
    long k = way > 0 ? -1 : length;
    Cell from = line[k * along];
    for (k += way; k >= 0 && k < length; k += way) {
      Cell to = line[k * along];
      const bool rises = to.height > from.level;
      const REAL level = rises ? to.height : from.level;
      const uint steps = rises ? 0 : from.steps + 1;
      if (from.steps != DRY && to.height == to.height &&
          (level < to.level || (level == to.level && steps < to.steps))) {
        to.level = level;
        to.steps = steps;
        line[k * along] = to;
        *changed = 1;
      }
      from = to;
    }
  }
}
