// Places triangles by particle swarms, and refits them by annealing. search_host.cpp states the
// same steps in plain C++.
//
// A work-group flies one swarm, or refits one triangle, from start to finish. No group reads what
// another writes in the same launch, and nothing is atomic, so a seed always gives the same
// triangles. search_cpu.cl and search_gpu.cl add the kernels that fill the tables.
#include "triangles/score.cl"

// As in search.hpp.
#define MOST_PARTICLES 128
typedef struct {
  int particles, sowings, iterations;
  float inertia, pull, scouts;
} Swarm;

typedef struct {
  float left, top, right, bottom;
} Bounds;

typedef struct {
  Bounds bounds;
  float reach;
  int x, y, width, height;
  int first_cell;
} Window;

// A xorshift generator per candidate.
INLINE bits start_random(uint seed, int stream) {
  bits state = seed + as_bits(stream * PACK + CANDIDATE) * 0x9E3779B9u;
  state = (state ^ (state >> 16)) * 0x85EBCA6Bu;
  state = (state ^ (state >> 13)) * 0xC2B2AE35u;
  return (state ^ (state >> 16)) | 1u;
}

// Strictly between 0 and 1.
INLINE real uniform(bits* state) {
  *state ^= *state << 13;
  *state ^= *state >> 17;
  *state ^= *state << 5;
  return (to_real(*state >> 9) + 0.5f) * 0x1p-23f;
}

INLINE real either_way(bits* state) { return 2 * uniform(state) - 1; }

// A float's bits are nearly its logarithm, which is near enough to shape random numbers.
INLINE real rough_log2(real value) { return to_real(as_whole(value) - 0x3F800000) * 0x1p-23f; }
INLINE real rough_exp2(real power) { return as_real(to_whole(power * 0x1p23f) + 0x3F800000); }

INLINE real gumbel(bits* state) {
  return -M_LN2_F * rough_log2(-M_LN2_F * rough_log2(uniform(state)));
}

INLINE void keep_inside(Pack* pack, Bounds bounds) {
#pragma unroll
  for (int i = 0; i < 6; i += 2) {
    pack->corner[i] = within(pack->corner[i], bounds.left, bounds.right);
    pack->corner[i + 1] = within(pack->corner[i + 1], bounds.top, bounds.bottom);
  }
}

// The leader with one corner moved, or now and then all three, by steps of many sizes.
INLINE void scout(const Facet* leader, float reach, bits* random, real* corner) {
  const real step = reach * rough_exp2(-3.5f * uniform(random));
  const whole moved = to_whole(4 * uniform(random));
#pragma unroll
  for (int i = 0; i < 6; ++i) {
    const real own = moved == i / 2 ? step : (moved == 3 ? 0.5f * step : (real)0);
    corner[i] = leader->corner[i] + own * either_way(random);
  }
}

// Random triangles around pixels that are drawn in proportion to their error.
INLINE void sow(Pack* pack, Table table, global const float* row_errors, float error, float size,
                bits* random) {
  const whole y = row_reaching(row_errors, table.height, error * uniform(random));
  const whole first = y * (table.width + 1);
  const real in_row = error_before(table.cells, first + table.width) * uniform(random);
  whole x = 0;
  for (int left = table.width; left > 1; left -= left / 2) {
    x = error_before(table.cells, first + x + left / 2) < in_row ? x + left / 2 : x;
  }
  const real radius = size * rough_exp2(1.5f * either_way(random));
  for (int i = 0; i < 6; ++i) {
    pack->corner[i] = to_real(i % 2 == 0 ? x : y) + 0.5f + radius * either_way(random);
  }
}

typedef struct {
  real position[6], velocity[6], best[6];
  real best_gain;
} Particles;

INLINE void scatter(Particles* particles, const Facet* leader, float size, bits* random) {
  for (int i = 0; i < 6; ++i) {
    particles->position[i] = leader->corner[i] + 0.5f * size * either_way(random);
    particles->best[i] = particles->position[i];
    particles->velocity[i] = 0;
  }
  particles->best_gain = -MAXFLOAT;
}

// Each particle is drawn towards its own best place and the leader's. Some scout instead.
INLINE void fly(Particles* particles, const Facet* leader, Swarm swarm, float size, bits* random,
                Pack* pack) {
  scout(leader, 0.3f * size, random, pack->corner);
  const whole scouting = uniform(random) < swarm.scouts;
  for (int i = 0; i < 6; ++i) {
    const real here = particles->position[i];
    const real velocity = swarm.inertia * particles->velocity[i] +
                          swarm.pull * uniform(random) * (particles->best[i] - here) +
                          swarm.pull * uniform(random) * (leader->corner[i] - here);
    particles->velocity[i] = scouting ? particles->velocity[i] : velocity;
    particles->position[i] = scouting ? here : here + velocity;
    pack->corner[i] = scouting ? pack->corner[i] : here + velocity;
  }
}

INLINE void remember(Particles* particles, const Pack* pack) {
  const whole better = pack->gain > particles->best_gain;
  for (int i = 0; i < 6; ++i) particles->best[i] = better ? pack->corner[i] : particles->best[i];
  particles->best_gain = better ? pack->gain : particles->best_gain;
}

