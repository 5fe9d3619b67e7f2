// For GPUs: each step covers all the bands of a batch, whose tables lie one below another.
//
// With a step of 2 a table row holds its even columns first, so neighbouring work-items always
// read neighbouring words. The first stage runs on every window. Survivors are then appended to a
// list, again after every few stages, so that warps stay full; the counts never leave the device.
// The last few survivors would leave it idle, so each gets a whole group, which shares the trees.
#define LANES 1
#include "cascade/gray.cl"
#include "cascade/stages.cl"
#include "common/scan.cl"

DEFINE_SCANS(uint)

enum { FLAT, FAILED, PASSED };

typedef struct {
  uint window;
  uint place;  // twice its offset in the tables, plus 1 for a step of 2
} Survivor;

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

// This item's window, among items of columns, rows and bands; false if there is none.
INLINE bool own_window(const Batch* batch, global const Band* bands, Survivor* own) {
  const Band band = bands[get_global_id(2)];
  const int column = get_global_id(0), row = get_global_id(1);
  own->window = band.first_window + row * band.columns + column;
  own->place = 2 * ((band.first_row + row * band.step) * batch->row + column) + band.step - 1;
  return column < band.columns && row < band.rows;
}

typedef struct {
  global const uint* sums;
  global const Node* nodes;
  float norm;
} Window;

INLINE Window window_of(Survivor own, const Batch* batch, global const Node* nodes,
                        global const uint* tables) {
  const int step = 1 + (own.place & 1);
  global const uint* sums = tables + (own.place >> 1);
  const Window window = {sums, nodes_for(batch, nodes, step), contrast_norm(batch, sums, step)};
  return window;
}

kernel void first_stage(global const Band* bands, global const Stage* stages,
                        global const Node* nodes, Batch batch, global const uint* tables,
                        global uchar* verdicts) {
  Survivor own;
  if (!own_window(&batch, bands, &own)) return;
  const Window window = window_of(own, &batch, nodes, tables);
  verdicts[own.window] = window.norm == 0                                         ? FLAT
                         : passes(stages, window.nodes, window.sums, window.norm) ? PASSED
                                                                                  : FAILED;
}

// A window that is tried and fails skips the next, so one after an odd run of failures is skipped.
kernel void list_survivors(global const Band* bands, Batch batch, global const uchar* verdicts,
                           global Survivor* survivors, global uint* counters) {
  Survivor own;
  if (!own_window(&batch, bands, &own) || verdicts[own.window] != PASSED) return;
  uint run = 0;
  while (run < get_global_id(0) && verdicts[own.window - run - 1] == FAILED) ++run;
  if (run % 2 == 0) survivors[atomic_inc(counters + 1)] = own;
}

// Runs the stages from `first` to `end` on list number `list`, and makes the next list.
kernel void sift(global const Stage* stages, global const Node* nodes, Batch batch,
                 global const uint* tables, global const Survivor* from, global Survivor* to,
                 global uint* counters, int list, int first, int end) {
  const uint count = counters[list];
  for (uint i = get_global_id(0); i < count; i += get_global_size(0)) {
    const Window window = window_of(from[i], &batch, nodes, tables);
    int stage = first;
    while (stage < end && passes(stages + stage, window.nodes, window.sums, window.norm)) ++stage;
    if (stage == end) to[atomic_inc(counters + list + 1)] = from[i];
  }
}

// Runs the stages from `first` on, at least one, a group to a survivor. counters[0] counts the
// hits.
kernel void finish(global const Stage* stages, global const Node* nodes, Batch batch,
                   global const uint* tables, global const Survivor* from, global uint* hits,
                   global uint* counters, int list, int first, local uint* shared) {
  const uint count = counters[list];
  // One loop over both survivors and stages: PoCL 3 miscompiles barriers in nested loops that end
  // early.
  int stage = first;
  for (uint i = get_group_id(0); i < count;) {
    const Window window = window_of(from[i], &batch, nodes, tables);
    int votes = 0;
    for (int n = stages[stage].first + get_local_id(0); n < stages[stage].end;
         n += get_local_size(0)) {
      votes += votes_of(window.nodes, n, window.nodes[n].next_tree, window.sums, window.norm);
    }
    uint total;
    scan_group_uint(votes, shared, &total);
    const bool passed = as_int(total) >= stages[stage].threshold;
    const bool last = stage + 1 == batch.stage_count;
    if (passed && last && get_local_id(0) == 0) hits[atomic_inc(counters)] = from[i].window;
    stage = passed && !last ? stage + 1 : first;
    i += stage == first ? get_num_groups(0) : 0;
    barrier(CLK_LOCAL_MEM_FENCE);
  }
}
