// Semi-global matching on a GPU. A group follows one path, and its work-items share out the
// candidates: the sums are a (rows, width, count) volume of bytes that they touch side by side. The
// path's costs stay in local memory, at one barrier a pixel. Matching costs are recomputed from
// eight bytes of features, which is cheaper than reading them from a volume.
//
// Horizontal paths are few and long. So both directions run at once, each into a volume of its own,
// and never wait for a read of it. The vertical paths are many and short, and do the adding up.
#include "stereo/sgm_rules.cl"
#include "stereo/volume.cl"

// Each view's plane is width + count wide.
kernel void sgm_describe(global const PIXEL* pixels, global const uchar* bytes, int pitch,
                         global uchar8* features, Search search) {
  const int column = get_global_id(0), y = get_global_id(1), view = get_global_id(2);
  const int columns = search.width + search.count;
  if (column >= columns || y >= search.height) return;
  const Padded padded = {pixels, bytes, pitch};
  const Features pixel = describe(padded, view, column, y, &search);
  features[((long)view * search.height + y) * columns + column] =
      (uchar8)(pixel.inner, pixel.outer, pixel.level, pixel.across, pixel.down, pixel.limit,
               pixel.guess, 0);
}

static inline Features features_at(global const uchar8* features, int view, int column, int y,
                                   const Search* search) {
  const uchar8 stored =
      features[((long)view * search->height + y) * (search->width + search->count) + column];
  const Features pixel = {stored.s0, stored.s1, stored.s2, stored.s3,
                          stored.s4, stored.s5, stored.s6};
  return pixel;
}

static inline uchar cost_at(global const uchar8* features, Features left, int x, int y, int index,
                            const Search* search) {
  return matching_cost(left, features_at(features, 1, x + search->count - 1 - index, y, search),
                       index + 1 - left.guess);
}

// The whole group follows a path of `steps` pixels from `at`, of which the first few may be a
// run-up. `costs` has two halves of a byte per candidate, for this pixel and the last. The three
// words of `least` take turns at being read, lowered and reset. A path adds nothing to the
// candidate that led at its last pixel, so its least cost is never above MOST_COST.
INLINE void follow_path(global const uchar8* features, int2 at, int2 direction, int steps,
                        int run_up, global const uchar* leftward, global uchar* sums,
                        local uchar* costs, local uint* least, const Search* search) {
  const int count = search->count;
  if (get_local_id(0) == 0) least[0] = least[2] = MOST_COST;
  barrier(CLK_LOCAL_MEM_FENCE);
  uchar level = 0;
  for (int step = 0; step < steps; ++step, at += direction) {
    local uchar* now = costs + (step & 1) * count;
    local const uchar* last = costs + (~step & 1) * count;
    const Features left = features_at(features, 0, at.x, at.y, search);
    const uchar jump = jump_penalty(left.level, level, search), floor = least[(step + 2) % 3];
    const long slot = ((long)(at.y - search->top) * search->width + at.x) * count;
    uint own_least = MOST_COST;
    for (int index = get_local_id(0); index < count; index += get_local_size(0)) {
      const uchar cost = cost_at(features, left, at.x, at.y, index, search);
      const uchar adds =
          step == 0 ? 0
                    : carried(last[max(index - 1, 0)] - floor, last[index] - floor,
                              last[min(index + 1, count - 1)] - floor, search->step_penalty, jump);
      const uchar reached = cost + adds;
      now[index] = reached;
      own_least = min(own_least, (uint)reached);
      if (step < run_up) continue;
      uchar sum = direction.y > 0 ? add_saturated(leftward[slot + index], reached) : adds;
      if (direction.y != 0) sum = add_saturated(sums[slot + index], sum);
      sums[slot + index] = sum;
    }
    if (own_least < MOST_COST) atomic_min(least + step % 3, own_least);
    if (get_local_id(0) == 0) least[(step + 1) % 3] = MOST_COST;
    level = left.level;
    barrier(CLK_LOCAL_MEM_FENCE);
  }
}

// Groups: rows, and the two directions. The rightward paths start the sums.
kernel void sgm_rows(global const uchar8* features, global uchar* leftward, global uchar* sums,
                     Search search, local uchar* costs) {
  local uint least[3];
  const bool goes_left = get_group_id(1) == 1;
  const int2 start = (int2)(goes_left ? search.width - 1 : 0, search.top + (int)get_group_id(0));
  follow_path(features, start, (int2)(goes_left ? -1 : 1, 0), search.width, 0, leftward,
              goes_left ? leftward : sums, costs, least, &search);
}

// Groups: columns, and bands. The downward paths also add the matching costs and the leftward
// paths.
kernel void sgm_columns(global const uchar8* features, global const uchar* leftward,
                        global uchar* sums, Search search, int dy, local uchar* costs) {
  local uint least[3];
  const int top = search.top + get_group_id(1) * BAND;
  const int bottom = min(top + BAND, search.top + search.rows);
  const int run_up = min(RUN_UP, dy > 0 ? top : search.height - bottom);
  const int2 start = (int2)((int)get_group_id(0), dy > 0 ? top - run_up : bottom - 1 + run_up);
  follow_path(features, start, (int2)(0, dy), run_up + bottom - top, run_up, leftward, sums, costs,
              least, &search);
}

kernel void sgm_winners(global const uchar* sums, global const ushort* right_index,
                        global const uchar8* features, global int* output, long output_offset,
                        Search search) {
  local COST stage[STAGE_SIZE];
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
