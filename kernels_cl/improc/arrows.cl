// Arrows between neighbouring pixels: setting them uphill, and following them to a label.

#include "improc/grid.cl"

// The same as below, for 16 pixels that have all their neighbours.
INLINE uchar16 ascend_16(const Grid* grid, global const float* heights,
                         global const float* inverse_lengths) {
  const float16 here = vload16(0, heights);
  int16 best = ARROW_TO_ITSELF;
  float16 steepest = -1;
#pragma unroll
  for (int arrow = 1; arrow <= LAST_ARROW; ++arrow) {
    if (ARROW_Z(arrow) != 0 && grid->is_volume == 0) continue;
    const float16 there =
        vload16(0, heights + ALONG(grid->strides, ARROW_X(arrow), ARROW_Y(arrow), ARROW_Z(arrow)));
    const float16 slope = there == here ? (float16)(arrow > ARROW_TO_ITSELF ? 0 : -1)
                                        : (there - here) * inverse_lengths[arrow];
    const int16 steeper = (there >= here) & (slope > steepest);
    best = steeper ? (int16)arrow : best;
    steepest = steeper ? slope : steepest;
  }
  return convert_uchar16(best & (here > 0));
}

// Points to the neighbour up the steepest slope. On a level, later pixels count as higher.
kernel void ascend(Grid grid, global const float* restrict heights, global uchar* restrict arrows,
                   global const float* restrict inverse_lengths) {
  FOR_GRID {
    global const float* here = heights + IN_AT(x, y, z);
    const long reach = grid.is_volume;
    if (HAS_VECTOR && all(vload16(0, here) == 0)) {
      vstore16((uchar16)0, 0, arrows + OUT_AT(x, y, z));
      x += 15;
      continue;
    }
    if (HAS_VECTOR && HAS_INPUT(x - 1, y - 1, z - reach) && HAS_INPUT(x + 16, y + 1, z + reach)) {
      vstore16(ascend_16(&grid, here, inverse_lengths), 0, arrows + OUT_AT(x, y, z));
      x += 15;
      continue;
    }
    int best = *here > 0 ? ARROW_TO_ITSELF : 0;
    float steepest = -1;
    if (best != 0) {
      const bool inside = HAS_INPUT(x - 1, y - 1, z - reach) && HAS_INPUT(x + 1, y + 1, z + reach);
#pragma unroll
      for (int arrow = 1; arrow <= LAST_ARROW; ++arrow) {
        const int dx = ARROW_X(arrow), dy = ARROW_Y(arrow), dz = ARROW_Z(arrow);
        if (dz != 0 && reach == 0) continue;
        if (!inside && !HAS_INPUT(x + dx, y + dy, z + dz)) continue;
        const float there = here[ALONG(grid.strides, dx, dy, dz)];
        const float slope = there > *here ? (there - *here) * inverse_lengths[arrow]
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

#define MOVES(dy, dz) \
  {-1, dy, dz}, {0, dy, dz}, { 1, dy, dz }
#define PLANE_OF_MOVES(dz) MOVES(-1, dz), MOVES(0, dz), MOVES(1, dz)
constant Offset moves[LAST_ARROW + 1] = {
    {0, 0, 0}, PLANE_OF_MOVES(-1), PLANE_OF_MOVES(0), PLANE_OF_MOVES(1)};

// `links`, unless null, gets -1 for a pixel that is done. `waiting` is set if a path leaves the
// tile unlabelled.
kernel void walk(Grid grid, global const uchar* restrict arrows, global const int* restrict known,
                 global int* restrict labels, global int* restrict links, global int* unfinished,
                 global long* waiting) {
  long jumps[LAST_ARROW + 1];
  for (int arrow = 1; !GPU && arrow <= LAST_ARROW; ++arrow) {
    jumps[arrow] = ALONG(grid.strides, moves[arrow].x, moves[arrow].y, moves[arrow].z);
  }
  FOR_GRID {
    long u = x, v = y, w = z, at = IN_AT(x, y, z);
    if (HAS_VECTOR && links == 0 && all(vload16(0, arrows + at) == (uchar)0)) {
      vstore16(vload16(0, known + at), 0, labels + OUT_AT(x, y, z));
      x += 15;
      continue;
    }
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
      u += moves[arrow].x, v += moves[arrow].y, w += moves[arrow].z;
      at = GPU ? IN_AT(u, v, w) : at + jumps[arrow];
      label = known[at];
    }
    labels[OUT_AT(x, y, z)] = label;
    if (links != 0) links[OUT_AT(x, y, z)] = link;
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
