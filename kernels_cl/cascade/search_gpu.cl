// For GPUs: each step covers all the bands of a batch.
//
// With a step of 2 a table row holds its even columns first, so neighbouring work-items always
// read neighbouring words. The first stage runs on every window. Survivors are then appended to a
// list, again after every few stages, so that warps stay full; the counts never leave the device.
// The last few survivors would leave it idle, so each gets a whole group, which shares the trees.
#define LANES 1
#include "cascade/integrals_gpu.cl"
#include "common/to_gray.cl"

enum { FLAT, FAILED, PASSED };

typedef struct {
  uint window;
  uint place;  // twice its offset in the tables, plus 1 for a step of 2
} Survivor;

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
