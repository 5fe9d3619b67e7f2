// Counting the pairs of photons in dim frames, by the sum and by the difference of their places.
//
// A frame becomes a list of its photons in the order of their rows, with a pixel of value v in it v
// times. Each pair then adds 1 to a cell of each projection. Where A and B are the same pixels of
// the same frames, only the pairs (i, j) with i < j are counted.
//
// A GPU adds atomically. On a CPU, an item owns a band of a projection as counters of one byte,
// which fit the first cache. The partners of a photon that fall into the band are a short run of
// B's list. Their cells are queued by vector additions, and one long loop counts the queue, so that
// no branch depends on a run's length.
#include "cpi/frames.cl"

typedef struct {
  int rows_a, rows_b, columns_b;
  int rows, columns;  // of a projection
  int frames;
  int most;   // the photons of a list; a frame with more is too bright
  int pitch;  // of the lists, with room to read RUN entries beyond any run
  int same;
  int band_rows;
} Lists;

#define RUN 64
#define QUEUE 1024
#define CARRIES 256
#define WORDS 64

#define PLACE(y, x) ((uint)(y) << 16 | (uint)(x))
#define Y(place) ((int)((place) >> 16))
#define X(place) ((int)((place)&0xFFFF))

// 64-bit counters from 32-bit atomics.
INLINE void count_up(global ulong* counter) {
  global uint* halves = (global uint*)counter;
  if (atomic_inc(halves) == UINT_MAX) atomic_inc(halves + 1);
}

INLINE void count_down(global ulong* counter) {
  global uint* halves = (global uint*)counter;
  if (atomic_dec(halves) == 0) atomic_dec(halves + 1);
}

INLINE long sum_cell(Lists lists, uint a, uint b) {
  return (long)(Y(a) + Y(b)) * lists.columns + X(a) + X(b);
}

INLINE long minus_cell(Lists lists, uint a, uint b) {
  return (long)(lists.rows + Y(a) - Y(b) + lists.rows_b - 1) * lists.columns + X(a) - X(b) +
         lists.columns_b - 1;
}

// Bit i is set if pixel x + i may be lit. For packed bits, `view.left + x` starts a byte.
INLINE ulong candidates(global const uchar* row, View view, int x) {
  const int count = min(view.columns - x, 64);
  ulong bits = 0;
  if (view.depth == 1) {
    global const uchar* bytes = row + ((view.left + x) >> 3);
    for (int i = (count - 1) >> 3; i >= 0; --i) bits = bits << 8 | bytes[i];
  } else {
    const uint16 places = (uint16)1
                          << (uint16)(0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15);
    for (int i = 0; i < count; i += 16) {
      const uint16 lit = as_uint16(pixels_of(row, view, x + i) != (uint16)0) & places;
      const uint8 eight = lit.lo | lit.hi;
      const uint4 four = eight.lo | eight.hi;
      bits |= (ulong)(four.x | four.y | four.z | four.w) << i;
    }
  }
  return count == 64 ? bits : bits & (((ulong)1 << count) - 1);
}

// Keeps a word unless it is dark, and returns how many there are now.
INLINE int gather(ulong bits, int line, int x, ulong* words, int2* origins, int count) {
  words[count] = bits;
  origins[count] = (int2)(line, x);
  return count + (bits != 0);
}

// Appends the photons of `count` words of candidates to a list of that length, and counts each
// row's in `starts`. A word's origin is its line in the mirrored region and its first column.
// Returns the new length, or -1 if the frame is too bright.
INLINE int list_words(global const uchar* frames, global const uchar* live, View view, long t,
                      Lists lists, const ulong* words, const int2* origins, int count, int length,
                      global uint* places, global ushort* cells, global ushort* starts) {
  for (int i = 0; i < count; ++i) {
    const int from = view.mirror_y ? view.rows - 1 - origins[i].x : origins[i].x;
    const int y = view.bin == 1 ? origins[i].x : origins[i].x / view.bin;
    for (ulong bits = words[i]; bits != 0; bits &= bits - 1) {
      const int column = origins[i].y + (int)popcount((bits - 1) & ~bits);
      if (column < 0 || !live[(long)from * view.live_pitch + column]) continue;
      const uint value = pixel_of(row_of(frames, view, t, from), view, column);
      if (value > (uint)(lists.most - length)) return -1;
      int x = view.mirror_x ? view.columns - 1 - column : column;
      if (view.bin > 1) x /= view.bin;
      starts[y + 1] += value;
      for (const int end = length + value; length < end; ++length) {
        places[length] = PLACE(y, x);
        cells[length] = y * lists.columns + x;
      }
    }
  }
  return length;
}

