// Connected pieces within bands of BAND rows, numbered from 1 in the order of their first pixels.
//
// Pixels are (planes, rows, width, channels), and each band of each plane and channel stands alone.
// Both variants keep a forest in which a parent is never larger than its child, so that a root is
// its piece's first pixel or run.

#include "common/scan.cl"
#include "improc/shares.cl"

typedef struct {
  int rows, width, channels;
  int diagonal;  // 1 if corners connect
} Tile;

#define IS_OBJECT(value) ((value) != 0 && (value) == (value))

// Dimension 1 counts bands and channels, and dimension 2 planes.
#define ENTER_BAND                                                                               \
  const int band = get_global_id(1) / tile.channels, channel = get_global_id(1) % tile.channels; \
  const int width = tile.width, size = min(BAND, tile.rows - band * BAND) * width;               \
  const long start = ((long)get_global_id(2) * tile.rows + band * BAND) * width * tile.channels; \
  pixels += start + channel;                                                                     \
  pieces += start + channel;                                                                     \
  parents += start + channel * size;
#define PIXEL(i) pixels[(i)*tile.channels]
#define PIECE(i) pieces[(i)*tile.channels]
#define COUNT counts[get_global_id(2) * get_global_size(1) + get_global_id(1)]
#define BUFFERS global const T *pixels, global int *pieces, global int *parents, global int *counts

#if GPU
// An item to each pixel, joining trees with atomic_min as in Komura's method.
DEFINE_SCANS(int)

// A pixel starts out joined to those on its left within a segment, which spares most atomics.
#define SEGMENT 32

kernel void plant(BUFFERS, Tile tile) {
  ENTER_BAND
  const int i = get_global_id(0);
  if (i >= size) return;
  const T value = PIXEL(i);
  int first = -1;
  if (IS_OBJECT(value)) {
    const int segment = i - i % width % SEGMENT;
    for (first = i; first > segment && PIXEL(first - 1) == value;) --first;
  }
  parents[i] = first;
}

// It also halves the path that it climbs.
int climb(volatile global int* parents, int i) {
  for (int parent = atomic_or(parents + i, 0); parent != i;) {
    const int grandparent = atomic_or(parents + parent, 0);
    if (grandparent != parent) atomic_min(parents + i, grandparent);
    i = parent;
    parent = grandparent;
  }
  return i;
}

void unite(volatile global int* parents, int a, int b) {
  while (a != b) {
    a = climb(parents, a);
    b = climb(parents, b);
    const int larger = max(a, b);
    b = min(a, b);
    const int was = atomic_min(parents + larger, b);
    a = was == larger ? b : was;
  }
}

kernel void join(BUFFERS, Tile tile) {
  ENTER_BAND
  const int i = get_global_id(0), x = i % width, up = i - width;
  if (i >= size || !IS_OBJECT(PIXEL(i))) return;
  const T value = PIXEL(i);
  const bool left = x > 0 && PIXEL(i - 1) == value;
  if (left && x % SEGMENT == 0) unite(parents, i, i - 1);
  if (up < 0) return;
  const bool up_left = x > 0 && PIXEL(up - 1) == value;
  if (PIXEL(up) == value) {
    if (!(left && up_left)) unite(parents, i, up);
  } else if (tile.diagonal) {
    if (up_left && !left) unite(parents, i, up - 1);
    if (x + 1 < width && PIXEL(up + 1) == value) unite(parents, i, up + 1);
  }
}

// A group to each band.
kernel void number_roots(BUFFERS, Tile tile) {
  local int shared[MOST_ITEMS];
  ENTER_BAND
  int before = 0;
  for (int first = 0; first < size; first += ITEMS) {
    const int i = first + ITEM, is_root = i < size && parents[i] == i;
    int total;
    const int number = before + scan_group_int(is_root, shared, &total);
    if (i < size) PIECE(i) = is_root ? number : 0;
    before += total;
  }
  if (ITEM == 0) COUNT = before;
}

kernel void spread(BUFFERS, Tile tile) {
  ENTER_BAND
  const int i = get_global_id(0);
  if (i >= size || parents[i] < 0 || parents[i] == i) return;
  int root = parents[i];
  while (parents[root] != root) root = parents[root];
  PIECE(i) = PIECE(root);
}
#else
// An item to each band. The forest has a node for each run of equal pixels that starts a new tree.
int climb(global int* parents, int i) {
  for (; parents[i] != i; i = parents[i]) parents[i] = parents[parents[i]];
  return i;
}

kernel void sweep(BUFFERS, Tile tile) {
  ENTER_BAND
  int nodes = 0;
  for (int row = 0; row < size; row += width) {
    for (int i = row, end; i < row + width; i = end) {
      const T value = PIXEL(i);
      end = i + 1;
      if (tile.channels == 1) {
        while (end + 16 <= row + width && all(vload16(0, pixels + end) == value)) end += 16;
      }
      while (end < row + width && PIXEL(end) == value) ++end;
      int node = -1;
      if (IS_OBJECT(value) && row > 0) {
        const int last = min(end + tile.diagonal, row + width) - width;
        for (int up = max(i - tile.diagonal, row) - width, seen = -1; up < last; ++up) {
          if (PIXEL(up) != value || PIECE(up) == seen) continue;
          const int root = climb(parents, seen = PIECE(up));
          if (node >= 0) parents[max(node, root)] = min(node, root);
          node = node >= 0 ? min(node, root) : root;
        }
      }
      if (IS_OBJECT(value) && node < 0) {
        node = nodes++;
        parents[node] = node;
      }
      for (int k = i; k < end; ++k) PIECE(k) = node;
    }
  }
  int count = 0;
  for (int i = 0; i < nodes; ++i) parents[i] = parents[i] == i ? ++count : parents[parents[i]];
  for (int i = 0; i < size; ++i) PIECE(i) = PIECE(i) < 0 ? 0 : parents[PIECE(i)];
  COUNT = count;
}
#endif

// Replaces each piece by its object's label. `firsts` has, for each row and channel, the place in
// `labels` of its band's piece 1.
kernel void relabel(global const int* restrict pieces, global const int* restrict labels,
                    global const long* restrict firsts, global int* restrict out, long width,
                    long channels, long last) {
  const long run = get_global_id(1), start = run / channels * width * channels + run % channels;
  const long before = firsts[run] - 1;
  FOR_SHARE(x, width) {
    const int piece = pieces[start + x * channels];
    out[start + x * channels] = piece > 0 ? labels[min(before + piece, last)] : 0;
  }
}
