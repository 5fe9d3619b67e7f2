// Block matching on a GPU: running sums down the columns and then along the rows of a volume.
// Neighbouring work-items hold neighbouring candidates, which keeps every access coalesced, and
// each line is cut into segments to give the device enough of them.
#include "stereo/sad_rules.cl"
#include "stereo/volume.cl"

kernel void sad_prefilter(global const PIXEL* left, global const PIXEL* right, long input_offset,
                          global ushort* compared, Search search) {
  const int x = get_global_id(0), y = get_global_id(1), view = get_global_id(2);
  if (x >= search.width || y >= search.height) return;
  compared[((long)view * search.height + y) * search.width + x] =
      compared_at((view == 0 ? left : right) + input_offset, x, y, &search);
}

static inline uint difference(global const ushort* left, global const ushort* right, int y,
                              const Search* search) {
  const long at = (long)y * search->width;
  return y < 0 || y >= search->height ? 0 : abs_diff(left[at], right[at]);
}

kernel void sad_columns(global const ushort* compared, global COST* columns, Search search,
                        int segment) {
  const int index = get_global_id(0), x = get_global_id(1), radius = search.radius;
  if (index >= search.count || x >= search.width) return;
  const int partner = clamp(x - search.first - index, 0, search.width - 1);
  global const ushort* left = compared + x;
  global const ushort* right = compared + (long)search.height * search.width + partner;
  const int begin = get_global_id(2) * segment, end = min(begin + segment, search.rows);
  uint sum = 0;
  for (int y = -radius; y < radius; ++y) {
    sum += difference(left, right, search.top + begin + y, &search);
  }
  for (int row = begin; row < end; ++row) {
    sum += difference(left, right, search.top + row + radius, &search);
    columns[((long)row * search.width + x) * search.count + index] = sum;
    sum -= difference(left, right, search.top + row - radius, &search);
  }
}

kernel void sad_windows(global const COST* columns, global COST* volume, Search search,
                        int segment) {
  const int index = get_global_id(0), row = get_global_id(1);
  if (index >= search.count || row >= search.rows) return;
  const int radius = search.radius, width = search.width, d = search.first + index;
  const long stride = search.count, origin = (long)row * width * stride + index;
  const int begin = get_global_id(2) * segment, end = min(begin + segment, width);
  uint sum = 0;
  for (int x = max(begin - radius, 0); x < min(begin + radius, width); ++x) {
    sum += columns[origin + x * stride];
  }
  for (int x = begin; x < end; ++x) {
    if (x + radius < width) sum += columns[origin + (x + radius) * stride];
    const bool fits = max(x - radius, 0) >= d && min(x + radius, width - 1) - d < width;
    volume[origin + x * stride] = fits ? sum : NO_COST;
    if (x >= radius) sum -= columns[origin + (x - radius) * stride];
  }
}

kernel void sad_winners(global const COST* volume, global const ushort* right_index,
                        global float* output, long output_offset, Search search) {
  local COST stage[STAGE_SIZE];
  const Winner winner = scan_volume(volume, 0, stage, &search);
  const int column = (int)get_global_id(0) - search.left;
  if (column < 0 || column >= search.columns) return;
  output[output_offset + get_global_id(1) * search.columns + column] =
      is_confirmed(winner.index, right_index, &search) ? disparity_of(&winner, &search) : NAN;
}
