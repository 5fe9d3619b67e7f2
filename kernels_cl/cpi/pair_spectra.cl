// The products of bright frames, by Fourier transforms in doubles. engines/cpi/pairs/spectra.hpp
// has the mathematics and the layout.
//
// Eight neighbouring lines are transformed together, as a strip of points that each hold eight
// real parts and then eight imaginary ones. On a CPU they are the lanes of one item's vectors, and
// on a GPU eight items. Each item works in place on its own lines, so nothing needs a barrier.
#pragma OPENCL EXTENSION cl_khr_fp64 : enable
#include "cpi/frames.cl"

#if GPU
typedef double lanes;
#define ITEMS 8
#else
typedef double8 lanes;
#define ITEMS 1
#endif
#define FIRST_LANE ((int)get_global_id(0) % ITEMS)
#define FOR_LANES(lane) for (int lane = FIRST_LANE; lane < 8; lane += ITEMS)
#define RE(point) line[(point)*2 * ITEMS]
#define IM(point) line[((point)*2 + 1) * ITEMS]

typedef struct {
  int rows, columns;  // of a sensor, binned
  int height, width;  // of a transform
  int frames;         // two to a transform
  int turns;          // the length of the table of exp(-2 pi i k / turns)
} Batch;

// Over the rows and the frames. `chosen` has each frame's number in the block.
kernel void bin_frames(global const uchar* frames, global const uchar* live, View view,
                       global const int* chosen, int first, Batch batch, global uint* values) {
  const int y = get_global_id(1);
  const long t = get_global_id(2);
  if (y >= batch.rows) return;
  values += (t * batch.rows + y) * batch.columns;
  for (int x = 16 * get_global_id(0); x < batch.columns; x += 16 * get_global_size(0)) {
    const uint16 pixels = binned_pixels(frames, live, view, chosen[first + t], y, x);
    if (x + 16 <= batch.columns) {
      STORE_VECTOR(uint, 16, values + x, pixels);
    } else {
      uint last[16];
      vstore16(pixels, 0, last);
      for (int i = x; i < batch.columns; ++i) values[i] = last[i - x];
    }
  }
}

#define TURN(point, re, im, turn)                \
  RE(point) = (re) * (turn).x - (im) * (turn).y; \
  IM(point) = (re) * (turn).y + (im) * (turn).x

// By decimation in frequency, two stages at a time. The result is in bit-reversed order.
INLINE void transform(global double* strip, int size, global const double2* turns, int table) {
  global lanes* line = (global lanes*)(strip + FIRST_LANE);
  int span = size;
  for (; span >= 4; span /= 4) {
    const int quarter = span / 4;
    const int step = table / span;
    for (int block = 0; block < size; block += span) {
      for (int k = 0; k < quarter; ++k) {
        const int p0 = block + k, p1 = p0 + quarter, p2 = p1 + quarter, p3 = p2 + quarter;
        const lanes even_re = RE(p0) + RE(p2), even_im = IM(p0) + IM(p2);
        const lanes odd_re = RE(p1) + RE(p3), odd_im = IM(p1) + IM(p3);
        const lanes less_re = RE(p0) - RE(p2), less_im = IM(p0) - IM(p2);
        const lanes cross_re = IM(p1) - IM(p3), cross_im = RE(p3) - RE(p1);
        const double2 once = turns[k * step], twice = turns[2 * k * step];
        const double2 thrice = turns[3 * k * step];
        RE(p0) = even_re + odd_re;
        IM(p0) = even_im + odd_im;
        TURN(p1, even_re - odd_re, even_im - odd_im, twice);
        TURN(p2, less_re + cross_re, less_im + cross_im, once);
        TURN(p3, less_re - cross_re, less_im - cross_im, thrice);
      }
    }
  }
  for (int p = 0; span == 2 && p < size; p += 2) {
    const lanes re = RE(p + 1), im = IM(p + 1);
    RE(p + 1) = RE(p) - re;
    IM(p + 1) = IM(p) - im;
    RE(p) += re;
    IM(p) += im;
  }
}

// Over the strips of columns, and the transforms.
kernel void transform_columns(global const uint* values, Batch batch, global const double2* turns,
                              global double* columns) {
  const int strips = (batch.columns + 7) / 8;
  const int number = get_global_id(0) / ITEMS;
  const long pair = get_global_id(1);
  if (number >= strips) return;
  const long pixels = (long)batch.rows * batch.columns;
  const bool has_second = 2 * pair + 1 < batch.frames;
  values += 2 * pair * pixels + 8 * number;
  global double* strip = columns + (pair * strips + number) * batch.height * 16;
  for (int y = 0; y < batch.height; ++y) {
    FOR_LANES(lane) {
      const bool inside = y < batch.rows && 8 * number + lane < batch.columns;
      const long at = (long)y * batch.columns + lane;
      strip[16 * y + lane] = inside ? values[at] : 0;
      strip[16 * y + 8 + lane] = inside && has_second ? values[pixels + at] : 0;
    }
  }
  transform(strip, batch.height, turns, batch.turns);
}

