// Sobel's gradient along AXIS (0, 1, 2 for x, y, z, or 3 for the magnitude), over DEPTH planes.
//
// It is bound by memory, so the CPU kernel goes straight from the input's rows to the output with
// nothing in between, in the narrowest type that holds the sums, and streams aligned vectors. A
// vector at the end of a row is computed like any other, and its outer lanes are then replaced.
// A plane that fits the cache is bound by its loads, so it goes in bands of rows that share them.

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

#define EACH(i, count) _Pragma("unroll") for (int i = 0; i < (count); ++i)

#if LANES == 1

// Neighbours that are loaded or stored as one vector, where their address allows it.
#if RUN > 1
#define RUN_OF(T) PASTE(T, RUN)
#else
#define RUN_OF(T) T
#endif
typedef union {
  RUN_OF(IN) vector;
  IN each[RUN];
} InRun;
typedef union {
  RUN_OF(OUT) vector;
  OUT each[RUN];
} OutRun;

// A row of the windows of a run. `is_plain` says that all but its two ends lie side by side.
INLINE void load_row(WORK* to, global const IN* in, long row, const int* columns, bool is_plain) {
  if (is_plain && row >= 0 && (size_t)(in + row + columns[1]) % sizeof(InRun) == 0) {
    InRun run;
    run.vector = *(global const RUN_OF(IN)*)(in + row + columns[1]);
    EACH(i, RUN) to[i + 1] = work_of(run.each[i]);
  } else {
    EACH(i, RUN) to[i + 1] = work_at(in, row, columns[i + 1]);
  }
  to[0] = work_at(in, row, columns[0]);
  to[RUN + 1] = work_at(in, row, columns[RUN + 1]);
}

// An item goes down GPU_ROWS rows of RUN columns, and keeps the rows that its windows share.
kernel void sobel(global const IN* in, global OUT* out, Stencil s) {
  const int x = get_global_id(0) * RUN, top = get_global_id(1) * GPU_ROWS, plane = get_global_id(2);
  const int count = stencil_width(&s) - x;
  if (count <= 0) return;
  int columns[RUN + 2];
  EACH(i, RUN + 2) columns[i] = stencil_input_column(&s, x + i * s.channels);
  const bool is_plain = RUN > 1 && x + s.x.first >= -1 && x + s.x.first + RUN < s.x.input;
  long planes[DEPTH];
  EACH(dz, DEPTH) planes[dz] = stencil_input_plane(&s, plane, dz);
  out += stencil_output_row(&s, plane, top) + x;
  WORK window[DEPTH][3][RUN + 2] = {{{0}}};
  for (int y = top; y < min(top + GPU_ROWS, s.y.output) + 2; ++y) {
    const int at = border_index(y + s.y.first, s.y.input, s.border);
    EACH(dz, DEPTH) {
      EACH(i, RUN + 2) window[dz][0][i] = window[dz][1][i], window[dz][1][i] = window[dz][2][i];
      const long row =
          at < 0 || planes[dz] < 0 ? -1 : planes[dz] + (long)at * (s.x.input * s.channels);
      load_row(window[dz][2], in, row, columns, is_plain);
    }
    if (y < top + 2) continue;
    OutRun run;
#define HELD(dz, dy, dx) window[dz][dy][i + dx]
    EACH(i, RUN) run.each[i] = (OUT)SOBEL(HELD);
    if (count >= RUN && (size_t)out % sizeof(OutRun) == 0) {
      *(global RUN_OF(OUT)*)out = run.vector;
    } else {
      EACH(i, RUN) if (i < count) out[i] = run.each[i];
    }
    out += stencil_width(&s);
  }
}

#else

// An axis of the input block, with the offsets that stand for one step beyond each end.
typedef struct {
  long size, step, before, after;
} Axis;

INLINE void set_axis(Axis* axis, int extent, long step, int border) {
  axis->size = extent * step;
  axis->step = step;
  axis->before = border_index(-1, extent, border) * step;
  axis->after = border_index(extent, extent, border) * step;
}

// Negative for a zero.
INLINE long offset_on(const Axis* axis, long at) {
  if (at < 0) return axis->before + at + axis->step;
  return at < axis->size ? at : axis->after + at - axis->size;
}

// What one row of the output reads. `x` counts elements of that row.
typedef struct {
  Axis columns;
  long rows[DEPTH][3];
  int inner, outer;       // the x whose windows lie inside the rows
  long earliest, latest;  // the x at which a vector's loads stay inside the block
} Source;

INLINE void find_rows(Source* source, const long planes[DEPTH], const Axis* rows, int first,
                      long block_size) {
  long least = LONG_MAX, most = 0;
#pragma unroll
  for (int i = 0; i < DEPTH * 3; ++i) {
    const long within = offset_on(rows, (first + i % 3) * rows->step);
    const long row = planes[i / 3] < 0 || within < 0 ? -1 : planes[i / 3] + within;
    source->rows[i / 3][i % 3] = row;
    least = row < least ? row : least;
    most = row > most ? row : most;
  }
  source->earliest = least < 0 ? LONG_MAX : source->inner - least;
  source->latest = block_size - most + source->inner - 2 * source->columns.step - LANES;
}

INLINE Out inner_vector(global const IN* in, const Source* source, long x) {
#define LOADED(dz, dy, dx) \
  load_work(in + source->rows[dz][dy] - source->inner + dx * source->columns.step + x)
  return CONVERT(OUT, SOBEL(LOADED));
}

