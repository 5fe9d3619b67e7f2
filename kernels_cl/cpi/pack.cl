// Turns frames into histories: for each pixel, words that hold 32 frames each.
//
// Pixels are numbered row by row through the region, and padded with dark ones to a multiple of
// 512. Histories are stored as [pixel / 16][word][pixel % 16], so that a vector (or sixteen GPU
// items) reads sixteen pixels at once and streams through time.
#include "cpi/bits.cl"

// A region within a block of frames that holds either packed bits or a byte per pixel.
typedef struct {
  long frame_bytes;
  long top_byte;  // where the region's first row starts
  int row_bytes;
  int left;  // the region's first column
  int width;
  int pixels;
  int frames;
  int packed;
} Frames;

INLINE size_t history_at(int pixel, int word, int words) {
  return ((size_t)(pixel >> 4) * words + word) * 16 + (pixel & 15);
}

INLINE int padded_pixels(Frames in) { return (in.pixels + 511) / 512 * 512; }

// The word after the padded pixels' sums says that a byte was neither 0 nor 1.
INLINE void report_depth(global uint* sums, Frames in) { atomic_or(sums + padded_pixels(in), 1U); }

#if GPU

// An item per pixel and word: neighbouring items read the same or neighbouring bytes.
INLINE void pack_word(global const uchar* block, Frames in, global const uint* live, int words,
                      global uint* histories, global uint* sums) {
  const int pixel = get_global_id(0) / 128 * 64 + get_global_id(0) % 64;
  const int word = get_global_id(1);
  if (pixel >= padded_pixels(in)) return;
  uint history = 0;
  if (pixel < in.pixels) {
    const int x = in.left + pixel % in.width;
    block += in.top_byte + (long)(pixel / in.width) * in.row_bytes + (in.packed ? x >> 3 : x);
    for (int t = word * 32; t < min(word * 32 + 32, in.frames); ++t) {
      const uint value =
          in.packed ? block[t * in.frame_bytes] >> (x & 7) & 1 : block[t * in.frame_bytes];
      if (value > 1) report_depth(sums, in);
      history |= value << (t & 31);
    }
  }
  histories[history_at(pixel, word, words)] = live[pixel >> 5] >> (pixel & 31) & 1 ? history : 0;
}

#else

INLINE ulong eight_bytes(global const uchar* from) {
#ifdef __ENDIAN_LITTLE__
  return as_ulong(vload8(0, from));
#else
  return as_ulong(vload8(0, from).s76543210);
#endif
}

// Up to 32 pixels from column x of a row. Only a `roomy` read may go past the last of them.
INLINE uint read_bits(global const uchar* row, int x, int count, bool roomy) {
  ulong bits = 0;
  if (roomy) {
    bits = eight_bytes(row + (x >> 3));
  } else {
    for (int i = (x + count - 1) >> 3; i >= x >> 3; --i) bits = bits << 8 | row[i];
  }
  return (uint)(bits >> (x & 7)) & (0xFFFFFFFFU >> (32 - count));
}

// The same from bytes, whose values are gathered in `seen`.
INLINE uint read_bytes(global const uchar* from, int count, ulong* seen) {
  uint bits = 0;
  int i = 0;
  for (; i + 8 <= count; i += 8) {
    const ulong bytes = eight_bytes(from + i);
    *seen |= bytes;
    bits |= (uint)(bytes * 0x0102040810204080UL >> 56) << i;
  }
  for (; i < count; ++i) {
    *seen |= from[i];
    bits |= (uint)from[i] << i;
  }
  return bits;
}

// An item per 512 pixels and word. It gathers 32 pixels per lane, and transposes in registers.
INLINE void pack_word(global const uchar* block, Frames in, global const uint* live, int words,
                      global uint* histories, global uint* sums) {
  const int word = get_global_id(1);
  const int first = get_global_id(2) * 512;
  if (first >= in.pixels) return;
  const int frames = clamp(in.frames - word * 32, 0, 32);
  const long bytes_left = (in.frames - word * 32) * in.frame_bytes;
  uint gathered[32][16];
  UNROLLED for (int t = 0; t < 32; ++t) vstore16((Word)0, 0, gathered[t]);

  ulong seen = 0;
  int x = first % in.width;
  long row = in.top_byte + (long)(first / in.width) * in.row_bytes;
  for (int done = 0; done < min(512, in.pixels - first) && frames > 0;) {
    const int count = min(32 - (done & 31), in.width - x);
    const int column = in.left + x;
    const bool roomy = row + (frames - 1) * in.frame_bytes + (column >> 3) + 8 <= bytes_left;
    global const uchar* from = block + word * 32 * in.frame_bytes + row;
    for (int t = 0; t < frames; ++t, from += in.frame_bytes) {
      const uint bits = in.packed ? read_bits(from, column, count, roomy)
                                  : read_bytes(from + column, count, &seen);
      gathered[t][done >> 5] |= bits << (done & 31);
    }
    done += count;
    x += count;
    if (x == in.width) {
      x = 0;
      row += in.row_bytes;
    }
  }
  if (seen & 0xFEFEFEFEFEFEFEFEUL) report_depth(sums, in);

  Word bits[32];
  const Word mask = vload16(0, live + first / 32);
  UNROLLED for (int t = 0; t < 32; ++t) bits[t] = vload16(0, gathered[t]) & mask;
  transpose_32_bits(bits);
  for (int part = 0; part < 32; part += 16) {
    transpose_lanes(bits + part);
    UNROLLED for (int lane = 0; lane < 16; ++lane) {
      vstore16(bits[part + lane], 0, histories + history_at(first + lane * 32 + part, word, words));
    }
  }
}

#endif

// Groups take the two sensors by turns, because one camera has both in the same cache lines.
kernel void pack(int words, global const uchar* block_a, Frames in_a, global const uint* live_a,
                 global uint* histories_a, global uint* sums_a, global const uchar* block_b,
                 Frames in_b, global const uint* live_b, global uint* histories_b,
                 global uint* sums_b) {
  const bool a = get_global_id(0) / (GPU ? 64 : 1) % 2 == 0;
  pack_word(a ? block_a : block_b, a ? in_a : in_b, a ? live_a : live_b, words,
            a ? histories_a : histories_b, a ? sums_a : sums_b);
}

// How often each pixel fired.
kernel void sum_histories(global const uint* histories, int words, global uint* sums) {
  const int pixel = get_global_id(0) * LANES;
  Word sum = 0;
  for (int word = 0; word < words; ++word) {
    sum += count_bits(load_lanes(histories + history_at(pixel, word, words)));
  }
  store_lanes(sum, sums + pixel);
}
