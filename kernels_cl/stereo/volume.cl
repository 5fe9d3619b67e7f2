// Winners from a volume of costs on a GPU. The volume is (rows, width, count), so the work-items
// that fill it touch neighbouring addresses. Here one work-item owns one pixel, and its group
// turns the volume through local memory, so that these reads are coalesced too.
#include "stereo/search.cl"

#define GROUP 64  // items, at most
#define CHUNK 32
// An odd number of words keeps the work-items in different banks.
#define STAGE_PITCH (CHUNK + 4 / (int)sizeof(COST))
#define STAGE_SIZE ((GROUP + CHUNK) * STAGE_PITCH)

// The whole group calls it. `skew` is 0 for the left view, and 1 for the right, whose candidates
// lie on a diagonal of the volume.
static inline Winner scan_volume(global const COST* volume, int skew, local COST* stage,
                                 const Search* search) {
  const int item = get_local_id(0), size = get_local_size(0), count = search->count;
  global const COST* row = volume + get_global_id(1) * (long)search->width * count;
  Winner winner = no_winner();
  for (int start = 0; start < count; start += CHUNK) {
    const int origin = get_group_id(0) * size + skew * (search->first + start);
    for (int cell = item; cell < (size + skew * CHUNK) * CHUNK; cell += size) {
      const int pixel = cell / CHUNK, x = origin + pixel, index = start + cell % CHUNK;
      const bool exists = x >= 0 && x < search->width && index < count;
      stage[pixel * STAGE_PITCH + cell % CHUNK] = exists ? row[(long)x * count + index] : NO_COST;
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    for (int step = 0; step < LESSER(CHUNK, count - start); ++step) {
      const COST cost = stage[(item + skew * step) * STAGE_PITCH + step];
      consider(&winner, (INDEX)(start + step), cost, cost);
    }
    barrier(CLK_LOCAL_MEM_FENCE);
  }
  return winner;
}

kernel void right_winners(global const COST* volume, global ushort* right_index, Search search) {
  local COST stage[STAGE_SIZE];
  const Winner winner = scan_volume(volume, 1, stage, &search);
  const int x = get_global_id(0);
  if (x < search.width) right_index[get_global_id(1) * search.width + x] = winner.index;
}

// Whether the work-item's winner lies in the right image, and is chosen from there too.
static inline bool is_confirmed(int index, global const ushort* right_index, const Search* search) {
  const int partner = (int)get_global_id(0) - search->first - index;
  if (partner < 0 || partner >= search->width) return false;
  return search->tolerance < 0 ||
         views_agree(index, right_index[get_global_id(1) * search->width + partner], search);
}