// Each group finds one triangle to go on top.
kernel void fly_swarms(global float16* cells, global const float* row_errors, Rules rules,
                       Swarm swarm, Bounds bounds, float size, uint seed, global Facet* found) {
  SHARED Board board;
  SHARED Particles flock[MOST_PARTICLES / LANES];
  const Table table = {cells, 0, 0, rules.width, rules.height};
  bits random = start_random(seed, get_group_id(0));
  const float error = total_error(row_errors, rules.height);

  Facet leader = {{0}, {0}, 0, 0};
  float bar = -MAXFLOAT;
  const int packs = (swarm.particles + PACK - 1) / PACK;
  for (int turn = -swarm.sowings * packs; turn < swarm.iterations * packs; ++turn) {
    const int number = (turn + swarm.sowings * packs) % packs;
    SHARED Particles* kept = flock + number * ABREAST + SUBGROUP_NUMBER;
    Particles particles;
    Pack pack;
    if (turn < 0) {
      sow(&pack, table, row_errors, error, size, &random);
    } else {
      if (turn < packs) {
        scatter(&particles, &leader, size, &random);
      } else {
        particles = *kept;
      }
      fly(&particles, &leader, swarm, size, &random, &pack);
    }
    keep_inside(&pack, bounds);
    score(&pack, table, rules, &board);
    if (PLACE_IN_SUBGROUP == 0 && turn >= 0) {
      remember(&particles, &pack);
      *kept = particles;
    }
    const real key = number * PACK + CANDIDATE < swarm.particles ? pack.gain : (real)-MAXFLOAT;
    bar = elect(&pack, key, bar, &leader, &board);
  }
  appraise(&leader, table, rules, &board);
  if (WORK_ITEM == 0) found[get_group_id(0)] = leader;
}

INLINE int best_of(global const Facet* found, int finds) {
  int best = 0;
  for (int i = 1; i < finds; ++i) best = found[i].gain > found[best].gain ? i : best;
  return best;
}

// Copies the pixels from `x` to `end` as triangle `number` sees them, if those from `first` up to
// it stand still. The copies lie in cells, which are twice their size.
INLINE void copy_under(global const Facet* facets, int first, int number,
                       global const Pixel* pixel_row, int y, int x, int end, global Pixel* copy) {
  for (int i = 0; i < end - x; ++i) copy[2 * i] = pixel_row[x + i];
  for (int k = first; k < number; ++k) apply(LIFT | PAINT, facets[k], copy, 2, y, x, end);
  apply(LIFT, facets[number], copy, 2, y, x, end);
}

// The whole group moves triangle `number` about its window, whose table is filled.
INLINE void anneal(global const Facet* facets, int number, Window window, global float16* cells,
                   Rules rules, int steps, float temperature, uint seed, global Facet* refitted,
                   SHARED Board* board) {
  const Table table = {cells + window.first_cell, window.x, window.y, window.width, window.height};
  bits random = start_random(seed, number);
  Facet leader = facets[number];
  for (int step = 0; step < steps; ++step) {
    Pack pack;
    scout(&leader, window.reach, &random, pack.corner);
    for (int i = 0; i < 6; ++i) {
      pack.corner[i] = CANDIDATE == 0 ? (real)leader.corner[i] : pack.corner[i];
    }
    keep_inside(&pack, window.bounds);
    score(&pack, table, rules, board);
    elect(&pack, pack.gain + temperature * gumbel(&random), -MAXFLOAT, &leader, board);
  }

  // The old triangle first, which the leader must beat.
  Facet chosen = facets[number];
  for (int turn = 0; turn < 2; ++turn) {
    Facet rival = chosen;
    if (turn == 1) rival = leader;
    appraise(&rival, table, rules, board);
    if (turn == 0 || rival.gain + 8 * temperature > chosen.gain) chosen = rival;
  }
  if (WORK_ITEM == 0) refitted[number] = chosen;
}

// Paints those from `begin` to `end` of all `count` triangles. For a sweep, the finished canvas is
// left as the first of them sees it. A work-item has a run of pixels in one row.
kernel void repaint(global const Facet* facets, int begin, int end, int count, float4 background,
                    int for_sweep, global const float4* goal, Rules rules, int run,
                    global Pixel* pixels) {
  const int y = get_global_id(1), first = get_global_id(0) * run;
  const int last = min(first + run, rules.width);
  if (y >= rules.height || first >= last) return;
  pixels += y * rules.width + first;
  goal += y * rules.width + first;
  if (begin == 0) {
    for (int x = 0; x < last - first; ++x) pixels[x].under = (float4)(background.xyz, 1);
  }
  for (int k = begin; k < end; ++k) apply(BURY | PAINT, facets[k], pixels, 1, y, first, last);
  if (end < count) return;
  for (int x = 0; x < last - first; ++x) {
    const float4 picture = pixels[x].under;
    pixels[x].residual = (float4)(goal[x].xyz - picture.xyz, 0);
    pixels[x].under = for_sweep ? (float4)(background.xyz, picture.w) : (float4)(picture.xyz, 1);
  }
}

// Moves the canvas up past a batch, putting each refitted triangle in place of the old one.
kernel void replace(global const Facet* facets, global const Facet* refitted, int begin, int end,
                    Rules rules, int run, global Pixel* pixels) {
  const int y = get_global_id(1), first = get_global_id(0) * run;
  const int last = min(first + run, rules.width);
  if (y >= rules.height || first >= last) return;
  pixels += y * rules.width + first;
  for (int k = begin; k < end; ++k) {
    apply(LIFT, facets[k], pixels, 1, y, first, last);
    apply(PAINT, refitted[k], pixels, 1, y, first, last);
  }
}
