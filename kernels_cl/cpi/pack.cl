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
  int depth;    // the bits of a pixel: 1, 8, 16 or 32
  int columns;  // after binning, as `rows`
  int rows;
  int bin;
  int mirror_x;
  int mirror_y;
  int pitch;  // of the histories' rows: `columns`, or more, which repeat the last
} Source;

// Some planes that are multiplied as one number.
typedef struct {
  int first;
  int bits;
} Digit;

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

// An item's pixels of each sensor. They span some kilobytes of a frame, which memory serves well.
#define SPAN 2048
// The frames ahead that are fetched early. No prefetcher follows a few rows of each frame.
#define AHEAD 2

// A run of a row that goes into one lane, of 32 pixels.
typedef struct {
  long byte;  // in the frame
  uint mask;
  uchar skipped;  // bits of that byte
  uchar place;    // its first bit in the lane
  uchar lane;
} Piece;

// Cuts SPAN pixels from `first` on into pieces, and returns their number.
INLINE int cut_pieces(Source in, int first, Piece* pieces) {
  const int width = in.columns * in.bin;
  int count = 0;
  int x = first % width;
  long row = in.top_byte + (long)(first / width) * in.row_bytes;
  for (int done = 0; done < min(SPAN, unbinned_pixels(in) - first);) {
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

// One sensor's part of an item.
typedef struct {
  int count;
  bool whole_lanes;  // each piece is one, and starts on a byte
  Piece pieces[SPAN];
  uint gathered[32][SPAN / 32];
} Gathering;

INLINE void start_gathering(Source in, Gathering* own) {
  const int first = get_global_id(0) * SPAN;
  own->count = in.depth == 1 ? cut_pieces(in, first, own->pieces) : 0;
  own->whole_lanes = (in.columns * in.bin % 32 | in.left % 8) == 0;
  for (int t = 0; t < 32; ++t) {
    UNROLLED for (int i = 0; i < SPAN / 512; ++i) vstore16((Word)0, i, own->gathered[t]);
  }
}

INLINE void gather_frame(global const uchar* block, Source in, int t, Gathering* own) {
  const int number = get_global_id(1) * 32 + t;
  const int count = own->count;
  if (number >= in.frames || count == 0) return;
  global const uchar* frame = block + number * in.frame_bytes;
  const long room = (in.frames - number) * in.frame_bytes;
  uint* lanes = own->gathered[t];
  if (own->whole_lanes && own->pieces[count - 1].byte + 8 <= room) {
    for (int i = 0; i < count; ++i) {
      global const uchar* from = frame + own->pieces[i].byte;
      FETCH_EARLY(from + AHEAD * in.frame_bytes);
      lanes[i] = (uint)eight_bytes(from, 8);
    }
    return;
  }
  for (int i = 0; i < count; ++i) {
    const Piece piece = own->pieces[i];
    FETCH_EARLY(frame + piece.byte + AHEAD * in.frame_bytes);
    const ulong bytes = eight_bytes(frame + piece.byte, room - piece.byte);
    lanes[piece.lane] |= ((uint)(bytes >> piece.skipped) & piece.mask) << piece.place;
  }
}

INLINE void store_histories(const Gathering* own, Source in, global const uint* live, int words,
                            global uint* histories) {
  for (int i = 0; i < SPAN / 512 && own->count > 0; ++i) {
    const int first = get_global_id(0) * SPAN + i * 512;
    if (first >= unbinned_pixels(in)) return;
    Word bits[32];
    const Word mask = live ? vload16(0, live + first / 32) : (Word)0xFFFFFFFFU;
    UNROLLED for (int t = 0; t < 32; ++t) bits[t] = vload16(i, own->gathered[t]) & mask;
    transpose_32_bits(bits);
    for (int part = 0; part < 32; part += 16) {
      transpose_lanes(bits + part);
      UNROLLED for (int lane = 0; lane < 16; ++lane) {
        const size_t at = history_at(first + lane * 32 + part, get_global_id(1), words);
        FETCH_EARLY(histories + at + 16);
        *(global Word*)(histories + at) = bits[part + lane];
      }
    }
  }
}

// An item gathers 32 pixels per lane from each of 32 frames, and transposes them in registers.
kernel void pack_bits(int words, global const uchar* block_a, Source in_a,
                      global const uint* live_a, global uint* histories_a,
                      global const uchar* block_b, Source in_b, global const uint* live_b,
                      global uint* histories_b) {
  Gathering both[2];
  start_gathering(in_a, both);
  start_gathering(in_b, both + 1);
  for (int t = 0; t < 32; ++t) {
    gather_frame(block_a, in_a, t, both);
    gather_frame(block_b, in_b, t, both + 1);
  }
  for (int b = 0; b < 2; ++b) {
    store_histories(both + b, b ? in_b : in_a, b ? live_b : live_a, words,
                    b ? histories_b : histories_a);
  }
}

#endif

// How often each pixel of each plane fired. On a GPU several items share a history, and add to
// what `sums` holds.
kernel void sum_histories(global const uint* histories, int words, int pixels, global uint* sums) {
  const int pixel = get_global_id(2) * pixels + get_global_id(0) * LANES;
  Word sum = 0;
  for (int word = get_global_id(1); word < words; word += get_global_size(1)) {
    sum += count_bits(load_lanes(histories + history_at(pixel, word, words)));
  }
#if GPU
  atomic_add(sums + pixel, sum);
#else
  store_lanes(sum, sums + pixel);
#endif
}
