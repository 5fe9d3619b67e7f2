// The search on a GPU. Tables are filled in launches of their own, with a group for each row and
// neighbouring work-items on neighbouring pixels. Only the moves themselves, each of which follows
// from the last, are left to a group per swarm or triangle.
#include "common/scan.cl"
#include "triangles/pack_gpu.cl"
#include "triangles/search.cl"

DEFINE_SCANS(float)

// The moments and the error.
#define RUNNING_SUMS (MOMENTS + 1)
// A group that fills a row has from PACK to this many work-items.
#define MOST_IN_ROW 64

// The odd pitch keeps the sums in different banks.
typedef struct {
  float terms[RUNNING_SUMS][MOST_IN_ROW + 1];
} Stage;

// The whole group fills one row of a table, in runs of a pixel per work-item. `pixels` may be the
// row's own cells, from the second on. The ten sums are scanned side by side in local memory, each
// from left to right: that takes two barriers, and the difference of two cells is as precise as on
// a CPU.
INLINE void tabulate(global float16* cells, global const Pixel* pixels, int step, int width,
                     global const float4* target, global const float4* goal, float own_weight,
                     local Stage* stage) {
  float running = 0;
  for (int first = 0; first < width; first += WORK_ITEMS) {
    const int x = first + WORK_ITEM;
    float4 under = 0, lack = 0;
    float16 own = 0;
    if (x < width) {
      const Pixel pixel = pixels[x * step];
      const float weight = goal[x].w * pixel.under.w;
      under = pixel.under;
      lack = target[x] - under;
      own = moments_in_picture(&pixel, lack, weight, own_weight);
      own.s9 = weight * sum3(pixel.residual * pixel.residual);
    }
    float sums[RUNNING_SUMS] = {own.s0, own.s1, own.s2, own.s3, own.s4,
                                own.s5, own.s6, own.s7, own.s8, own.s9};
#pragma unroll
    for (int m = 0; m < RUNNING_SUMS; ++m) stage->terms[m][WORK_ITEM] = sums[m];
    barrier(CLK_LOCAL_MEM_FENCE);
    if (WORK_ITEM < RUNNING_SUMS) {
      local float* terms = stage->terms[WORK_ITEM];
      for (int i = 0; i < WORK_ITEMS; ++i) terms[i] = running += terms[i];
    }
    barrier(CLK_LOCAL_MEM_FENCE);
#pragma unroll
    for (int m = 0; m < RUNNING_SUMS; ++m) sums[m] = stage->terms[m][WORK_ITEM];
    if (x == 0) cells[0] = 0;
    if (x < width) {
      cells[x + 1] = (float16)((float4)(sums[0], sums[1], sums[2], sums[3]),
                               (float4)(sums[4], sums[5], sums[6], sums[7]),
                               (float4)(sums[8], under.xyz), (float4)(lack.xyz, sums[9]));
    }
  }
}

// Paints the best find as triangle `number`, and renews its rows of the table. With no finds, it
// fills the whole table.
kernel void place_best(global const Facet* found, int finds, global Facet* facets, int number,
                       global Pixel* pixels, global const float4* target, global const float4* goal,
                       Rules rules, global float16* cells) {
  local Stage stage;
  const int y = get_group_id(0), first = y * rules.width;
  int width = rules.width;
  if (finds > 0) {
    const Facet best = found[best_of(found, finds)];
    if (get_global_id(0) == 0) facets[number] = best;
    if (!touches_row(&best, y)) width = 0;
    for (int x = WORK_ITEM; x < width; x += WORK_ITEMS) {
      apply(PAINT, best, pixels + first + x, 1, y, x, x + 1);
    }
  }
  tabulate(cells + y * (rules.width + 1), pixels + first, 1, width, target + first, goal + first,
           rules.own_weight, &stage);
}

// One group sums the rows' errors from the top down, so that swarms can pick a row by bisection.
kernel void sum_row_errors(global const float16* cells, Rules rules, global float* row_errors) {
  local float shared[MOST_IN_ROW];
  for (int y = WORK_ITEM; y < rules.height; y += WORK_ITEMS) {
    row_errors[y] = error_before(cells, y * (rules.width + 1) + rules.width);
  }
  scan_row_float(row_errors, rules.height, 1, shared);
}

// Groups: rows, and the triangles of the batch that starts at `first`.
kernel void tabulate_windows(global const Facet* facets, global const Window* windows, int first,
                             global const Pixel* pixels, global const float4* target,
                             global const float4* goal, Rules rules, global float16* cells) {
  local Stage stage;
  const int row = get_group_id(0), number = first + get_group_id(1);
  const Window window = windows[number];
  const int width = row < window.height ? window.width : 0;
  const int y = window.y + row, start = y * rules.width + window.x;
  global float16* row_cells = cells + window.first_cell + row * (window.width + 1);
  global Pixel* copy = (global Pixel*)(row_cells + 1);
  for (int x = WORK_ITEM; x < width; x += WORK_ITEMS) {
    copy_under(facets, first, number, pixels + y * rules.width, y, window.x + x, window.x + x + 1,
               copy + 2 * x);
  }
  tabulate(row_cells, copy, 2, width, target + start, goal + start, rules.own_weight, &stage);
}

// Each group refits one triangle of that batch.
kernel void refit(global const Facet* facets, global const Window* windows, int first, Rules rules,
                  global float16* cells, int steps, float temperature, uint seed,
                  global Facet* refitted) {
  local Board board;
  const int number = first + get_group_id(0);
  anneal(facets, number, windows[number], cells, rules, steps, temperature, seed, refitted, &board);
}
