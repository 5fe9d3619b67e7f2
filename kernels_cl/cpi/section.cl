// The steps of the wave model that are not matrix products: see engines/cpi/section/wave_model.hpp.
//
// The lanes run along x, whose rows are padded to whole vectors. On a CPU a work-item takes a whole
// row. A view passes a band of the layers' frequencies that starts anywhere, so vectors may reach
// into the next row or the guard of zeros, where they meet a factor of 0.
#include "cpi/section_product.cl"

#define GUARD 16
#define EACH_OF(x, count) \
  for (int x = get_global_id(0) * LANES; x < (count); x += get_global_size(0) * LANES)

typedef struct {
  int planes, views_y, views_x, frequencies_y, frequencies_x, passed_y, passed_x;
  int window_y, window_x, pixels_y, pixels_x, points_a, points_b;
  float edge, wave_slope, view_slope;
} Sizes;

// S, but for the pupil, of the rows of views from `first_gy` on.
kernel void sum_layers(Sizes n, int first_gy, global const int* firsts_y,
                       global const int* firsts_x, global const float* defocus_y, int apart_y,
                       global const float* defocus_x, int apart_x, global const float* spectra,
                       int apart_spectra, global float* passed, int apart_passed) {
  if (get_global_id(1) >= n.passed_y) return;
  const int gy = first_gy + get_global_id(2);
  const int ky = firsts_y[gy] + get_global_id(1);
  passed += GUARD + (get_global_id(2) * n.passed_y + get_global_id(1)) * n.views_x * n.passed_x;
  for (int gx = 0; gx < n.views_x; ++gx) {
    EACH_OF(i, n.passed_x) {
      const int kx = GUARD + firsts_x[gx] + i;
      Real real = 0.0f;
      Real imaginary = 0.0f;
      for (int z = 0; z < n.planes; ++z) {
        global const float* y = defocus_y + GUARD + (z * n.views_y + gy) * n.frequencies_y + ky;
        global const float* x = defocus_x + (z * n.views_x + gx) * n.frequencies_x + kx;
        global const float* o = spectra + (z * n.frequencies_y + ky) * n.frequencies_x + kx;
        const Real u = LOAD(o) * LOAD(x) - LOAD(o + apart_spectra) * LOAD(x + apart_x);
        const Real v = LOAD(o) * LOAD(x + apart_x) + LOAD(o + apart_spectra) * LOAD(x);
        real += y[0] * u - y[apart_y] * v;
        imaginary += y[0] * v + y[apart_y] * u;
      }
      STORE(passed + gx * n.passed_x + i, real);
      STORE(passed + gx * n.passed_x + i + apart_passed, imaginary);
    }
  }
}

// The adjoint of that, added to the spectra.
kernel void spread_to_layers(Sizes n, int first_gy, int rows, global const int* firsts_y,
                             global const int* firsts_x, global const float* defocus_y, int apart_y,
                             global const float* defocus_x, int apart_x, global float* spectra,
                             int apart_spectra, global const float* passed, int apart_passed) {
  const int z = get_global_id(1);
  const int ky = get_global_id(2);
  if (z >= n.planes) return;
  EACH_OF(kx, n.frequencies_x) {
    global float* o = spectra + GUARD + (z * n.frequencies_y + ky) * n.frequencies_x + kx;
    Real real = LOAD(o);
    Real imaginary = LOAD(o + apart_spectra);
    for (int row = 0; row < rows; ++row) {
      const int gy = first_gy + row;
      const int j = ky - firsts_y[gy];
      if (j < 0 || j >= n.passed_y) continue;
      Real u = 0.0f;
      Real v = 0.0f;
      for (int gx = 0; gx < n.views_x; ++gx) {
        const int i = kx - firsts_x[gx];
        if (i <= -LANES || i >= n.passed_x) continue;
        global const float* x = defocus_x + GUARD + (z * n.views_x + gx) * n.frequencies_x + kx;
        global const float* s =
            passed + (GUARD + ((row * n.passed_y + j) * n.views_x + gx) * n.passed_x + i);
        u += LOAD(s) * LOAD(x) + LOAD(s + apart_passed) * LOAD(x + apart_x);
        v += LOAD(s + apart_passed) * LOAD(x) - LOAD(s) * LOAD(x + apart_x);
      }
      global const float* y = defocus_y + GUARD + (z * n.views_y + gy) * n.frequencies_y + ky;
      real += y[0] * u + y[apart_y] * v;
      imaginary += y[0] * v - y[apart_y] * u;
    }
    STORE(o, real);
    STORE(o + apart_spectra, imaginary);
  }
}

