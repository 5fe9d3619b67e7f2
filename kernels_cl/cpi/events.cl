// Event-driven correlation: for each pixel of A, add up only the frames of B in which it fired.
//
// B is cut into strips of 512 pixels, stored as [strip][frame][16 words], where bit k of word l is
// pixel 16 k + l. One event then costs one 64-byte load and one full adder for 512 pairs. That
// order of bits lets a transpose turn the sliced counters into rows of sixteen neighbours.
#include "cpi/covariance.cl"
#include "cpi/pack.cl"

// A strip's frames are followed by a dark one, which pads the lists of events.
INLINE size_t strip_at(int strip, int words) { return (size_t)strip * (words * 32 + 1) * 16; }

kernel void make_strips(global const uint* histories, int words, global uint* strips) {
  const int strip = get_global_id(0) * LANES / 16;
  const int lane = get_global_id(0) * LANES % 16;
  const int word = get_global_id(1);
  Word bits[32];
  UNROLLED for (int k = 0; k < 32; ++k) {
    bits[k] = load_lanes(histories + history_at(strip * 512 + k * 16 + lane, word, words));
  }
  transpose_32_bits(bits);
  strips += strip_at(strip, words) + lane;
  UNROLLED for (int t = 0; t < 32; ++t) store_lanes(bits[t], strips + (word * 32 + t) * 16);
  if (word == 0) store_lanes((Word)0, strips + words * 32 * 16);
}

// Pixel a's list runs from starts[a] to starts[a + 1]: its frames, padding to a multiple of 16, and
// SLACK unused entries. Writing eight entries whether or not they exist avoids a branch per event.
#define SLACK 8

kernel void list_events(global const uint* histories, long plane, int words, int pixels,
                        global const uint* starts, global ushort* events) {
  const int a = get_global_id(0);
  if (a >= pixels) return;
  histories += plane + history_at(a, 0, words);
  global ushort* next = events + starts[a];
  for (int word = 0; word < words; word += 2) {
    ulong bits = (ulong)histories[word * 16 + 16] << 32 | histories[word * 16];
    global ushort* to = next;
    next += popcount(bits);
    for (; to < next; to += SLACK) {
      UNROLLED for (int i = 0; i < SLACK; ++i) {
        to[i] = (ushort)(word * 32 + popcount(~bits & (bits - 1)));
        bits &= bits - 1;
      }
    }
  }
  while (next < events + starts[a + 1] - SLACK) *next++ = (ushort)(words * 32);
}

// Adds up to sixteen batches of sixteen events to a 16-bit counter.
INLINE void add_events(Word* counter, global const uint* strip, global const ushort* events,
                       int batches) {
  Word low[4];
  UNROLLED for (int k = 0; k < 4; ++k) low[k] = counter[k];
  Word sixteens[16];
  UNROLLED for (int batch = 0; batch < 16; ++batch) sixteens[batch] = 0;
  for (int batch = 0; batch < batches; ++batch, events += 16) {
    Word frames[16];
    UNROLLED for (int i = 0; i < 16; ++i) frames[i] = *(global const Word*)(strip + events[i] * 16);
    sixteens[batch] = add_sixteen(low, frames);
  }
  UNROLLED for (int k = 0; k < 4; ++k) counter[k] = low[k];
  Word carry = add_sixteen(counter + 4, sixteens);
  UNROLLED for (int k = 8; k < 16; ++k) {
    const Word next = counter[k] & carry;
    counter[k] ^= carry;
    carry = next;
  }
}

// An item takes EVENT_PIXELS of A through time together, so that they share the cached frames.
kernel void correlate_events(global const uint* starts, global const ushort* events,
                             global const uint* strips, int first_strip, int words, int first_a,
                             int end_a, Tally tally, global const uint* sums, global uint* tile,
                             global uint* highs) {
  const int lane = get_global_id(0) * LANES;
  const int first = first_a + get_global_id(1) * EVENT_PIXELS;
  const int strip = get_global_id(2);
  const int pixels = min(EVENT_PIXELS, end_a - first);
  strips += strip_at(first_strip + strip, words) + lane;

  Word counters[EVENT_PIXELS][16];
  for (int done = 0, busy = 1; busy; done += 256) {
    busy = 0;
    for (int i = 0; i < pixels; ++i) {
      const int a = first + i;
      const int left = (int)(starts[a + 1] - starts[a]) - SLACK - done;
      Word* counter = counters[i];
      if (done == 0) {
        UNROLLED for (int k = 0; k < 16; ++k) counter[k] = 0;
      } else if (left <= 0) {
        continue;
      }
      add_events(counter, strips, events + starts[a] + done, min(left / 16, 16));
      busy |= left > 256;
      if (left > 256) continue;
      transpose_16_bits(counter);
      for (int k = 0; k < 32; ++k) {
        const Word count = counter[k & 15] >> (k & 16) & 0xFFFFU;
        record(count, a, strip * 512 + k * 16 + lane, tally, sums, tile, highs);
      }
    }
  }
  end_recording();
}
