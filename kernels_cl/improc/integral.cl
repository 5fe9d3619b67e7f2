// The integral image, in bands of BAND rows that do not wait for one another.
//
// A band starts from `carries`: each column's sum over all the rows above it. Pixels are (planes,
// rows, width, channels), and sums have a column of zeros before each row.

#include "common/scan.cl"
#include "improc/shares.cl"

DEFINE_SCANS(SUM)
#define ITSELF(v) (v)
DEFINE_INTEGRAL_ROW(next_row, T, SUM, ITSELF)

typedef struct {
  long pixel_rows, sum_rows, carry_rows;  // in each plane of the three blocks
  long width, channels;
  long first_carry;  // the row of `carries` for the first band: -1 at the top of the image
} Tile;

// Running sums down the columns of (planes, rows, count).
kernel void accumulate(global const SUM* restrict in, global SUM* restrict out, long count,
                       long rows) {
  in += get_global_id(1) * rows * count;
  out += get_global_id(1) * rows * count;
#if GPU
  FOR_SHARE(x, count) {
    SUM sum = 0;
    for (long y = 0; y < rows; ++y) out[y * count + x] = sum += in[y * count + x];
  }
#else
  FOR_SHARE(x, count) { out[x] = in[x]; }
  for (long y = 1; y < rows; ++y) {
    FOR_SHARE(x, count) { out[y * count + x] = out[(y - 1) * count + x] + in[y * count + x]; }
  }
#endif
}

#define ENTER_BAND                                                              \
  const long band = get_global_id(1), plane = get_global_id(2);                 \
  const long count = tile.width * tile.channels, pitch = count + tile.channels; \
  const long rows = min((long)BAND, tile.sum_rows - band * BAND);               \
  const long carry = tile.first_carry + band;                                   \
  pixels += (plane * tile.pixel_rows + band * BAND) * count;                    \
  sums += (plane * tile.sum_rows + band * BAND) * pitch + tile.channels;
#define CARRY(i) (carry < 0 ? 0 : carries[(plane * tile.carry_rows + carry) * count + (i)])

#if GPU
// First down the columns, an item to each.
kernel void down_columns(global const T* pixels, global const SUM* carries, global SUM* sums,
                         Tile tile) {
  ENTER_BAND
  const long i = (long)get_global_id(0) - tile.channels;
  if (i >= count) return;
  SUM sum = i < 0 ? 0 : CARRY(i);
  for (long y = 0; y < rows; ++y) {
    if (y > 0 && i >= 0) sum += pixels[(y - 1) * count + i];
    sums[y * pitch + i] = sum;
  }
}

// Then along the rows, a group to each.
kernel void along_rows(global SUM* sums, Tile tile) {
  local SUM shared[MOST_ITEMS];
  const long row = get_global_id(1) * (tile.width + 1) * tile.channels;
  SCAN_NAME(scan_row, SUM)(sums + row + get_global_id(2), tile.width + 1, tile.channels, shared);
}
#else
// An item makes a band in one sweep, so each sum is written once and read back from the cache.
kernel void bands(global const T* pixels, global const SUM* carries, global SUM* sums, Tile tile) {
  ENTER_BAND
  for (long y = 0; y < rows; ++y) {
    global SUM* row = sums + y * pitch;
    for (long channel = 0; channel < tile.channels; ++channel) {
      row[channel - tile.channels] = 0;
      SUM sum = 0;
      if (y == 0) {
        for (long i = channel; i < count; i += tile.channels) row[i] = sum += CARRY(i);
      } else if (tile.channels == 1) {
        next_row(pixels + (y - 1) * count, row - pitch, row, count);
      } else {
        for (long i = channel; i < count; i += tile.channels) {
          sum += pixels[(y - 1) * count + i];
          row[i] = row[i - pitch] + sum;
        }
      }
    }
  }
}
#endif
