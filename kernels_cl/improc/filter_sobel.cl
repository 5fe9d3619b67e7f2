// Sobel's gradient along AXIS (0, 1, 2 for x, y, z, or 3 for the magnitude), over DEPTH planes.
//
// It is bound by memory, so the CPU kernel goes straight from the input's rows to the output with
// nothing in between, in the narrowest type that holds the sums, and streams aligned vectors. A
// vector at the end of a row is computed like any other, and its outer lanes are then replaced.

#include "improc/filter_patches.cl"

#define SMOOTH(a, b, c) ((a) + (c) + (b) + (b))
#define ALONG_X(AT, z) \
  SMOOTH(AT(z, 0, 2) - AT(z, 0, 0), AT(z, 1, 2) - AT(z, 1, 0), AT(z, 2, 2) - AT(z, 2, 0))
#define ALONG_Y(AT, z) \
  SMOOTH(AT(z, 2, 0) - AT(z, 0, 0), AT(z, 2, 1) - AT(z, 0, 1), AT(z, 2, 2) - AT(z, 0, 2))
#define ALONG_Z(AT, y) \
  SMOOTH(AT(2, y, 0) - AT(0, y, 0), AT(2, y, 1) - AT(0, y, 1), AT(2, y, 2) - AT(0, y, 2))
#if DEPTH == 1
#define GRADIENT(ALONG, AT) ALONG(AT, 0)
#else
#define GRADIENT(ALONG, AT) SMOOTH(ALONG(AT, 0), ALONG(AT, 1), ALONG(AT, 2))
#endif

#if AXIS == 0
#define SOBEL(AT) GRADIENT(ALONG_X, AT)
#elif AXIS == 1
#define SOBEL(AT) GRADIENT(ALONG_Y, AT)
#elif AXIS == 2
#define SOBEL(AT) GRADIENT(ALONG_Z, AT)
#else
INLINE Work magnitude(Work x, Work y, Work z) {
#if IN_IS_FLOAT
  // Keeps the squares from overflowing or vanishing.
  const Work size = fabs(x) + fabs(y) + fabs(z);
  const Work up = (Work)((WORK)0x1p80f), down = (Work)((WORK)0x1p-80f);
  const Work scale = size > (WORK)0x1p50f ? down : size < (WORK)0x1p-50f ? up : (Work)1;
  x *= scale, y *= scale, z *= scale;
  return sqrt(x * x + y * y + z * z) / scale;
#else
  return sqrt(x * x + y * y + z * z);
#endif
}
#if DEPTH == 1
#define SOBEL(AT) magnitude((Work)GRADIENT(ALONG_X, AT), (Work)GRADIENT(ALONG_Y, AT), (Work)0)
#else
#define SOBEL(AT) \
  magnitude((Work)GRADIENT(ALONG_X, AT), (Work)GRADIENT(ALONG_Y, AT), (Work)GRADIENT(ALONG_Z, AT))
#endif
#endif

#if LANES == 1

// An item goes down GPU_ROWS rows of one column, and keeps the rows that its windows share.
kernel void sobel(global const IN* in, global OUT* out, Stencil s) {
  const int x = get_global_id(0), top = get_global_id(1) * GPU_ROWS, plane = get_global_id(2);
  if (x >= stencil_width(&s)) return;
  int columns[3];
  for (int dx = 0; dx < 3; ++dx) columns[dx] = stencil_input_column(&s, x + dx * s.channels);
  WORK window[DEPTH][3][3] = {{{0}}};
  for (int y = top; y < min(top + GPU_ROWS, s.y.output) + 2; ++y) {
    for (int dz = 0; dz < DEPTH; ++dz) {
      const long row = stencil_input_row(&s, plane, dz, y);
      for (int dx = 0; dx < 3; ++dx) {
        window[dz][0][dx] = window[dz][1][dx];
        window[dz][1][dx] = window[dz][2][dx];
        window[dz][2][dx] = work_at(in, row, columns[dx]);
      }
    }
#define HELD(dz, dy, dx) window[dz][dy][dx]
    if (y >= top + 2) out[stencil_output_row(&s, plane, y - 2) + x] = (OUT)SOBEL(HELD);
  }
}