// `starts` has each binned row's first photon, and then the list's length. `cells` has the lowest
// 16 bits of each photon's y * lists.columns + x. Most words are dark, and no branch could predict
// which, so the others are gathered first.
kernel void list_photons(global const uchar* frames, global const uchar* live, View view,
                         Lists lists, int first, global uint* places, global ushort* cells,
                         global ushort* starts, global uchar* bright) {
  const long t = get_global_id(0);
  if (t >= lists.frames) return;
  const int rows = view.rows / view.bin;
  starts += t * (rows + 1);
  for (int y = 0; y <= rows; ++y) starts[y] = 0;
  ulong words[WORDS];
  int2 origins[WORDS];
  int count = 0;
  int length = 0;
  int line = 0;
  const int left = view.depth == 1 ? -(view.left & 7) : 0;
  int x = left;
  while (line < view.rows && length >= 0) {
    global const uchar* row =
        row_of(frames, view, first + t, view.mirror_y ? view.rows - 1 - line : line);
    const int end = min(view.columns, x + 32 * WORDS);
    for (; view.depth == 1 && x + 64 <= end; x += 64) {
      const ulong bits = as_ulong(LOAD_VECTOR(uchar, 8, row + ((view.left + x) >> 3)));
      count = gather(bits, line, x, words, origins, count);
    }
    for (; x < end; x += 64)
      count = gather(candidates(row, view, x), line, x, words, origins, count);
    if (x >= view.columns) {
      x = left;
      ++line;
    }
    if (count <= WORDS / 2 && line < view.rows) continue;
    length = list_words(frames, live, view, first + t, lists, words, origins, count, length,
                        places + t * lists.pitch, cells + t * lists.pitch, starts);
    count = 0;
  }
  if (length < 0) bright[first + t] = 1;
  for (int y = 0; y < rows; ++y) starts[y + 1] += starts[y];
}

// Adds the photons to their pixels' sums. The items share out the rows.
kernel void sum_photons(global const uint* places, global const ushort* starts,
                        global const uchar* bright, Lists lists, int first, int rows, int columns,
                        global ulong* sums) {
  const int top = get_global_id(0) * rows / get_global_size(0);
  const int bottom = (get_global_id(0) + 1) * rows / get_global_size(0);
  for (int t = 0; t < lists.frames; ++t, places += lists.pitch, starts += rows + 1) {
    if (bright[first + t]) continue;
    for (int i = starts[top]; i < starts[bottom]; ++i)
      ++sums[Y(places[i]) * columns + X(places[i])];
  }
}

// Takes the pairs of neighbours off again. `near` has, for each row of A and then for each column,
// the first of B that is near it and the one after the last.
kernel void drop_neighbours(global const uint* places_a, global const ushort* starts_a,
                            global const uint* places_b, global const ushort* starts_b,
                            global const uchar* bright, global const int2* near, Lists lists,
                            int first, global ulong* counts) {
  const long t = get_global_id(1);
  if (t >= lists.frames || bright[first + t]) return;
  const int length = starts_a[t * (lists.rows_a + 1) + lists.rows_a];
  starts_b += t * (lists.rows_b + 1);
  for (int i = get_global_id(0); i < length; i += get_global_size(0)) {
    const uint a = places_a[t * lists.pitch + i];
    const int2 rows = near[Y(a)];
    const int2 columns = near[lists.rows_a + X(a)];
    for (int j = lists.same ? i + 1 : starts_b[rows.x]; j < starts_b[rows.y]; ++j) {
      const uint b = places_b[t * lists.pitch + j];
      if ((uint)(X(b) - columns.x) >= (uint)(columns.y - columns.x)) continue;
      count_down(counts + sum_cell(lists, a, b));
      count_down(counts + minus_cell(lists, a, b));
    }
  }
}

#if GPU

kernel void count_pairs(global const uint* places_a, global const ushort* starts_a,
                        global const uint* places_b, global const ushort* starts_b,
                        global const uchar* bright, Lists lists, int first, global ulong* counts) {
  const long t = get_global_id(1);
  if (t >= lists.frames || bright[first + t]) return;
  const int length_a = starts_a[t * (lists.rows_a + 1) + lists.rows_a];
  const int length_b = starts_b[t * (lists.rows_b + 1) + lists.rows_b];
  for (int j = get_global_id(0); j < length_b; j += get_global_size(0)) {
    const uint b = places_b[t * lists.pitch + j];
    for (int i = 0; i < (lists.same ? j : length_a); ++i) {
      const uint a = places_a[t * lists.pitch + i];
      count_up(counts + sum_cell(lists, a, b));
      count_up(counts + minus_cell(lists, a, b));
    }
  }
}

#else

