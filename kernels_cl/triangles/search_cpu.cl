// The search on a CPU. A work-item fills whole rows of a table, and the one that refits a triangle
// fills that table itself, so that it is still in the cache.
#include "triangles/pack_cpu.cl"
#include "triangles/search.cl"

// Fills one row of a table. `pixels` may be the row's own cells, from the second on.
INLINE void tabulate(global float16* cells, global const Pixel* pixels, int step, int width,
                     global const float4* target, global const float4* goal, float own_weight) {
  float8 sums = 0;
  float weights = 0, errors = 0;
  for (int x = 0; x < width; ++x) {
    const Pixel pixel = pixels[x * step];
    const float4 lack = target[x] - pixel.under;
    const float weight = goal[x].w * pixel.under.w;
    const float16 moments = moments_in_picture(&pixel, lack, weight, own_weight);
    sums += moments.lo;
    weights += moments.s8;
    errors += weight * sum3(pixel.residual * pixel.residual);
    cells[x + 1] = (float16)(sums, (float4)(weights, pixel.under.xyz), (float4)(lack.xyz, errors));
  }
  cells[0] = 0;
}

// Paints the best find as triangle `number`, and renews its rows of the table. A work-item has a
// row. With no finds, it fills the whole table.
kernel void place_best(global const Facet* found, int finds, global Facet* facets, int number,
                       global Pixel* pixels, global const float4* target, global const float4* goal,
                       Rules rules, global float16* cells, global float* row_errors) {
  const int y = get_global_id(0), first = y * rules.width;
  if (y >= rules.height) return;
  if (finds > 0) {
    const Facet best = found[best_of(found, finds)];
    if (y == 0) facets[number] = best;
    if (!touches_row(&best, y)) return;
    apply(PAINT, best, pixels + first, 1, y, 0, rules.width);
  }
  global float16* row = cells + y * (rules.width + 1);
  tabulate(row, pixels + first, 1, rules.width, target + first, goal + first, rules.own_weight);
  row_errors[y] = row[rules.width].sf;
}

// Each work-item refits one triangle of the batch that starts at `first`.
kernel void refit(global const Facet* facets, global const Window* windows, int first,
                  global const Pixel* pixels, global const float4* target,
                  global const float4* goal, Rules rules, global float16* cells, int steps,
                  float temperature, uint seed, global Facet* refitted) {
  const int number = first + get_group_id(0);
  const Window window = windows[number];
  for (int row = 0; row < window.height; ++row) {
    const int y = window.y + row, start = y * rules.width + window.x;
    global float16* row_cells = cells + window.first_cell + row * (window.width + 1);
    global Pixel* copy = (global Pixel*)(row_cells + 1);
    copy_under(facets, first, number, pixels + y * rules.width, y, window.x,
               window.x + window.width, copy);
    tabulate(row_cells, copy, 2, window.width, target + start, goal + start, rules.own_weight);
  }
  Board board;
  anneal(facets, number, window, cells, rules, steps, temperature, seed, refitted, &board);
}
