// The kernels' half of objects/neighbours.hpp. A GPU has an item for each pixel of a box, and a CPU
// one for each row.

#include "improc/shares.cl"

typedef struct {
  long x, y, z;
} Offset;

typedef struct {
  Offset size, low, high, strides, out_strides;
  long start, out_start, is_volume;
} Grid;

#define ARROW_TO_ITSELF 14
#define LAST_ARROW 27
#define ARROW_X(arrow) (((arrow)-1) % 3 - 1)
#define ARROW_Y(arrow) (((arrow)-1) / 3 % 3 - 1)
#define ARROW_Z(arrow) (((arrow)-1) / 9 - 1)

#define ALONG(by, u, v, w) ((u) * (by).x + (v) * (by).y + (w) * (by).z)
#define IN_AT(u, v, w) (grid.start + ALONG(grid.strides, u, v, w))
#define OUT_AT(u, v, w) (grid.out_start + ALONG(grid.out_strides, u, v, w))
#define HAS_OUTPUT(u, v, w) \
  ((ulong)(u) < grid.size.x && (ulong)(v) < grid.size.y && (ulong)(w) < grid.size.z)
#define HAS_INPUT(u, v, w)                                                             \
  ((u) >= grid.low.x && (u) < grid.high.x && (v) >= grid.low.y && (v) < grid.high.y && \
   (w) >= grid.low.z && (w) < grid.high.z)

// In FOR_GRID: whether this item has 16 pixels in a row from x on, which it may take together.
#define HAS_VECTOR (!GPU && grid.strides.x == 1 && x + 16 <= end_of_row)

// Runs its body for this item's pixels, at x, y and z.
#define FOR_GRID                                                                          \
  const long y = get_global_id(1), z = get_global_id(2);                                  \
  const long end_of_row = y >= grid.size.y ? 0                                            \
                          : GPU            ? min((long)get_global_id(0) + 1, grid.size.x) \
                                           : grid.size.x;                                            \
  for (long x = get_global_id(0); x < end_of_row; ++x)