// Notes the bytes that overflow in `carries`, and returns how many that holds now.
INLINE long count_queue(global const ushort* queue, long length, global uchar* bytes,
                        global ushort* carries, long carried) {
#pragma unroll 8
  for (long i = 0; i < length; ++i) {
    const ushort cell = queue[i];
    if (++bytes[cell] == 0) carries[carried++] = cell;
  }
  return carried;
}

// The counts are not in the cache, so many are fetched at once.
INLINE void add_carries(global const ushort* carries, long carried, global ulong* counts) {
  for (long i = 0; i < carried; ++i) counts[carries[i]] += 256;
}

INLINE void prefetch_bytes(global const void* first, int count) {
#if NATIVE_CLANG
  for (int i = 0; i < count; i += 64) __builtin_prefetch((global const uchar*)first + i);
#endif
}

INLINE void count_band(global const uint* places_a, global const ushort* starts_a,
                       global const ushort* cells_b, global const ushort* starts_b,
                       global const uchar* bright, Lists lists, bool minus, int top, int bottom,
                       global ushort* queue, global uchar* bytes, global ulong* counts) {
  // The rows of A that reach the band. In one list, a photon's partners are not above it.
  const int first_row = clamp(top - lists.rows_b + 1, 0, lists.rows_a);
  int end_row = min(bottom, lists.rows_a);
  if (lists.same) end_row = minus ? (top < lists.rows_b ? end_row : 0) : (bottom + 1) / 2;
  const int corner =
      (minus ? (lists.rows_b - 1) * lists.columns + lists.columns_b - 1 : 0) - top * lists.columns;
  global ushort* carries = queue + QUEUE + RUN;
  long queued = 0;
  long carried = 0;
  for (int t = 0; t < lists.frames; ++t) {
    const int end = bright[t] ? 0 : starts_a[end_row];
    // The next frame is likely to have about as many photons.
    if (!bright[t] && t + 1 < lists.frames) {
      prefetch_bytes(places_a + lists.pitch + starts_a[first_row], 4 * (end - starts_a[first_row]));
      prefetch_bytes(cells_b + lists.pitch, 2 * starts_b[lists.rows_b]);
      prefetch_bytes(starts_b + lists.rows_b + 1, 2 * lists.rows_b);
    }
    for (int i = bright[t] ? 0 : starts_a[first_row]; i < end; ++i) {
      const uint a = places_a[i];
      const int from = minus ? Y(a) + lists.rows_b - bottom : top - Y(a);
      const int last = starts_b[min(from + bottom - top, lists.rows_b)];
      const ushort16 cell = (ushort16)(ushort)(corner + Y(a) * lists.columns + X(a));
      for (int j = max((int)starts_b[max(from, 0)], lists.same ? i + 1 : 0); j < last; j += RUN) {
#pragma unroll
        for (int k = 0; k < RUN; k += 16) {
          const ushort16 others = LOAD_VECTOR(ushort, 16, cells_b + j + k);
          STORE_VECTOR(ushort, 16, queue + queued + k, minus ? cell - others : cell + others);
        }
        queued += min(last - j, RUN);
        if (queued < QUEUE) continue;
        carried = count_queue(queue, queued, bytes, carries, carried);
        queued = 0;
        if (carried < CARRIES) continue;
        add_carries(carries, carried, counts);
        carried = 0;
      }
    }
    places_a += lists.pitch;
    cells_b += lists.pitch;
    starts_a += lists.rows_a + 1;
    starts_b += lists.rows_b + 1;
  }
  add_carries(carries, count_queue(queue, queued, bytes, carries, carried), counts);
}

// Over the bands of both projections. A cell's count is its byte plus its entry of `counts`.
kernel void count_pairs(global const uint* places_a, global const ushort* starts_a,
                        global const ushort* cells_b, global const ushort* starts_b,
                        global const uchar* bright, Lists lists, int first, global ushort* queues,
                        global uchar* bytes, global ulong* counts) {
  const int top = get_global_id(0) * lists.band_rows;
  const int bottom = min(top + lists.band_rows, lists.rows);
  const long offset = (get_global_id(1) * lists.rows + top) * lists.columns;
  queues +=
      (get_global_id(1) * get_global_size(0) + get_global_id(0)) * (2 * (QUEUE + RUN) + CARRIES);
  if (get_global_id(1) == 0) {
    count_band(places_a, starts_a, cells_b, starts_b, bright + first, lists, false, top, bottom,
               queues, bytes + offset, counts + offset);
  } else {
    count_band(places_a, starts_a, cells_b, starts_b, bright + first, lists, true, top, bottom,
               queues, bytes + offset, counts + offset);
  }
}

kernel void add_bytes(global const uchar* bytes, int columns, global ulong* counts) {
  const long first = get_global_id(0) * columns;
  for (long cell = first; cell < first + columns; ++cell) counts[cell] += bytes[cell];
}

#endif
