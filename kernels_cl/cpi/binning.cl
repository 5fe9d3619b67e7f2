// Histories of binned, mirrored or deep pixels. Binning comes before any product, so all that
// follows works on the fewer pixels.
#include "cpi/pack.cl"

// The first unbinned pixel of a bin, as (x, y). The padding has that of the last bin.
INLINE int2 bin_corner(Source in, int pixel) {
  pixel = min(pixel, in.rows * in.pitch - 1);
  const int x = min(pixel % in.pitch, in.columns - 1);
  const int y = pixel / in.pitch;
  return (int2)(in.mirror_x ? in.columns - 1 - x : x, in.mirror_y ? in.rows - 1 - y : y) * in.bin;
}

// All ones in the lanes that are not padding.
INLINE Word real_lanes(Source in, int first) {
  return 0U - ((first + LANE_NUMBERS - (uint)(in.rows * in.pitch)) >> 31);
}

// Adds up the one-bit histories of each bin in bit-sliced counters, 32 frames at a time. An item
// takes sixteen words.
kernel void bin_bits(int words, global const uint* unbinned, Source in, global uint* histories) {
  const int first = get_global_id(0) * LANES;
  const int first_word = get_global_id(1) * 16;
  const int width = in.columns * in.bin;
  const int pixels = padded(in.rows * in.pitch);
  const Word real = real_lanes(in, first);
  int corners[LANES];
  for (int lane = 0; lane < LANES; ++lane) {
    const int2 corner = bin_corner(in, first + lane);
    corners[lane] = corner.y * width + corner.x;
  }
  for (int i = 0; i < in.bin * in.bin; ++i) {
    global const uint* from[LANES];
    const int offset = i / in.bin * width + i % in.bin;
    UNROLLED for (int lane = 0; lane < LANES; ++lane) {
      from[lane] = unbinned + history_at(corners[lane] + offset, first_word, words);
    }
    for (int word = 0; word < 16; ++word) {
      uint lanes[LANES];
      UNROLLED for (int lane = 0; lane < LANES; ++lane) lanes[lane] = from[lane][word * 16];
      Word carry = load_lanes(lanes) & real;
      // So far the sum has no more bits than i + 1. The plane that it grows into is new.
      for (int plane = 0; (i + 1) >> plane != 0; ++plane) {
        global uint* to = histories + history_at(plane * pixels + first, first_word + word, words);
        const Word sum = i >> plane != 0 ? load_lanes(to) : (Word)0;
        store_lanes(sum ^ carry, to);
        carry &= sum;
      }
    }
  }
}

INLINE uint value_at(global const uchar* row, int x, int depth) {
  if (depth == 32) return ((global const uint*)row)[x];
  return depth == 8 ? row[x] : ((global const ushort*)row)[x];
}

// A CPU item takes this many vectors of pixels, so that it reads a frame in whole cache lines.
#define VECTORS LANES

#if GPU

// Sums a bin in `frames` frames from `block` on, with the loads of all those in flight at once.
INLINE void read_values(global const uchar* block, int frames, Source in, global const uint* live,
                        int first, Word (*values)[32]) {
  const int2 corner = bin_corner(in, first);
  UNROLLED for (int t = 0; t < 32; ++t) values[0][t] = 0;
  for (int i = 0; i < in.bin * in.bin; ++i) {
    const int2 at = corner + (int2)(i % in.bin, i / in.bin);
    if (!is_live(live, at.y * in.columns * in.bin + at.x)) continue;
    global const uchar* row = block + (long)at.y * in.row_bytes;
    UNROLLED for (int t = 0; t < 32; ++t) {
      const uint value =
          value_at(row + min(t, frames - 1) * in.frame_bytes, in.left + at.x, in.depth);
      values[0][t] += t < frames ? value : 0;
    }
  }
}

#else

// Neighbouring values as the lanes.
INLINE Word values_at(global const uchar* row, int x, int depth) {
  if (depth == 32) return LOAD_VECTOR(uint, 16, (global const uint*)row + x);
  if (depth == 8) return convert_uint16(LOAD_VECTOR(uchar, 16, row + x));
  return convert_uint16(LOAD_VECTOR(ushort, 16, (global const ushort*)row + x));
}

