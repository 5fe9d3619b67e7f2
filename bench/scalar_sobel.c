/* The baseline of bench/filters.py, which builds it with vectorising turned off. */
#include <stdint.h>

/* Sobel along x of the pixels that have all their neighbours, `repeats` times over. */
void scalar_sobel(const uint8_t* image, int width, int height, int16_t* result, int repeats) {
  for (int repeat = 0; repeat < repeats; ++repeat) {
    for (long y = 0; y < height - 2; ++y) {
      const uint8_t* above = image + y * width;
      const uint8_t* level = above + width;
      const uint8_t* below = level + width;
      int16_t* row = result + y * (width - 2);
      for (int x = 0; x < width - 2; ++x) {
        row[x] = (int16_t)(above[x + 2] - above[x] + 2 * (level[x + 2] - level[x]) + below[x + 2] -
                           below[x]);
      }
    }
  }
}
