// Multiplies or divides colours by alpha, the last channel of an (outer, channels, inner) block.

#include "improc/shares.cl"

kernel void weigh(global const T* restrict in, global T* restrict out, long count, long channels,
                  long inner, int divides) {
  const long last = (channels - 1) * inner;
  FOR_SHARE(number, count) {
    const long pixel = inner == 1 ? number * channels : number / inner * last + number;
    const T alpha = out[pixel + last] = in[pixel + last];
    for (long i = pixel; i < pixel + last; i += inner) {
      out[i] = alpha <= 0 ? 0 : divides ? in[i] / alpha : in[i] * alpha;
    }
  }
}
