// The median of a large window of any type on a CPU, at the cost of the window's side.
//
// A work-item sorts the pixels of a patch once, which gives each a rank of its own. A window is
// then a set of bits, one for each rank. It snakes through the patch, a step changes one edge of
// it, and the median is found by counting bits from where it last was.

#include "improc/filter_patches.cl"

typedef struct {
  global WORK* keys;
  global uint* places;
} Pixels;

INLINE int digit_of(WORK key, int digit) {
  const int sign = (WORK)-1 < 0 && digit + 1 == sizeof(WORK) ? 0x80 : 0;
  return (uchar)(key >> 8 * digit) ^ sign;
}

// A radix sort. It leaves the result in `pixels`, and may exchange the two.
INLINE void sort_pixels(Pixels* pixels, Pixels* spare, int count) {
  for (int digit = 0; digit < sizeof(WORK); ++digit) {
    int starts[256];
    for (int bin = 0; bin < 256; ++bin) starts[bin] = 0;
    for (int i = 0; i < count; ++i) ++starts[digit_of(pixels->keys[i], digit)];
    if (starts[digit_of(pixels->keys[0], digit)] == count) continue;
    for (int bin = 0, start = 0; bin < 256; ++bin) {
      start += starts[bin];
      starts[bin] = start - starts[bin];
    }
    for (int i = 0; i < count; ++i) {
      const WORK key = pixels->keys[i];
      const int to = starts[digit_of(key, digit)]++;
      spare->keys[to] = key;
      spare->places[to] = pixels->places[i];
    }
    const Pixels sorted = *spare;
    *spare = *pixels;
    *pixels = sorted;
  }
}

typedef struct {
  global ulong* bits;
  uint word;  // in which the median last was
  int below;  // bits that are set in the words before it
} Window;

// Adds (change 1) or removes (-1) `count` ranks that lie `step` apart.
INLINE void change_edge(Window* window, global const uint* ranks, int count, int step, int change) {
  int below = 0;
  for (int i = 0; i < count; ++i) {
    const uint rank = ranks[i * step];
    window->bits[rank / 64] ^= 1UL << rank % 64;
    below += rank / 64 < window->word;
  }
  window->below += change * below;
}

INLINE uint find_rank(Window* window, int wanted) {
  while (window->below > wanted) window->below -= (int)popcount(window->bits[--window->word]);
  while (window->below + (int)popcount(window->bits[window->word]) <= wanted) {
    window->below += (int)popcount(window->bits[window->word++]);
  }
  const ulong bits = window->bits[window->word];
  uint bit = 0;
#pragma unroll
  for (int part = 32; part > 0; part /= 2) {
    bit += (int)popcount(bits << (64 - bit - part)) <= wanted - window->below ? part : 0;
  }
  return window->word * 64 + bit;
}

// `ranks` is indexed by y, z, x, with `across` columns.
INLINE void snake(global OUT* to, global const WORK* sorted, global const uint* ranks,
                  Window window, const Stencil* s, int across, int rows) {
  const int wide = s->x.window, deep = s->z.window, lines = s->y.window * deep;
  const int last = across - wide, wanted = wide * lines / 2;
  for (int line = 0; line < lines; ++line) change_edge(&window, ranks + line * across, wide, 1, 1);
  for (int y = 0, x = 0; y < rows; ++y, to += stencil_width(s)) {
    for (int dz = 0; y > 0 && dz < deep; ++dz, ranks += across) {
      change_edge(&window, ranks + x, wide, 1, -1);
      change_edge(&window, ranks + lines * across + x, wide, 1, 1);
    }
    for (const int way = y % 2 == 0 ? 1 : -1;; x += way) {
      const WORK key = sorted[find_rank(&window, wanted)];
      to[x * s->channels] = FLIP(key);
      if (x == (way > 0 ? last : 0)) break;
      change_edge(&window, ranks + (way > 0 ? x : x + wide - 1), lines, across, -1);
      change_edge(&window, ranks + (way > 0 ? x + wide : x - 1), lines, across, 1);
    }
  }
}

// The scratch holds two arrays of places and two of keys, each of `most` entries.
kernel void median(global const IN* in, global OUT* out, Stencil s, Patches patches,
                   global WORK* scratch, int most) {
  global uint* places = (global uint*)(scratch + get_global_id(0) * patches.scratch);
  global WORK* keys = (global WORK*)(places + 2L * most);
  FOR_EACH_PATCH(patch, s, patches) {
    for (int c = 0; c < min(s.channels, patch.width); ++c) {
      Pixels pixels = {keys, places}, spare = {keys + most, places + most};
      const int across = (patch.padded - c + s.channels - 1) / s.channels;
      int count = 0;
      for (int line = 0; line < (patch.rows + s.y.window - 1) * s.z.window; ++line) {
        const long row =
            stencil_input_row(&s, patch.plane, line % s.z.window, patch.top + line / s.z.window);
        for (int x = c; x < patch.padded; x += s.channels, ++count) {
          keys[count] = work_at(in, row, stencil_input_column(&s, patch.left + x));
          places[count] = count;
        }
      }
      sort_pixels(&pixels, &spare, count);
      global uint* ranks = spare.places;
      for (int rank = 0; rank < count; ++rank) ranks[pixels.places[rank]] = rank;
      const Window window = {(global ulong*)spare.keys, 0, 0};
      for (int word = 0; word <= count / 64; ++word) window.bits[word] = 0;
      snake(output_row(out, &s, &patch, 0) + c, pixels.keys, ranks, window, &s, across, patch.rows);
    }
  }
}