#else

typedef struct {
  long rows[DEPTH][3];
  int inner, outer;       // the outputs whose windows lie inside a row
  long earliest, latest;  // the outputs at which a vector's loads stay inside the block
} Rows;

INLINE Rows find_rows(const Stencil* s, int plane, int y) {
  Rows found;
  long least = LONG_MAX, most = 0;
#pragma unroll
  for (int i = 0; i < DEPTH * 3; ++i) {
    const long row = stencil_input_row(s, plane, i / 3, y + i % 3);
    found.rows[i / 3][i % 3] = row;
    least = row < least ? row : least;
    most = row > most ? row : most;
  }
  const long planes = (long)(s->planes / s->z.output) * s->z.input;
  const long size = planes * s->y.input * s->x.input * s->channels;
  found.inner = -s->x.first * s->channels;
  found.outer = found.inner + (s->x.input - 2) * s->channels;
  found.earliest = least < 0 ? LONG_MAX : found.inner - least;
  found.latest = size - most + found.inner - 2 * s->channels - LANES;
  return found;
}

INLINE Work inner_vector(global const IN* in, const Stencil* s, const Rows* rows, int x) {
#define LOADED(dz, dy, dx) load_work(in + rows->rows[dz][dy] - rows->inner + dx * s->channels + x)
  return SOBEL(LOADED);
}

// The `count` outputs from x on, wherever they lie.
INLINE Work edge_vector(global const IN* in, const Stencil* s, const Rows* rows, int x, int count) {
  const bool loadable = x >= rows->earliest && x <= rows->latest;
  Work pixels = loadable ? inner_vector(in, s, rows, x) : (Work)0;
  union {
    Work vector;
    WORK lanes[LANES];
  } numbers;
#pragma unroll
  for (int lane = 0; lane < LANES; ++lane) numbers.lanes[lane] = lane;
#pragma unroll 1
  for (int at = x; at < x + count; ++at) {
    if (loadable && at >= rows->inner && at < rows->outer) at = rows->outer;
    if (at >= x + count) break;
    const int columns[3] = {stencil_input_column(s, at), stencil_input_column(s, at + s->channels),
                            stencil_input_column(s, at + 2 * s->channels)};
#define FOUND(dz, dy, dx) work_at(in, rows->rows[dz][dy], columns[dx])
    pixels = numbers.vector == (WORK)(at - x) ? (Work)SOBEL(FOUND) : pixels;
  }
  return pixels;
}

kernel void sobel(global const IN* in, global OUT* out, Stencil s, Patches patches,
                  global WORK* no_scratch) {
  FOR_EACH_PATCH(patch, s, patches) {
    for (int y = patch.top; y < patch.top + patch.rows; ++y) {
      const Rows rows = find_rows(&s, patch.plane, y);
      global OUT* to = out + stencil_output_row(&s, patch.plane, y);
      const int end = patch.left + patch.width;
      const int last = rows.earliest == LONG_MAX ? -1 : min(end, rows.outer) - LANES;
      for (int x = patch.left; x < end;) {
        const int past = patches.streaming ? (size_t)(to + x) / sizeof(OUT) % LANES : 0;
        const int count = min(LANES - past, end - x);
        store_out(to + x, CONVERT(OUT, edge_vector(in, &s, &rows, x, count)), count,
                  patches.streaming);
        x += count;
        if (x < rows.inner) continue;
        for (; x <= last; x += LANES) {
          store_out(to + x, CONVERT(OUT, inner_vector(in, &s, &rows, x)), LANES, patches.streaming);
        }
      }
    }
  }
  END_STREAMING();
}

#endif
