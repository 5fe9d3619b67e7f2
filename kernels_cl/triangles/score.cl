// Scores triangles from running sums along the rows of the canvas.
//
// With u under a triangle, r the weighted residual and w the weight, painting it with colour c and
// alpha a lowers the error by 2a(c.Σr - Σr.u) - a²(c.c Σw - 2c.Σwu + Σwu.u). These nine moments
// give the best c and a in closed form, and the sum inside a triangle is the sum along its edges
// of the running sums. A cell is one cache line, so an edge costs two loads a row.
//
// Lanes of a cell: 0-2 Σwu, 3 Σwu.u, 4-6 Σr, 7 Σr.u, 8 Σw and f Σ(error) over the pixels to its
// left; 9-b u and c-e (target - u) of the nearest of those pixels alone.
#include "triangles/canvas.cl"

// As in search.hpp.
typedef struct {
  int width, height;
  float softness;
  float own_weight;
  float own_share;
  float least_alpha;
} Rules;

typedef struct {
  global float16* cells;  // a row has width + 1
  int x, y, width, height;
} Table;

INLINE float16 moments_of(float4 under, float4 residual, float weight) {
  float4 weighted = weight * under;
  weighted.w = sum3(weighted * under);
  residual.w = sum3(residual * under);
  return (float16)(weighted, residual, (float4)(weight, 0, 0, 0), (float4)(0));
}

// What a pixel adds to the running sums. `lack` is the target minus what lies under, and `weight`
// that of the pixel's error, as far as it shows.
INLINE float16 moments_in_picture(const Pixel* pixel, float4 lack, float weight, float own_weight) {
  const float4 residual = weight * pixel->residual + own_weight * lack;
  return moments_of(pixel->under, residual, weight * pixel->under.w + own_weight);
}

INLINE real gain_of(const real* m, const Pack* pack) {
  real linear = -m[7], square = m[3];
#pragma unroll
  for (int c = 0; c < 3; ++c) {
    linear += pack->colour[c] * m[4 + c];
    square += pack->colour[c] * (pack->colour[c] * m[8] - 2 * m[c]);
  }
  return pack->alpha * (2 * linear - pack->alpha * square);
}

// Sets the best colour and alpha, and their gain: see `solve` in moments.hpp.
INLINE void solve(const real* m, float least_alpha, Pack* pack) {
  const real weight = GREATER(m[8], 0.0f) + 1e-3f, share = 1 / weight;
  real mean[3], lack[3], variance = m[3] * share, flattening = 1e-6f - m[7] * share;
#pragma unroll
  for (int c = 0; c < 3; ++c) {
    mean[c] = m[c] * share;
    lack[c] = m[4 + c] * share;
    variance -= mean[c] * mean[c];
    flattening += lack[c] * mean[c];
  }
  variance = GREATER(variance, 0.0f) + 2e-6f;
  real alpha = within(flattening / variance, least_alpha, 1.0f);
  for (int round = 0; round < 2; ++round) {
    real above = flattening, below = variance;
#pragma unroll
    for (int c = 0; c < 3; ++c) {
      const real room = (lack[c] > 0 ? (real)0.5f : (real)-0.5f) - mean[c];
      const real pinned = fabs(lack[c]) > alpha * fabs(room) ? room : (real)0;
      above += pinned * lack[c];
      below += pinned * pinned;
    }
    alpha = within(above / below, least_alpha, 1.0f);
  }
#pragma unroll
  for (int c = 0; c < 3; ++c) {
    pack->colour[c] = within(mean[c] + lack[c] / alpha, -0.5f, 0.5f);
    const real shift = pack->colour[c] - mean[c];
    flattening += shift * lack[c];
    variance += shift * shift;
  }
  pack->alpha = alpha;
  pack->gain = weight * alpha * (2 * flattening - alpha * variance);
}

