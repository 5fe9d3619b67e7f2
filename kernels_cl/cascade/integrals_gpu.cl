// For GPUs: the bands of a batch and their integral images, which lie one below another. Groups
// scan the rows, and then neighbouring work-items run down neighbouring columns of a band.
#include "cascade/stages.cl"
#include "common/scan.cl"

DEFINE_SCANS(uint)

INLINE uint resample(global const uchar* frame, int width, uint row_tap, uint column_tap) {
  global const uchar* upper = frame + (long)(row_tap >> 8) * width;
  global const uchar* lower = frame + (long)((row_tap + 255) >> 8) * width;
  const uint x0 = column_tap >> 8, x1 = (column_tap + 255) >> 8;
  const uint below = row_tap & 255, across = column_tap & 255;
  const uint left = upper[x0] * (256 - below) + lower[x0] * below;
  const uint right = upper[x1] * (256 - below) + lower[x1] * below;
  return (left * (256 - across) + right * across + 32768) >> 16;
}

// Items: a group for each table row of each band. Entry (x, y) becomes the sum of the level's
// pixels left of x in row y - 1.
kernel void sum_rows(global const uchar* gray, global const uint* taps, global const Band* bands,
                     Batch batch, global uint* tables, local uint* shared) {
  const Band band = bands[get_global_id(2)];
  const int y = get_global_id(1);
  global const uchar* frame = gray + (long)band.frame * batch.image_rows * batch.image_width;
  const int end = y <= band.height ? band.width + 1 : 0;
  uint sum = 0, squares = 0;
  for (int first = 0; first < end; first += get_local_size(0)) {
    const int x = first + get_local_id(0);
    const int at = (band.first_row + y) * batch.row + table_column(&batch, band.step, x);
    const uint pixel = x > 0 && x < end && y > 0
                           ? resample(frame, batch.image_width, taps[band.row_taps + y - 1],
                                      taps[band.column_taps + x - 1])
                           : 0;
    uint total;
    const uint prefix = sum + scan_group_uint(pixel, shared, &total);
    sum += total;
    if (x < end) tables[at] = prefix;
#if !LBP
    const uint square_prefix = squares + scan_group_uint(pixel * pixel, shared, &total);
    squares += total;
    if (x < end) tables[at + batch.squares] = square_prefix;
#endif
  }
}

// Items: diagonals, bands. Runs on the row sums, first for the rising diagonals and then for the
// falling ones. search_host.cpp explains the tilted sums.
kernel void sum_diagonals(global const Band* bands, Batch batch, global uint* tables, int falling) {
  const Band band = bands[get_global_id(1)];
  const int diagonal = get_global_id(0);
  uint sum = 0;
  for (int y = 0; y <= band.height; ++y) {
    const int x = falling ? diagonal - band.height + y : diagonal - y;
    if (x < 0 || x > band.width) continue;
    global uint* row = tables + (band.first_row + y) * batch.row;
    global uint* tilted = row + batch.tilted + table_column(&batch, band.step, x);
    sum += row[table_column(&batch, band.step, max(x - falling, 0))];
    *tilted = falling ? *tilted - sum : sum;
  }
}

// Items: columns, bands, and the plain and squared tables.
kernel void sum_columns(global const Band* bands, Batch batch, global uint* tables) {
  const Band band = bands[get_global_id(1)];
  const int x = get_global_id(0);
  if (x > band.width) return;
  global uint* entry = tables + get_global_id(2) * batch.squares + band.first_row * batch.row +
                       table_column(&batch, band.step, x);
  uint sum = 0;
  for (int y = 0; y <= band.height; ++y) entry[y * batch.row] = sum += entry[y * batch.row];
}
