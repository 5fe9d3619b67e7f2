// For CPUs: one band of a pyramid level and its integral images, row by row, while each row is
// still in the cache. Rows are handled 32 pixels at a time as 16 even and 16 odd ones, which
// halves the scans and is the layout that a step of 2 needs. Scratch rows are padded to suit.
#include "cascade/stages.cl"
#include "common/scan.cl"

DEFINE_SCANS(uint)

// Bilinear, in 8.8 fixed point: down the whole image row first, then across at each tap.
INLINE void resample_row(global const uchar* frame, int image_width, uint row_tap,
                         global const uint* taps, int width, global ushort* blended,
                         global uchar* pixels) {
  global const uchar* upper = frame + (long)(row_tap >> 8) * image_width;
  global const uchar* lower = frame + (long)((row_tap + 255) >> 8) * image_width;
  const ushort below = row_tap & 255, above = 256 - below;
  int x = 0;
  for (; x + 16 <= image_width; x += 16) {
    const uchar16 a = LOAD_VECTOR(uchar, 16, upper + x), b = LOAD_VECTOR(uchar, 16, lower + x);
    STORE_VECTOR(ushort, 16, blended + x,
                 convert_ushort16(a) * above + convert_ushort16(b) * below);
  }
  for (; x < image_width; ++x) blended[x] = upper[x] * above + lower[x] * below;

  for (x = 0; x < width; x += 16) {
#define PAIR(lane) as_uint(LOAD_VECTOR(ushort, 2, blended + (taps[x + lane] >> 8)))
#define PAIRS(lane) (uint4)(PAIR(lane), PAIR(lane + 1), PAIR(lane + 2), PAIR(lane + 3))
    const uint16 pairs = (uint16)(PAIRS(0), PAIRS(4), PAIRS(8), PAIRS(12));
    const uint16 left = pairs & 0xFFFF, right = pairs >> 16, across = LOAD(taps + x) & 255;
    const uint16 values = ((left << 8) + (right - left) * across + 32768) >> 16;
    STORE_VECTOR(uchar, 16, pixels + x, convert_uchar16(values));
  }
}

typedef struct {
  uint16 even, odd;
} Columns;

// The sums of all that lies left of each of 32 columns.
INLINE Columns row_prefix(uint16 even, uint16 odd, uint16* carry) {
  const uint16 scanned = scan16_uint(even + odd);
  Columns prefix;
  prefix.odd = *carry + scanned - odd;
  prefix.even = prefix.odd - even;
  *carry += scanned.sf;
  return prefix;
}

INLINE uint16 interleave(uint8 a, uint8 b) {
  return (uint16)(a.s0, b.s0, a.s1, b.s1, a.s2, b.s2, a.s3, b.s3, a.s4, b.s4, a.s5, b.s5, a.s6,
                  b.s6, a.s7, b.s7);
}

INLINE void add_columns(const Batch* batch, int step, int x, Columns terms, global const uint* base,
                        global uint* row) {
  const int first = step == 1 ? x : x / 2;
  const int second = first + (step == 1 ? 16 : batch->odd_columns);
  const uint16 low = step == 1 ? interleave(terms.even.lo, terms.odd.lo) : terms.even;
  const uint16 high = step == 1 ? interleave(terms.even.hi, terms.odd.hi) : terms.odd;
  STORE_VECTOR(uint, 16, row + first, LOAD(base + first) + low);
  STORE_VECTOR(uint, 16, row + second, LOAD(base + second) + high);
}

// Adds to the running sums of every other diagonal, from number `first` on.
INLINE uint16 add_to_diagonals(global uint* diagonals, int count, int first, uint16 terms) {
  global uint* at = diagonals + (first & 1) * count + (first >> 1);
  const uint16 sums = LOAD(at) + terms;
  STORE_VECTOR(uint, 16, at, sums);
  return sums;
}

// Makes row y of the tables from the pixels above it. Row 0 is zero. `diagonals` holds four arrays
// of `count`: even and odd, rising and falling. search_host.cpp explains the tilted sums.
INLINE void integrate_row(const Batch* batch, global const Band* band, int y,
                          global const uchar* pixels, global uint* tables, global uint* diagonals,
                          int count) {
  const int step = band->step, width = band->width;
  global uint* row = tables + y * batch->row;
  uint16 sum = 0, squares = 0, previous = 0;
  for (int x = 0; x <= width; x += 32) {
    const uint16 pairs =
        convert_uint16(LOAD_VECTOR(ushort, 16, (global const ushort*)(pixels + x)));
    const uint16 even = pairs & 255, odd = pairs >> 8;
    const Columns prefix = row_prefix(even, odd, &sum);
    add_columns(batch, step, x, prefix, row - batch->row, row);
#if !LBP
    add_columns(batch, step, x, row_prefix(even * even, odd * odd, &squares),
                row + batch->squares - batch->row, row + batch->squares);
    if (batch->tilted) {
      global uint* falling = diagonals + 2 * count;
      const uint16 left =
          (uint16)(previous.sf, prefix.odd.s012, prefix.odd.s3456, prefix.odd.s789abcde);
      const int up = x + y, down = x - y + band->height;
      Columns tilted;
      tilted.even = add_to_diagonals(diagonals, count, up, prefix.even) -
                    add_to_diagonals(falling, count, down, left);
      tilted.odd = add_to_diagonals(diagonals, count, up + 1, prefix.odd) -
                   add_to_diagonals(falling, count, down + 1, prefix.even);
      add_columns(batch, step, x, tilted, tables, row + batch->tilted);
      previous = prefix.odd;
    }
#endif
  }
}
