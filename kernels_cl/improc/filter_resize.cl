// Resizing, by tables of taps that the host makes: for each output position along an axis, `window`
// sources and weights, starting at `first`. Borders are already resolved in them.
//
// A CPU blends the input rows of an output row into one line with vectors, and samples only that. A
// GPU gives each output an item, whose neighbours read neighbouring addresses.

#include "improc/filter_patches.cl"

// The offset and weight of one of the z.window * y.window rows that make an output row.
INLINE long find_row(const Stencil* s, global const int* sources, global const WORK* weights,
                     int plane, int y, int number, WORK* weight) {
  const int stack = plane / s->between;
  const int z_tap = s->z.first + stack % s->z.output * s->z.window + number / s->y.window;
  const int y_tap = s->y.first + y * s->y.window + number % s->y.window;
  const long source =
      ((long)(stack / s->z.output) * s->z.input + sources[z_tap]) * s->between + plane % s->between;
  *weight = weights[z_tap] * weights[y_tap];
  return (source * s->y.input + sources[y_tap]) * s->x.input * s->channels;
}

#if LANES == 1

kernel void resize(global const IN* in, global OUT* out, Stencil s, global const int* sources,
                   global const WORK* weights) {
  const int x = get_global_id(0), y = get_global_id(1), plane = get_global_id(2);
  if (x >= stencil_width(&s) || y >= s.y.output) return;
  const int first = x / s.channels * s.x.window;
  WORK sum = 0;
  for (int number = 0; number < s.z.window * s.y.window; ++number) {
    WORK weight;
    const long start = find_row(&s, sources, weights, plane, y, number, &weight);
    global const IN* from = in + start + x % s.channels;
    WORK along = 0;
    for (int tap = first; tap < first + s.x.window; ++tap) {
      along += weights[tap] * (WORK)from[sources[tap] * s.channels];
    }
    sum += weight * along;
  }
  out[stencil_output_row(&s, plane, y) + x] = round_to_out(sum);
}

#else

INLINE void add_row(global WORK* blend, global const IN* from, WORK weight, int width, bool first) {
  int x = 0;
  for (; x + LANES <= width; x += LANES) {
    STORE(WORK, blend + x,
          (first ? (Work)0 : LOAD(WORK, blend + x)) + weight * load_work(from + x));
  }
  // Of the same form as the vectors, so that a pixel rounds alike wherever a tile puts it.
  for (; x < width; ++x) blend[x] = (first ? 0 : blend[x]) + weight * (WORK)from[x];
}

INLINE void sample(global WORK* row, global const WORK* blend, int width, int channels, int taps,
                   global const int* sources, global const WORK* weights) {
  for (int x = 0; x < width; ++x, sources += taps, weights += taps) {
    for (int c = 0; c < channels; ++c) {
      WORK sum = 0;
      for (int tap = 0; tap < taps; ++tap) sum += weights[tap] * blend[sources[tap] * channels + c];
      *row++ = sum;
    }
  }
}

kernel void resize(global const IN* in, global OUT* out, Stencil s, global const int* sources,
                   global const WORK* weights, global WORK* scratch, long scratch_size) {
  global WORK* blend = scratch + get_global_id(0) * scratch_size;
  global WORK* row = blend + s.x.input * s.channels;
  const long rows = (long)s.planes * s.y.output, items = get_global_size(0),
             item = get_global_id(0);
  const int width = stencil_width(&s);
  for (long line = rows * item / items; line < rows * (item + 1) / items; ++line) {
    for (int number = 0; number < s.z.window * s.y.window; ++number) {
      WORK weight;
      const long start =
          find_row(&s, sources, weights, line / s.y.output, line % s.y.output, number, &weight);
      add_row(blend, in + start, weight, s.x.input * s.channels, number == 0);
    }
    // Constant counts let the compiler unroll the usual cases.
    if (s.channels == 1 && s.x.window == 2) {
      sample(row, blend, s.x.output, 1, 2, sources, weights);
    } else if (s.channels == 3 && s.x.window == 2) {
      sample(row, blend, s.x.output, 3, 2, sources, weights);
    } else if (s.channels == 1 && s.x.window == 4) {
      sample(row, blend, s.x.output, 1, 4, sources, weights);
    } else {
      sample(row, blend, s.x.output, s.channels, s.x.window, sources, weights);
    }
    for (int x = 0; x < width; x += LANES) {
      store_out(out + line * width + x, round_to_out(LOAD(WORK, row + x)), width - x, false);
    }
  }
}

#endif
