// Interleaved colour to grey. A work-item takes `run` pixels: many on a CPU, one on a GPU.
#include "common/gray.cl"
#include "common/unaligned.cl"

kernel void to_gray(global const uchar* image, global uchar* gray, long count, int channels,
                    int run) {
  long at = (long)get_global_id(0) * run;
  const long end = min(at + run, count);
  for (; channels == 3 && at + 16 <= end; at += 16) {
    STORE_VECTOR(uchar, 16, gray + at, gray_of_rgb16(image + 3 * at));
  }
  for (; at < end; ++at) gray[at] = gray_of_pixel(image + at * channels, channels);
}