// Multiplies by P(g) P(g + k), which is its own adjoint.
kernel void pass_pupil(Sizes n, int first_gy, global const float* squares_y,
                       global const float* squares_x, global float* passed, int apart) {
  if (get_global_id(1) >= n.passed_y) return;
  global const float* y = squares_y + (first_gy + get_global_id(2)) * (n.passed_y + 1);
  passed += GUARD + (get_global_id(2) * n.passed_y + get_global_id(1)) * n.views_x * n.passed_x;
  for (int gx = 0; gx < n.views_x; ++gx) {
    global const float* x = squares_x + gx * (n.passed_x + 1);
    const float of_view = clamp(0.5f + (n.edge - (y[0] + x[0])) * n.view_slope, 0.0f, 1.0f);
    EACH_OF(i, n.passed_x) {
      const Real square = y[1 + get_global_id(1)] + LOAD(x + 1 + i);
      const Real ramp = 0.5f + (n.edge - square) * n.wave_slope;
      const Real factor = of_view * (ramp < 0.0f ? (Real)0.0f : ramp > 1.0f ? (Real)1.0f : ramp);
      global float* s = passed + gx * n.passed_x + i;
      STORE(s, factor * LOAD(s));
      STORE(s + apart, factor * LOAD(s + apart));
    }
  }
}

// Sums the residuals' squares and their derivative by `level` over dx, and turns G into the
// gradient by G. G is (point of B, dy, point of A, ya, point of B, dx, point of A, xa), with one or
// two points along each axis of a pixel.
kernel void compare(Sizes n, float level, global const float* responses,
                    global const float* flickers, global const float* targets, global float* field,
                    int apart, global float* predicted, global float* sums) {
  const int ya = get_global_id(1);
  const int dy = get_global_id(2);
  if (ya >= n.pixels_y) return;
  const int dx_step = n.points_a * n.pixels_x;
  const int ya_step = n.points_b * n.window_x * dx_step;
  const int dy_step = n.points_a * n.pixels_y * ya_step;
  int points[16];
  int count = 0;
  for (int i = 0; i < n.points_b * n.points_b; ++i) {
    for (int j = 0; j < n.points_a * n.points_a; ++j) {
      points[count++] = (i >> 1) * n.window_y * dy_step + (i & 1) * n.window_x * dx_step +
                        (j >> 1) * n.pixels_y * ya_step + (j & 1) * n.pixels_x;
    }
  }
  const float per_point = 1.0f / count;
  const int line = dy * n.pixels_y + ya;
  EACH_OF(xa, n.pixels_x) {
    Real squares = 0.0f;
    Real by_level = 0.0f;
    for (int dx = 0; dx < n.window_x; ++dx) {
      const int pair = (line * n.window_x + dx) * n.pixels_x + xa;
      global float* first = field + GUARD + dy * dy_step + ya * ya_step + dx * dx_step + xa;
      Real power = 0.0f;
      for (int i = 0; i < count; ++i) {
        global const float* g = first + points[i];
        power += LOAD(g) * LOAD(g) + LOAD(g + apart) * LOAD(g + apart);
      }
      const Real response = LOAD(responses + pair) * per_point;
      const Real flicker = LOAD(flickers + pair);
      const Real residual = response * power + flicker * level - LOAD(targets + pair);
      STORE(predicted + pair, response * power);
      squares += residual * residual;
      by_level += 2.0f * residual * flicker;
      const Real factor = 4.0f * residual * response;
      for (int i = 0; i < count; ++i) {
        global float* g = first + points[i];
        STORE(g, factor * LOAD(g));
        STORE(g + apart, factor * LOAD(g + apart));
      }
    }
    STORE(sums + line * n.pixels_x + xa, squares);
    STORE(sums + (n.window_y * n.pixels_y + line) * n.pixels_x + xa, by_level);
  }
}
