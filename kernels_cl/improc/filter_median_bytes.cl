// The median of a large window of bytes on a CPU, at a cost that does not grow with it (Perreault
// and Hebert). See filter_patches.cl for the layout.
//
// Each column keeps a histogram of the window's rows, and the window's is the sum of its columns'.
// Both have two levels of 16 bins, each one vector of COUNT. The bins are cumulative, so a search
// is one comparison. The fine level of a window is brought up to date only where the median falls.

#include "improc/filter_patches.cl"

typedef PASTE(COUNT, 16) Bins;

#define BIAS ((WORK)-1 < 0 ? 0x80 : 0)

// One more in `bin`, and so in all that follow.
INLINE Bins one_in(int bin) {
  const Bins numbers = (Bins)(0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15);
  return numbers >= (COUNT)bin ? (Bins)1 : (Bins)0;
}

// The bin that holds the value of that rank.
INLINE int find_bin(Bins bins, COUNT rank) {
  const ulong2 before = as_ulong2(convert_char16(bins <= rank));
  return (popcount(before.x) + popcount(before.y)) / 8;
}

// `bins` holds 16 rows of fine histograms and one of coarse ones, each with an entry per column.
INLINE void count_line(global Bins* bins, int pitch, global const WORK* line, int width,
                       const Bins* ones) {
  for (int x = 0; x < width; ++x) {
    const int value = (uchar)line[x] ^ BIAS;
    bins[16 * pitch + x] += ones[value / 16];
    bins[value / 16 * pitch + x] += ones[value % 16];
  }
}

INLINE Bins sum_columns(global const Bins* columns, int count, int step) {
  Bins sum = 0;
  for (int i = 0; i < count; ++i) sum += columns[i * step];
  return sum;
}

// Slides the window along one channel of a row.
INLINE void sweep(global OUT* to, global const Bins* bins, int pitch, const Stencil* s, int width) {
  const int step = s->channels, span = s->x.window * step;
  const COUNT rank = (long)s->x.window * s->y.window * s->z.window / 2;
  global const Bins* columns = bins + 16 * pitch;
  Bins coarse = sum_columns(columns, s->x.window - 1, step);
  Bins fine[16];
  int fine_at[16];
  for (int bin = 0; bin < 16; ++bin) fine_at[bin] = -span;
  for (int x = 0; x < width; x += step) {
    coarse += columns[x + span - step];
    const int high = find_bin(coarse, rank);
    const union {
      Bins vector;
      COUNT lanes[16];
    } counted = {coarse};
    const COUNT below = high == 0 ? 0 : counted.lanes[high - 1];
    coarse -= columns[x];

    global const Bins* parts = bins + high * pitch;
    Bins window;
    if (2 * (x - fine_at[high]) > span) {
      window = sum_columns(parts + x, s->x.window, step);
    } else {
      window = fine[high];
#pragma unroll 1
      for (int at = fine_at[high]; at < x; at += step) window += parts[at + span] - parts[at];
    }
    fine[high] = window;
    fine_at[high] = x;
    to[x] = (16 * high + find_bin(window, rank - below)) ^ BIAS;
  }
}

// The scratch holds the histograms, then a line.
kernel void median(global const IN* in, global OUT* out, Stencil s, Patches patches,
                   global WORK* scratch) {
  global Bins* bins = (global Bins*)(scratch + get_global_id(0) * patches.scratch);
  global WORK* line = (global WORK*)(bins + 17L * patches.pitch);
  // One short of the pitch, so that the rows of histograms fall on different cache sets.
  const int pitch = patches.pitch - 1;
  Bins changes[2][16];
  for (int bin = 0; bin < 16; ++bin) {
    changes[0][bin] = one_in(bin);
    changes[1][bin] = -one_in(bin);
  }
  FOR_EACH_PATCH(patch, s, patches) {
    for (int i = 0; i < 17 * pitch; ++i) bins[i] = 0;
    for (int y = 1 - s.y.window; y < patch.rows; ++y) {
      for (int leaving = 0; leaving < (y > 0 ? 2 : 1); ++leaving) {
        for (int dz = 0; dz < s.z.window; ++dz) {
          load_line(line, in, &s, &patch, dz, leaving ? y - 1 : y + s.y.window - 1);
          count_line(bins, pitch, line, patch.padded, changes[leaving]);
        }
      }
      for (int c = 0; y >= 0 && c < min(s.channels, patch.width); ++c) {
        sweep(output_row(out, &s, &patch, y) + c, bins + c, pitch, &s, patch.width - c);
      }
    }
  }
}
