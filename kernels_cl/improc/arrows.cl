// Arrows between neighbouring pixels: setting them uphill, and following them to a label.

#include "improc/grid.cl"

typedef struct {
  float of[LAST_ARROW + 1];
} Weights;

// Points to the neighbour up the steepest slope. On a level, later pixels count as higher.
kernel void ascend(Grid grid, global const float* restrict heights, global uchar* restrict arrows,
                   Weights inverse_lengths) {
  FOR_GRID {
    global const float* here = heights + IN_AT(x, y, z);
    int best = *here > 0 ? ARROW_TO_ITSELF : 0;
    float steepest = -1;
    if (best != 0) {
      const long reach = grid.is_volume;
      const bool inside = HAS_INPUT(x - 1, y - 1, z - reach) && HAS_INPUT(x + 1, y + 1, z + reach);
#pragma unroll
      for (int arrow = 1; arrow <= LAST_ARROW; ++arrow) {
        const int dx = ARROW_X(arrow), dy = ARROW_Y(arrow), dz = ARROW_Z(arrow);
        if (dz != 0 && reach == 0) continue;
        if (!inside && !HAS_INPUT(x + dx, y + dy, z + dz)) continue;
        const float there = here[ALONG(grid.strides, dx, dy, dz)];
        const float slope = there > *here ? (there - *here) * inverse_lengths.of[arrow]
                            : there == *here && arrow > ARROW_TO_ITSELF ? 0
                                                                        : -1;
        best = slope > steepest ? arrow : best;
        steepest = slope > steepest ? slope : steepest;
      }
    }
    arrows[OUT_AT(x, y, z)] = best;
  }
}

// A path is walked for this many steps. A longer one is left as a link to where the walk ended.
#define STEPS 32

// `links` gets -1 for a pixel that is done. `waiting` is set if a path leaves the tile unlabelled.
kernel void walk(Grid grid, global const uchar* restrict arrows, global const int* restrict known,
                 global int* restrict labels, global int* restrict links, global int* unfinished,
                 global long* waiting) {
  FOR_GRID {
    long u = x, v = y, w = z, at = IN_AT(x, y, z);
    int label = known[at], link = -1;
    for (int step = 0; label == 0 && arrows[at] != 0; ++step) {
      if (!HAS_OUTPUT(u, v, w)) {
        *waiting = 1;
        break;
      }
      if (step == STEPS) {
        link = OUT_AT(u, v, w);
        *unfinished = 1;
        break;
      }
      const int arrow = arrows[at];
      u += ARROW_X(arrow), v += ARROW_Y(arrow), w += ARROW_Z(arrow);
      at = IN_AT(u, v, w);
      label = known[at];
    }
    labels[OUT_AT(x, y, z)] = label;
    links[OUT_AT(x, y, z)] = link;
  }
}

// Each launch makes the links STEPS times as long. It reads only labels that were done before it.
kernel void hop(global const int* restrict links, global int* restrict longer, global int* labels,
                long count, global int* unfinished) {
  FOR_SHARE(i, count) {
    int link = links[i];
    for (int step = 0; link >= 0 && step < STEPS; ++step) {
      if (links[link] < 0) labels[i] = labels[link];
      link = links[link];
    }
    longer[i] = link;
    if (link >= 0) *unfinished = 1;
  }
}