// Over the strips of rows, and the transforms.
kernel void transform_rows(global const double* columns, Batch batch, global const double2* turns,
                           global double* spectra) {
  const int number = get_global_id(0) / ITEMS;
  const long pair = get_global_id(1);
  if (number >= batch.height / 8) return;
  columns += (pair * ((batch.columns + 7) / 8) * batch.height + 8 * number) * 16;
  global double* strip = spectra + (pair * (batch.height / 8) + number) * batch.width * 16;
  for (int x = 0; x < batch.columns; ++x) {
    global const double* column = columns + (long)(x / 8) * batch.height * 16 + x % 8;
    FOR_LANES(lane) {
      strip[16 * x + lane] = column[16 * lane];
      strip[16 * x + 8 + lane] = column[16 * lane + 8];
    }
  }
  global lanes* line = (global lanes*)(strip + FIRST_LANE);
  for (int x = batch.columns; x < batch.width; ++x) RE(x) = IM(x) = 0;
  transform(strip, batch.width, turns, batch.turns);
}

// Where the negative of a frequency is, in bit-reversed order.
INLINE int opposite(int place) { return place < 2 ? place : (3 << (31 - clz(place))) - 1 - place; }

// The opposites of a strip's rows are those of one other strip, backwards; or for the first strip,
// its own.
INLINE lanes opposite_lanes(global const double* point, int number) {
#if GPU
  return point[opposite(8 * number + FIRST_LANE) % 8];
#else
  const double8 all = *(global const double8*)point;
  return number == 0 ? all.s01327654 : all.s76543210;
#endif
}

// Over the columns and the strips of the spectrum.
kernel void multiply_spectra(global const double* a, global const double* b, Batch batch,
                             global double* products) {
  const int number = get_global_id(1);
  const long size = 2L * batch.height * batch.width;
  for (int x = get_global_id(0) / ITEMS; x < batch.width; x += get_global_size(0) / ITEMS) {
    const long here = ((long)number * batch.width + x) * 16 + FIRST_LANE;
    const long there = ((long)(opposite(8 * number) / 8) * batch.width + opposite(x)) * 16;
    lanes re = 0, im = 0;
    for (long first = 0; first < (batch.frames + 1) / 2 * size; first += size) {
      global const double *z = a + first, *w = b + first;
      const lanes zr = *(global const lanes*)(z + here), zi = *(global const lanes*)(z + here + 8);
      const lanes wr = *(global const lanes*)(w + here), wi = *(global const lanes*)(w + here + 8);
      const lanes ur = opposite_lanes(z + there, number),
                  ui = opposite_lanes(z + there + 8, number);
      const lanes vr = opposite_lanes(w + there, number),
                  vi = opposite_lanes(w + there + 8, number);
      re += zr * (vr + wi) + zi * (vi - wr) + ur * (wr - vi) + ui * (wi + vr);
      im += zi * (vr + wi) - zr * (vi - wr) + ur * (wi + vr) - ui * (wr - vi);
    }
#if GPU
    products[here] += re;
    products[here + 8] += im;
#else
    STORE_VECTOR(double, 8, products + here, LOAD_VECTOR(double, 8, products + here) + re);
    STORE_VECTOR(double, 8, products + here + 8, LOAD_VECTOR(double, 8, products + here + 8) + im);
#endif
  }
}

// Over the rows of A and the rows of B near each, which have a row of each projection to
// themselves. `near` is as in pair_lists.cl, and `sizes` has the rows and columns of A and of B.
kernel void multiply_neighbours(global const uint* a, global const uint* b, global const int2* near,
                                int4 sizes, int frames, global double* lines) {
  const int ya = get_global_id(0);
  if (ya >= sizes.x) return;
  const int yb = near[ya].x + get_global_id(1);
  if (yb >= near[ya].y) return;
  const int columns = sizes.y + sizes.w - 1;
  global double* sum = lines + (ya * get_global_size(1) + get_global_id(1)) * 2 * columns;
  global double* minus = sum + columns + sizes.w - 1;
  a += (long)ya * sizes.y;
  b += (long)yb * sizes.w;
  for (int xa = 0; xa < sizes.y; ++xa) {
    for (int xb = near[sizes.x + xa].x; xb < near[sizes.x + xa].y; ++xb) {
      double total = 0;
      for (long t = 0; t < frames; ++t) {
        total += (double)a[t * sizes.x * sizes.y + xa] * b[t * sizes.z * sizes.w + xb];
      }
      sum[xa + xb] += total;
      minus[xa - xb] += total;
    }
  }
}
