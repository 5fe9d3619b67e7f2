// Structural similarity in a separable window of TAPS x TAPS, first down and then across.
//
// Images are (planes, rows, count), with `channels` interleaved in a row. Each pass measures spread
// about its own mean, and a window's variance is the mean of its columns' variances plus the
// variance of their means. That keeps float32 accurate where mean(a * a) - mean(a)^2 would cancel.

#include "improc/shares.cl"

typedef struct {
  float of[11];  // the first TAPS count
} Weights;

typedef struct {
  float mean_a, mean_b, variance_a, variance_b, covariance;
} Window;

#define FOR_TAPS(k) _Pragma("unroll") for (int k = 0; k < TAPS; ++k)

static inline float mean_of(global const float* values, long step, const Weights* weights) {
  float mean = 0;
  FOR_TAPS(k) { mean += weights->of[k] * values[k * step]; }
  return mean;
}

INLINE void measure(global const float* a, global const float* b, long step, const Weights* weights,
                    Window* window) {
  *window = (Window){mean_of(a, step, weights), mean_of(b, step, weights), 0, 0, 0};
  FOR_TAPS(k) {
    const float off_a = a[k * step] - window->mean_a, off_b = b[k * step] - window->mean_b;
    window->variance_a += weights->of[k] * off_a * off_a;
    window->variance_b += weights->of[k] * off_b * off_b;
    window->covariance += weights->of[k] * off_a * off_b;
  }
}

// The four outputs are (planes, rows - TAPS + 1, count). Only the sum of the variances is needed.
kernel void down(global const float* restrict a, global const float* restrict b,
                 global float* restrict mean_a, global float* restrict mean_b,
                 global float* restrict variances, global float* restrict covariance, long count,
                 long rows, Weights weights) {
  const long from = (get_global_id(2) * rows + get_global_id(1)) * count;
  const long to = (get_global_id(2) * (rows - TAPS + 1) + get_global_id(1)) * count;
  FOR_SHARE(i, count) {
    Window column;
    measure(a + from + i, b + from + i, count, &weights, &column);
    mean_a[to + i] = column.mean_a;
    mean_b[to + i] = column.mean_b;
    variances[to + i] = column.variance_a + column.variance_b;
    covariance[to + i] = column.covariance;
  }
}

kernel void across(global const float* restrict mean_a, global const float* restrict mean_b,
                   global const float* restrict variances, global const float* restrict covariance,
                   global float* restrict out, long count, long channels, Weights weights,
                   float unbias, float c1, float c2, float offset) {
  const long from = get_global_id(1) * (count + (TAPS - 1) * channels);
  FOR_SHARE(i, count) {
    Window w;
    measure(mean_a + from + i, mean_b + from + i, channels, &weights, &w);
    const float apart =
        w.variance_a + w.variance_b + mean_of(variances + from + i, channels, &weights);
    const float together = w.covariance + mean_of(covariance + from + i, channels, &weights);
    const float a = w.mean_a + offset, b = w.mean_b + offset;
    const float luminance = (2 * a * b + c1) / (a * a + b * b + c1);
    out[get_global_id(1) * count + i] =
        luminance * ((2 * unbias * together + c2) / (unbias * apart + c2));
  }
}
