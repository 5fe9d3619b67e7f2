// Semi-global matching on a GPU. 32 work-items follow one path, and share out its candidates: the
// sums are a (rows, width, count) volume of bytes that they touch side by side. The path's costs
// stay in local memory, at one barrier a pixel. Matching costs are recomputed from four bytes of
// features, which is cheaper than reading a second volume.
#include "stereo/sgm_rules.cl"
#include "stereo/volume.cl"

#define TEAM 32

// Each view's plane is width + count wide.
kernel void sgm_describe(global const PIXEL* padded, int pitch, global uchar4* features,
                         Search search) {
  const int column = get_global_id(0), y = get_global_id(1), view = get_global_id(2);
  const int columns = search.width + search.count;
  if (column >= columns || y >= search.height) return;
  const Features pixel = describe(padded, view, column, y, pitch, &search);
  features[((long)view * search.height + y) * columns + column] =
      (uchar4)(pixel.inner, pixel.outer, pixel.level, 0);
}

static inline Features features_at(global const uchar4* features, int view, int column, int y,
                                   const Search* search) {
  const uchar4 stored =
      features[((long)view * search->height + y) * (search->width + search->count) + column];
  const Features pixel = {stored.x, stored.y, stored.z};
  return pixel;
}

static inline uchar cost_at(global const uchar4* features, Features left, int x, int y, int index,
                            const Search* search) {
  return matching_cost(left, features_at(features, 1, x + search->count - 1 - index, y, search));
}

static inline uchar least_of_team(local const uchar* each) {
  const uchar16 of16 = min(vload16(0, each), vload16(1, each));
  const uchar8 of8 = min(of16.lo, of16.hi);
  const uchar4 of4 = min(of8.lo, of8.hi);
  return min(min(of4.x, of4.y), min(of4.z, of4.w));
}

// Dimension 1 is the row or column, and 2 the band of a vertical path. The downward paths run
// first, and start the sums. `memory` has two halves of TEAM + count bytes for each path.
kernel void sgm_paths(global const uchar4* features, global uchar* sums, Search search, int dx,
                      int dy, local uchar* memory) {
  const int line = get_global_id(1), count = search.count;
  const bool exists = line < (dy == 0 ? search.rows : search.width);
  const int top = search.top + (dy == 0 ? line : get_global_id(2) * BAND);
  const int bottom = dy == 0 ? top + 1 : min(top + BAND, search.top + search.rows);
  int x = dy != 0 ? line : dx > 0 ? 0 : search.width - 1;
  int y = dy == 0 ? top : dy > 0 ? max(top - RUN_UP, 0) : min(bottom + RUN_UP, search.height) - 1;
  const int steps = dy == 0 ? search.width : dy > 0 ? bottom - y : y + 1 - top;
  const int size = TEAM + count;
  local uchar* halves = memory + get_local_id(1) * 2 * size;
  uchar level = 0;
  for (int step = 0; step < steps; ++step, x += dx, y += dy) {
    local uchar* now = halves + (step & 1) * size + TEAM;
    local const uchar* last = halves + (~step & 1) * size + TEAM;
    if (exists) {
      const Features left = features_at(features, 0, x, y, &search);
      const uchar jump = jump_penalty(left.level, level, &search);
      const uchar floor = step > 0 ? least_of_team(last - TEAM) : 0;
      const long slot = ((long)(y - search.top) * search.width + x) * count;
      // Where groups are small, an item stands for several members.
      for (int member = get_local_id(0); member < TEAM; member += get_local_size(0)) {
        uchar least = 255;
        for (int index = member; index < count; index += TEAM) {
          const uchar cost = cost_at(features, left, x, y, index, &search);
          const uchar adds =
              step == 0
                  ? 0
                  : carried(last[max(index - 1, 0)] - floor, last[index] - floor,
                            last[min(index + 1, count - 1)] - floor, search.step_penalty, jump);
          now[index] = cost + adds;
          least = min(least, (uchar)(cost + adds));
          if (y >= top && y < bottom) {
            sums[slot + index] = add_saturated(dy > 0 ? cost : sums[slot + index], adds);
          }
        }
        now[member - TEAM] = least;
      }
      level = left.level;
    }
    barrier(CLK_LOCAL_MEM_FENCE);
  }
}

kernel void sgm_winners(global const uchar* sums, global const ushort* right_index,
                        global const uchar4* features, global int* output, long output_offset,
                        Search search) {
  local uint stage[STAGE_SIZE];
  Winner winner = scan_volume(sums, 0, stage, &search);
  const int x = get_global_id(0), y = search.top + get_global_id(1), index = winner.index;
  if (x < search.left || x >= search.left + search.columns) return;
  const Features left = features_at(features, 0, x, y, &search);
  winner.before = cost_at(features, left, x, y, max(index - 1, 0), &search);
  winner.at = cost_at(features, left, x, y, index, &search);
  winner.after = cost_at(features, left, x, y, min(index + 1, search.count - 1), &search);
  output[output_offset + get_global_id(1) * search.columns + x - search.left] =
      is_confirmed(index, right_index, &search) ? packed_winner(&winner, &search) : 0;
}