INLINE void add_edge(Tally* tally, Table table, real xa, real ya, real xb, real yb, real area) {
  const real top = within(LESSER(ya, yb), 0.0f, (float)table.height);
  const real bottom = within(GREATER(ya, yb), 0.0f, (float)table.height);
  const real slope = (xb - xa) / (ya == yb ? (real)1 : yb - ya);
  const real side = (yb - ya) * area > 0 ? (real)1 : (real)-1;
  const int rows = longest(to_whole(bottom) - to_whole(top)) + 1;
  real row = to_real(to_whole(top) + PLACE_IN_SUBGROUP);
  for (int i = PLACE_IN_SUBGROUP; i < rows; i += SUBGROUP, row += (float)SUBGROUP) {
    const real from = within(row, top, bottom), to = LESSER(row + 1, bottom);
    const real x = within(xa + (0.5f * (from + to) - ya) * slope, 0.0f, (float)table.width);
    const whole column = to_whole(LESSER(x, (real)(table.width - 1)));
    const real height = side * (to - from), right = height * (x - to_real(column));
    const whole y = to_whole(LESSER(from, (real)(table.height - 1)));
    add_cells(tally, table.cells, y * (table.width + 1) + column, height - right, right);
  }
}

// Gives each candidate its colour, alpha and gain, taking each edge at its middle in each row.
INLINE void score(Pack* pack, Table table, Rules rules, SHARED Board* board) {
  const real* c = pack->corner;
  const real area = 0.5f * ((c[2] - c[0]) * (c[5] - c[1]) - (c[4] - c[0]) * (c[3] - c[1]));
  real rim = 0;
  Tally tally;
  clear_tally(&tally);
  for (int a = 0, b = 4; a < 6; b = a, a += 2) {
    rim += GREATER(fabs(c[a] - c[b]), fabs(c[a + 1] - c[b + 1]));
    add_edge(&tally, table, c[b] - (float)table.x, c[b + 1] - (float)table.y, c[a] - (float)table.x,
             c[a + 1] - (float)table.y, area);
  }
  real moments[MOMENTS];
  finish_tally(&tally, board, moments);

  const real solid = 1 - rules.softness * rim / (6 * fabs(area) + 1.5f * rim + 1e-3f);
#pragma unroll
  for (int m = 0; m < 4; ++m) moments[m] *= solid;
  moments[8] *= solid;
  solve(moments, rules.least_alpha, pack);
  pack->gain = fabs(area) < 0.5f ? (real)0 : pack->gain;
}

// Solves one triangle again from the exact coverage of its pixels, and so that it also improves
// on those under it: see `appraise` in canvas.hpp.
INLINE void appraise(Facet* facet, Table table, Rules rules, SHARED Board* board) {
  float16 in_picture = 0, on_its_own = 0;
  for (int row = PLACE_IN_SUBGROUP; row < table.height; row += SUBGROUP) {
    if (!touches_row(facet, table.y + row)) continue;
    Span span;
    find_span(facet, table.y + row, table.x, table.x + table.width, &span);
    for (int x = span.begin + SUBGROUP_NUMBER; x < span.end; x += ABREAST) {
      global const float16* cell = table.cells + row * (table.width + 1) + x - table.x;
      const float covered = coverage(&span, x);
      const float squared = covered * (1 + rules.softness * (covered - 1));
      in_picture +=
          (cell[1] - cell[0]) * (float16)((float4)squared, (float4)covered, (float8)squared);
      on_its_own += moments_of(cell[1].s9abb, covered * cell[1].scdee, squared);
    }
  }
  real moments[MOMENTS], own[MOMENTS], mixed[MOMENTS];
  share_sum(in_picture, board, moments);
  share_sum(on_its_own, board, own);

  const real mix = to_real(((whole)1 << CANDIDATE) - 1) * 0x1p-9f;
  for (int m = 0; m < MOMENTS; ++m) mixed[m] = moments[m] + mix * own[m];
  Pack pack;
  for (int i = 0; i < 6; ++i) pack.corner[i] = facet->corner[i];
  solve(mixed, rules.least_alpha, &pack);
  const real gain = gain_of(moments, &pack), allowed = gain_of(own, &pack) / rules.own_share;
  pack.gain = LESSER(gain, allowed);
  elect(&pack, pack.gain, -MAXFLOAT, facet, board);
}
