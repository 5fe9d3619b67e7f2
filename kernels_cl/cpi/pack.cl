// Turns one-bit frames into histories: for each pixel, words that hold 32 frames each.
//
// Pixels are numbered row by row through the region, and padded with dark ones to a multiple of
// 512. Histories are stored as [pixel / 16][word][pixel % 16], so that a vector (or sixteen GPU
// items) reads sixteen pixels at once and streams through time. Deeper values are several such
// planes, one after the other, from the lowest bit up.
#include "cpi/bits.cl"

// A region within a block of frames.
typedef struct {
  long frame_bytes;
  long top_byte;  // where the region's first row starts
  int row_bytes;
  int left;  // the region's first column
  int frames;
  int depth;    // the bits of a pixel: 1, 8 or 16
  int columns;  // after binning, as `rows`
  int rows;
  int bin;
  int mirror_x;
  int mirror_y;
  int unused;
} Source;

INLINE size_t history_at(int pixel, int word, int words) {
  return ((size_t)(pixel >> 4) * words + word) * 16 + (pixel & 15);
}

INLINE int padded(int pixels) { return (pixels + 511) / 512 * 512; }
INLINE int unbinned_pixels(Source in) { return in.rows * in.columns * in.bin * in.bin; }

// `live` has a bit for each unbinned pixel, or is null if none is masked.
INLINE uint is_live(global const uint* live, int pixel) {
  return live ? live[pixel >> 5] >> (pixel & 31) & 1 : 1;
}

#if GPU

// An item per pixel, word and sensor: neighbouring items read the same or neighbouring bytes.
INLINE void pack_word(global const uchar* block, Source in, global const uint* live, int words,
                      global uint* histories) {
  const int pixel = get_global_id(0);
  const int word = get_global_id(1);
  const int width = in.columns * in.bin;
  if (in.depth != 1 || pixel >= padded(unbinned_pixels(in))) return;
  uint history = 0;
  if (pixel < unbinned_pixels(in) && is_live(live, pixel)) {
    const int x = in.left + pixel % width;
    block += word * 32 * in.frame_bytes + in.top_byte + (long)(pixel / width) * in.row_bytes;
    const int frames = in.frames - word * 32;
    // Unrolled, so that all the loads are in flight at once.
    UNROLLED for (int t = 0; t < 32; ++t) {
      if (t < frames) history |= (uint)(block[t * in.frame_bytes + (x >> 3)] >> (x & 7) & 1) << t;
    }
  }
  histories[history_at(pixel, word, words)] = history;
}

kernel void pack_bits(int words, global const uchar* block_a, Source in_a,
                      global const uint* live_a, global uint* histories_a,
                      global const uchar* block_b, Source in_b, global const uint* live_b,
                      global uint* histories_b) {
  if (get_global_id(2) == 0) pack_word(block_a, in_a, live_a, words, histories_a);
  if (get_global_id(2) == 1) pack_word(block_b, in_b, live_b, words, histories_b);
}

#else

// The frames ahead that are fetched early. No prefetcher follows a few rows of each frame.
#define AHEAD 4

// A run of a row that goes into one lane, of 32 pixels.
typedef struct {
  long byte;  // in the frame
  uint mask;
  uchar skipped;  // bits of that byte
  uchar place;    // its first bit in the lane
  uchar lane;
} Piece;

// Cuts 512 pixels from `first` on into pieces, and returns their number.
INLINE int cut_pieces(Source in, int first, Piece* pieces) {
  const int width = in.columns * in.bin;
  int count = 0;
  int x = first % width;
  long row = in.top_byte + (long)(first / width) * in.row_bytes;
  for (int done = 0; done < min(512, unbinned_pixels(in) - first);) {
    const int length = min(32 - (done & 31), width - x);
    const Piece piece = {row + ((in.left + x) >> 3), 0xFFFFFFFFU >> (32 - length),
                         (in.left + x) & 7, done & 31, done >> 5};
    pieces[count++] = piece;
    done += length;
    x += length;
    if (x == width) {
      x = 0;
      row += in.row_bytes;
    }
  }
  return count;
}

// `room` is the bytes that may be read.
INLINE ulong eight_bytes(global const uchar* from, long room) {
#ifdef __ENDIAN_LITTLE__
  if (room >= 8) return as_ulong(LOAD_VECTOR(uchar, 8, from));
#endif
  ulong bytes = 0;
  for (int i = 0; i < min(room, 8L); ++i) bytes |= (ulong)from[i] << 8 * i;
  return bytes;
}

// Gathers 32 pixels per lane from each of 32 frames, and transposes them in registers.
INLINE void pack_word(global const uchar* block, Source in, global const uint* live, int words,
                      global uint* histories) {
  const int first = get_global_id(0) * 512;
  const int word = get_global_id(1);
  if (in.depth != 1 || first >= unbinned_pixels(in)) return;
  Piece pieces[512];
  const int count = cut_pieces(in, first, pieces);
  const bool whole_lanes = (in.columns * in.bin % 32 | in.left % 8) == 0 && count == 16;
  uint gathered[32][16];
  UNROLLED for (int t = 0; t < 32; ++t) vstore16((Word)0, 0, gathered[t]);

  for (int t = 0; t < min(32, in.frames - word * 32); ++t) {
    global const uchar* frame = block + (word * 32 + t) * in.frame_bytes;
    const long room = (in.frames - word * 32 - t) * in.frame_bytes;
    if (whole_lanes && pieces[15].byte + 8 <= room) {
      UNROLLED for (int i = 0; i < 16; ++i) {
        FETCH_EARLY(frame + pieces[i].byte + AHEAD * in.frame_bytes);
        gathered[t][i] = (uint)eight_bytes(frame + pieces[i].byte, 8);
      }
      continue;
    }
    for (int i = 0; i < count; ++i) {
      const Piece piece = pieces[i];
      FETCH_EARLY(frame + piece.byte + AHEAD * in.frame_bytes);
      const ulong bytes = eight_bytes(frame + piece.byte, room - piece.byte);
      gathered[t][piece.lane] |= ((uint)(bytes >> piece.skipped) & piece.mask) << piece.place;
    }
  }

  Word bits[32];
  const Word mask = live ? vload16(0, live + first / 32) : (Word)0xFFFFFFFFU;
  UNROLLED for (int t = 0; t < 32; ++t) bits[t] = vload16(0, gathered[t]) & mask;
  transpose_32_bits(bits);
  for (int part = 0; part < 32; part += 16) {
    transpose_lanes(bits + part);
    UNROLLED for (int lane = 0; lane < 16; ++lane) {
      vstore16(bits[part + lane], 0, histories + history_at(first + lane * 32 + part, word, words));
    }
  }
}

// An item per 512 pixels of each sensor, and word.
kernel void pack_bits(int words, global const uchar* block_a, Source in_a,
                      global const uint* live_a, global uint* histories_a,
                      global const uchar* block_b, Source in_b, global const uint* live_b,
                      global uint* histories_b) {
  for (int b = 0; b < 2; ++b) {
    pack_word(b ? block_b : block_a, b ? in_b : in_a, b ? live_b : live_a, words,
              b ? histories_b : histories_a);
  }
}

#endif

// How often each pixel of each plane fired.
kernel void sum_histories(global const uint* histories, int words, global uint* sums) {
  const int pixel = get_global_id(0) * LANES;
  Word sum = 0;
  for (int word = 0; word < words; ++word) {
    sum += count_bits(load_lanes(histories + history_at(pixel, word, words)));
  }
  store_lanes(sum, sums + pixel);
}