// The `count` outputs from x on, wherever they lie.
INLINE Out edge_vector(global const IN* in, const Source* source, int x, int count) {
  const bool loadable = x >= source->earliest && x <= source->latest;
  Out pixels = loadable ? inner_vector(in, source, x) : (Out)0;
  OutLanes numbers;
#pragma unroll
  for (int lane = 0; lane < LANES; ++lane) numbers.lanes[lane] = lane;
#pragma unroll 1
  for (int at = x; at < x + count; ++at) {
    if (loadable && at >= source->inner && at < source->outer) at = source->outer;
    if (at >= x + count) break;
#define FOUND(dz, dy, dx)           \
  work_at(in, source->rows[dz][dy], \
          offset_on(&source->columns, at - source->inner + dx * source->columns.step))
    pixels = numbers.vector == (OUT)(at - x) ? CONVERT(OUT, (Work)SOBEL(FOUND)) : pixels;
  }
  return pixels;
}

INLINE void sobel_row(global OUT* to, global const IN* in, const Source* source, int x, int end,
                      bool streaming) {
  const int last = source->earliest == LONG_MAX ? -1 : min(end, source->outer) - LANES;
  global const IN* ahead = in + source->rows[DEPTH - 1][2] + source->columns.size;
  while (x < end) {
    const int past = streaming ? (size_t)(to + x) / sizeof(OUT) % LANES : 0;
    const int count = min(LANES - past, end - x);
    store_out(to + x, edge_vector(in, source, x, count), count, streaming);
    x += count;
    if (x < source->inner) continue;
    if (streaming) {
      for (; x <= last; x += LANES) {
        PREFETCH(ahead + x);
        STREAM(OUT, to + x, inner_vector(in, source, x));
      }
    }
    for (; x <= last; x += LANES) STORE(OUT, to + x, inner_vector(in, source, x));
  }
}

#define BAND 4
#if DEPTH == 1
#define IN_BAND(dz, dy, dx) held[y + dy][dx]

// The columns from `left` to `end` of BAND rows, whose windows start at the row `top` of a plane.
// False if they are narrower than a vector, or take in a row of zeros.
INLINE bool sobel_band(global OUT* to, long pitch, global const IN* plane, const Axis* rows,
                       int top, const Source* source, int left, int end) {
  const int first = max(left, source->inner), last = min(end, source->outer) - LANES;
  const long above = offset_on(rows, top * rows->step);
  const long below = offset_on(rows, (top + BAND + 1) * rows->step);
  if (last < first || above < 0 || below < 0) return false;
  global const IN* from[BAND + 2];
  EACH(y, BAND + 2) from[y] = plane + (y == 0 ? above : y > BAND ? below : (top + y) * rows->step);
  const long step = source->columns.step;
  // All but the first and the last vector are aligned in their row.
  for (long next = first; next < last + LANES; next = (next + LANES) & -LANES) {
    const long x = next < last ? next : last;
    Work held[BAND + 2][3];
    EACH(y, BAND + 2) EACH(i, 3) held[y][i] = load_work(from[y] + (x - source->inner + i * step));
    EACH(y, BAND) STORE(OUT, to + y * pitch + x, CONVERT(OUT, SOBEL(IN_BAND)));
  }
#pragma unroll 1
  for (int x = left < first ? left : last + LANES; x < end;
       x = x + 1 == first ? last + LANES : x + 1) {
    WORK held[BAND + 2][3];
    EACH(i, 3) {
      const long column = offset_on(&source->columns, x - source->inner + i * step);
      EACH(y, BAND + 2) held[y][i] = work_at(from[y], 0, column);
    }
    EACH(y, BAND) to[y * pitch + x] = (OUT)((Work)SOBEL(IN_BAND)).s0;
  }
  return true;
}
#endif

kernel void sobel(global const IN* in, global OUT* out, Stencil s, Patches patches,
                  global WORK* no_scratch) {
  Source source;
  set_axis(&source.columns, s.x.input, s.channels, s.border);
  source.inner = -s.x.first * s.channels;
  source.outer = source.inner + (s.x.input - 2) * s.channels;
  Axis rows;
  set_axis(&rows, s.y.input, source.columns.size, s.border);
  const long block_size = rows.size * (s.planes / s.z.output) * s.z.input;
  FOR_EACH_PATCH(patch, s, patches) {
    long planes[DEPTH];
    for (int dz = 0; dz < DEPTH; ++dz) planes[dz] = stencil_input_plane(&s, patch.plane, dz);
    global OUT* to = out + stencil_output_row(&s, patch.plane, patch.top);
    const int end = patch.left + patch.width, bottom = patch.top + patch.rows;
    const long pitch = stencil_width(&s);
    for (int y = patch.top, done; y < bottom; y += done, to += done * pitch) {
      done = BAND;
#if DEPTH == 1
      if (!patches.streaming && y + BAND <= bottom &&
          sobel_band(to, pitch, in + planes[0], &rows, y + s.y.first, &source, patch.left, end))
        continue;
#endif
      done = 1;
      find_rows(&source, planes, &rows, y + s.y.first, block_size);
      sobel_row(to, in, &source, patch.left, end, patches.streaming);
    }
  }
  END_STREAMING();
}

#endif
