// The steps of block matching that CPUs and GPUs share.
#include "stereo/search.cl"

// What is compared at one pixel: its value, or its horizontal Sobel gradient, clipped to 0 .. 2
// cap.
static inline int compared_at(global const PIXEL* image, int x, int y, const Search* search) {
  global const PIXEL* row = image + (long)y * search->width;
  if (search->cap == 0) return row[x];
  global const PIXEL* above = y > 0 ? row - search->width : row;
  global const PIXEL* below = y + 1 < search->height ? row + search->width : row;
  const int west = GREATER(x - 1, 0), east = LESSER(x + 1, search->width - 1);
  const int gradient =
      above[east] - above[west] + 2 * (row[east] - row[west]) + below[east] - below[west];
  return LESSER(GREATER(gradient >> search->shift, -search->cap), search->cap) + search->cap;
}

// The winner refined by a parabola, or NaN. It stays short of half a pixel, so that rounding it
// gives the winner back.
static inline Floats disparity_of(const Winner* winner, const Search* search) {
  const Ints index = CONVERT(int, winner->index);
  const Ints none = CONVERT(int, winner->best == NO_COST);
  const Ints alone = CONVERT(int, winner->rival == NO_COST);
  const Ints at_end =
      CONVERT(int, (winner->before == NO_COST) | (winner->after == NO_COST) | last_one_won(winner));
  const Floats fall = CONVERT(float, winner->before - winner->best);
  const Floats rise = CONVERT(float, winner->after - winner->best);
  const Floats vertex = (fall - rise) / (2.0f * (fall + rise));
  const Floats limit = ALL(float, 0.5f - 0x1p-15f);
  const Floats offset = at_end ? ALL(float, 0) : GREATER(LESSER(vertex, limit), -limit);
  Ints unknown = none | is_ambiguous(winner, search);
  if (search->uniqueness >= 0 && search->count > 3) unknown |= alone;
  return unknown ? ALL(float, NAN) : CONVERT(float, index + search->first) + offset;
}
