// From the winners of semi-global matching to disparities: engines/stereo/refine.cpp states it.
// A winner is one word, so a neighbour costs one load. A work-item takes `span` pixels of a row:
// a whole row by vectors on a CPU, one pixel on a GPU.
#include "stereo/lanes.cl"

#define SLOPE_BIAS 128

typedef VECTOR(uint) Words;
typedef union {
  Words words;
  Floats disparities;
  uint each_word[LANES];
  float each_disparity[LANES];
} Lanes;

// Beyond the first or last column, a pixel stands in for its neighbour.
INLINE Words neighbours(global const uint* row, long x, int dx, int width, bool interior) {
  if (interior) return LOAD(uint, row + x + dx);
  Lanes lanes;
  for (int lane = 0; lane < LANES; ++lane) {
    const int own = LESSER((int)x + lane, width - 1);
    lanes.each_word[lane] = row[(uint)(own + dx) < (uint)width ? own + dx : own];
  }
  return lanes.words;
}

static inline Words median_of_three(Words a, Words b, Words c) {
  const Words low = LESSER(a, b), high = GREATER(a, b), capped = LESSER(high, c);
  return GREATER(low, capped);
}

INLINE Words median_index(Words window[5][5]) {
  Words highest_low = ALL(uint, 0), lowest_high = ~highest_low, middles[3];
#pragma unroll
  for (int row = 1; row < 4; ++row) {
    const Words a = window[row][1], b = window[row][2], c = window[row][3];
    const Words low = LESSER(LESSER(a, b), c), high = GREATER(GREATER(a, b), c);
    highest_low = GREATER(highest_low, low);
    lowest_high = LESSER(lowest_high, high);
    middles[row - 1] = median_of_three(a, b, c);
  }
  const Words middle = median_of_three(middles[0], middles[1], middles[2]);
  return median_of_three(highest_low, middle, lowest_high) >> 16;
}

INLINE Floats refined(Words window[5][5], int first, int count) {
  const Words chosen = median_index(window);
  // Each sum has a field of its own: fall and rise, and the voters' count and their steps plus 1.
  Words slopes = ALL(uint, 0), votes = slopes;
#pragma unroll
  for (int place = 0; place < 25; ++place) {
    const Words word = window[place / 5][place % 5], step = (word >> 16) - (chosen - 1u);
    const Ints near = step <= 2u;
    slopes = near ? slopes + ((word << 8 | (word & 255u)) & 0xFF00FFu) : slopes;
    votes = near ? votes + step + 256u : votes;
  }
  const Ints voters = CONVERT(int, votes >> 8), steps = CONVERT(int, votes & 255u) - voters;
  const Ints fall = CONVERT(int, slopes >> 16) - SLOPE_BIAS * voters;
  const Ints rise = CONVERT(int, slopes & 0xFFFFu) - SLOPE_BIAS * voters;
  const Ints index = CONVERT(int, chosen) - 1;
  const Ints steeper = GREATER(GREATER(fall, rise), 1);
  const Ints lean = GREATER(LESSER(fall - rise, steeper), -steeper);
  const Ints at_end = (index == 0) | (index == count - 1);
  const Floats fitted =
      CONVERT(float, lean* voters + 2 * steeper * steps) / CONVERT(float, 2 * steeper * voters);
  const Floats offset = at_end ? ALL(float, 0) : fitted;
  return index < 0 ? ALL(float, NAN) : CONVERT(float, index + first) + offset;
}

INLINE Floats refined_at(global const uint* rows[5], long x, int width, bool interior, int first,
                         int count) {
  Words window[5][5];
#pragma unroll
  for (int place = 0; place < 25; ++place) {
    const int dx = place % 5 - 2;
    window[place / 5][place % 5] = neighbours(rows[place / 5], x, dx, width,
                                              interior || (x + dx >= 0 && x + dx + LANES <= width));
  }
  return refined(window, first, count);
}

// `block` and `part` are left, top, columns and rows: of the winners, and of the output.
kernel void refine(global const uint* winners, int4 block, global float* output, int4 part,
                   int first, int count, int span) {
  const int begin = get_global_id(0) * span, row = get_global_id(1);
  if (row >= part.w) return;
  const int width = block.z, height = block.w;
  part.xy -= block.xy;
  winners += get_global_id(2) * (long)height * width;
  output += (get_global_id(2) * (long)part.w + row) * part.z;
  global const uint* rows[5];
#pragma unroll
  for (int i = 0; i < 5; ++i) {
    rows[i] = winners + (long)LESSER(GREATER(part.y + row + i - 2, 0), height - 1) * width;
  }
  for (int column = begin; column < LESSER(begin + span, part.z); column += LANES) {
    const int x = part.x + column;
    Lanes lanes;
    lanes.disparities = x >= 2 && x + 2 + LANES <= width
                            ? refined_at(rows, x, width, true, first, count)
                            : refined_at(rows, x, width, false, first, count);
    if (column + LANES <= part.z) {
      STORE(float, output + column, lanes.disparities);
    } else {
      for (int lane = 0; column + lane < part.z; ++lane) {
        output[column + lane] = lanes.each_disparity[lane];
      }
    }
  }
}