INLINE uint sum_bin(global const uchar* frame, Source in, global const uint* live, int2 corner) {
  uint sum = 0;
  for (int y = corner.y; y < corner.y + in.bin; ++y) {
    for (int x = corner.x; x < corner.x + in.bin; ++x) {
      sum += value_at(frame + (long)y * in.row_bytes, in.left + x, in.depth) *
             is_live(live, y * in.columns * in.bin + x);
    }
  }
  return sum;
}

// Where the bins of a vector lie in a frame.
typedef struct {
  Word kept;  // all ones, unless the lane is padding or a masked pixel
  int2 corners[LANES];
  bool in_a_row;  // they are single pixels, side by side
} Lanes;

INLINE void place_lanes(Source in, global const uint* live, int first, Lanes* lanes) {
  uint lives[LANES];
  for (int lane = 0; lane < LANES; ++lane) {
    const int2 corner = lanes->corners[lane] = bin_corner(in, first + lane);
    lives[lane] = in.bin > 1 || is_live(live, corner.y * in.columns + corner.x);
  }
  lanes->kept = real_lanes(in, first) & (0U - load_lanes(lives));
  const int2 span = lanes->corners[LANES - 1] - lanes->corners[0];
  lanes->in_a_row = in.bin == 1 && span.x == LANES - 1 && span.y == 0;
}

INLINE Word read_lanes(global const uchar* frame, Source in, global const uint* live,
                       const Lanes* lanes) {
  if (lanes->in_a_row) {
    global const uchar* row = frame + (long)lanes->corners[0].y * in.row_bytes;
    const int x = in.left + lanes->corners[0].x;
    FETCH_EARLY(row + x * (in.depth >> 3) + 4 * in.frame_bytes);
    return values_at(row, x, in.depth) & lanes->kept;
  }
  uint sums[LANES];
  for (int i = 0; i < LANES; ++i) sums[i] = sum_bin(frame, in, live, lanes->corners[i]);
  return load_lanes(sums) & lanes->kept;
}

INLINE void read_values(global const uchar* block, int frames, Source in, global const uint* live,
                        int first, Word (*values)[32]) {
  Lanes vectors[VECTORS];
  for (int v = 0; v < VECTORS; ++v) place_lanes(in, live, first + v * LANES, vectors + v);
  for (int t = 0; t < 32; ++t) {
    for (int v = 0; v < VECTORS; ++v) {
      values[v][t] =
          t < frames ? read_lanes(block + t * in.frame_bytes, in, live, vectors + v) : (Word)0;
    }
  }
}

#endif

// Turns the values of 32 frames into a word of each plane.
INLINE void store_planes(Word* values, int planes, size_t pitch, global uint* to) {
  if (planes == 1) {
    Word bits = 0;
    UNROLLED for (int t = 0; t < 32; ++t) bits |= values[t] << t;
    store_lanes(bits, to);
    return;
  }
  transpose_32_bits(values);
  UNROLLED for (int plane = 0; plane < 32; ++plane) {
    if (plane < planes) store_lanes(values[plane], to + plane * pitch);
  }
}

// From whole bytes or wider values. If any needs more than `planes`, its bits are left in the word
// after the planes' sums.
kernel void pack_values(int words, global const uchar* block, Source in, global const uint* live,
                        int planes, global uint* histories, global uint* sums) {
  const int first = get_global_id(0) * VECTORS * LANES;
  const int word = get_global_id(1);
  const int pixels = padded(in.rows * in.pitch);
  const int frames = clamp(in.frames - word * 32, 0, 32);
  histories += history_at(first, word, words);
  if (frames == 0 || first >= in.rows * in.pitch) {
    for (int i = 0; i < planes * VECTORS; ++i) {
      store_lanes((Word)0,
                  histories + (size_t)(i / VECTORS * pixels + i % VECTORS * LANES) * words);
    }
    return;
  }
  Word values[VECTORS][32];
  read_values(block + word * 32 * in.frame_bytes + in.top_byte, frames, in, live, first, values);
  Word seen = 0;
  for (int v = 0; v < VECTORS; ++v) {
    UNROLLED for (int t = 0; t < 32; ++t) seen |= values[v][t];
    store_planes(values[v], planes, (size_t)pixels * words, histories + (size_t)v * LANES * words);
  }

  uint lanes[LANES];
  store_lanes(seen, lanes);
  for (int i = 1; i < LANES; ++i) lanes[0] |= lanes[i];
  if (planes < 32 && lanes[0] >> planes != 0) atomic_or(sums + (size_t)planes * pixels, lanes[0]);
}
