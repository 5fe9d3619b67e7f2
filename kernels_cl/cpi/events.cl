// Event-driven correlation: for each pixel of A, add up only the frames of B in which it fired.
//
// B is cut into strips of 512 pixels, stored as [strip][frame][16 words], where bit k of word l is
// pixel 16 k + l. One event then costs one 64-byte load and one full adder for 512 pairs. That
// order of bits lets a transpose turn the sliced counters into rows of sixteen neighbours.
//
// With WINDOWS a strip is a patch of 16 columns and 32 rows, so that a disc touches few.
#include "cpi/covariance.cl"
#include "cpi/pack.cl"

// A strip's frames are followed by a dark one, which pads the lists of events.
INLINE size_t strip_at(int strip, int words) { return (size_t)strip * (words * 32 + 1) * 16; }

// Takes each plane, of `pixels`, as an image of that pitch. At a pitch of 16, a patch is 512 pixels
// that follow each other.
kernel void make_strips(global const uint* histories, int words, int pixels, int pitch,
                        int plane_strips, global uint* strips) {
  const int strip = get_global_id(2);
  const int patch = strip % plane_strips;
  const int corner = patch / (pitch / 16) * 32 * pitch + patch % (pitch / 16) * 16;
  histories += history_at(strip / plane_strips * pixels, 0, words);
  const int lane = get_global_id(0) * LANES;
  const int word = get_global_id(1);
  Word bits[32];
  UNROLLED for (int k = 0; k < 32; ++k) {
    const int pixel = corner + k * pitch + lane;
    bits[k] = pixel < pixels ? load_lanes(histories + history_at(pixel, word, words)) : (Word)0;
  }
  transpose_32_bits(bits);
  strips += strip_at(strip, words) + lane;
  UNROLLED for (int t = 0; t < 32; ++t) store_lanes(bits[t], strips + (word * 32 + t) * 16);
  if (word == 0) store_lanes((Word)0, strips + words * 32 * 16);
}

// Pixel a's list runs from starts[a] to starts[a + 1]: its frames, padding to a multiple of 16, and
// SLACK unused entries. A CPU writes eight entries whether or not they exist, to avoid a branch per
// event.
#define SLACK 8

INLINE ushort lowest_frame(int word, ulong bits) {
  return (ushort)(word * 32 + popcount(~bits & (bits - 1)));
}

#if GPU

INLINE uint list_length(uint fired) { return (fired + 15) / 16 * 16 + SLACK; }

// One group of at most 256 lays out the lists, an item for each run of pixels. After `starts` come
// each list's next free place, then where its padding starts.
kernel void start_lists(global const uint* fired, int plane, int pixels, global uint* starts) {
  local uint lengths[256];
  const int item = get_local_id(0), run = (pixels - 1) / (int)get_local_size(0) + 1;
  const int end = min((item + 1) * run, pixels);
  fired += plane;
  uint length = 0;
  for (int a = item * run; a < end; ++a) length += list_length(fired[a]);
  lengths[item] = length;
  barrier(CLK_LOCAL_MEM_FENCE);
  uint start = 0;
  for (int i = 0; i < item; ++i) start += lengths[i];
  if (item == 0) starts[0] = 0;
  for (int a = item * run; a < end; ++a) {
    starts[pixels + 1 + a] = start;
    starts[2 * pixels + 1 + a] = start + fired[a];
    starts[a + 1] = start += list_length(fired[a]);
  }
}

// An item takes sixteen words of a pixel, and claims their places in its list, whose order matters
// only to the cache.
kernel void list_events(global const uint* histories, long plane, int words, int pixels,
                        global uint* starts, global ushort* events) {
  const int a = get_global_id(0);
  const int first = get_global_id(1) * 16;
  if (a >= pixels) return;
  histories += plane + history_at(a, first, words);
  uint count = 0;
  UNROLLED for (int i = 0; i < 16; ++i) count += popcount(histories[i * 16]);
  global ushort* next = events + atomic_add(starts + pixels + 1 + a, count);
  for (int i = 0; i < 16; ++i) {
    for (uint bits = histories[i * 16]; bits != 0; bits &= bits - 1) {
      *next++ = lowest_frame(first + i, bits);
    }
  }
  if (first > 0) return;
  for (uint i = starts[2 * pixels + 1 + a]; i < starts[a + 1] - SLACK; ++i) {
    events[i] = (ushort)(words * 32);
  }
}

#else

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
    do {
      UNROLLED for (int i = 0; i < SLACK; ++i) {
        to[i] = lowest_frame(word, bits);
        bits &= bits - 1;
      }
    } while ((to += SLACK) < next);
  }
  while (next < events + starts[a + 1] - SLACK) *next++ = (ushort)(words * 32);
}

#endif

#if !GPU && defined(__AVX2__) && !HAS_TERNARY
// With sixteen registers of half a word, a tree of adders spills. So each frame is added as it is
// loaded, and the next batch's frames are fetched meanwhile.
#define FEW_REGISTERS 1

INLINE Word add_two_frames(Word* counter, global const uint* strip, global const ushort* events) {
  global const Word* frames = (global const Word*)strip;
  return full_add(counter, frames[events[0]], frames[events[1]]);
}

INLINE Word add_four_frames(Word* counter, global const uint* strip, global const ushort* events) {
  const Word twos = add_two_frames(counter, strip, events);
  return full_add(counter + 1, twos, add_two_frames(counter, strip, events + 2));
}

INLINE Word add_eight_frames(Word* counter, global const uint* strip, global const ushort* events) {
  const Word fours = add_four_frames(counter, strip, events);
  return full_add(counter + 2, fours, add_four_frames(counter, strip, events + 4));
}

INLINE Word add_batch(Word* counter, global const uint* strip, global const ushort* events) {
  const Word eights = add_eight_frames(counter, strip, events);
  return full_add(counter + 3, eights, add_eight_frames(counter, strip, events + 8));
}

#else
#define FEW_REGISTERS 0

INLINE Word add_batch(Word* counter, global const uint* strip, global const ushort* events) {
  Word frames[16];
#if GPU
  // Two wide loads, or half of all the loads would be of frame numbers.
  global const ushort8* halves = (global const ushort8*)events;
  ushort numbers[16];
  vstore16((ushort16)(halves[0], halves[1]), 0, numbers);
  UNROLLED for (int i = 0; i < 16; ++i) frames[i] = strip[numbers[i] * 16];
#else
  UNROLLED for (int i = 0; i < 16; ++i) frames[i] = *(global const Word*)(strip + events[i] * 16);
#endif
  return add_sixteen(counter, frames);
}

#endif

// Adds one word to `bits` bits of a counter, and returns the carry.
INLINE Word add_one(Word* counter, const int bits, Word carry) {
  UNROLLED for (int k = 0; k < 8; ++k) {
    if (k >= bits) continue;
    const Word next = counter[k] & carry;
    counter[k] ^= carry;
    carry = next;
  }
  return carry;
}

// Adds up to sixteen batches of sixteen events to a 16-bit counter. `later` will be read next.
INLINE void add_events(Word* counter, global const uint* strip, global const ushort* events,
                       global const ushort* later, int batches) {
  Word low[8];
  UNROLLED for (int k = 0; k < 8; ++k) low[k] = counter[k];
#if GPU
  // An array that the loop indexed would leave the registers. The carry comes at most once.
  Word carry = 0;
  for (int batch = 0; batch < batches; ++batch) {
    carry |= add_one(low + 4, 4, add_batch(low, strip, events + batch * 16));
  }
#else
  Word sixteens[16];
  UNROLLED for (int batch = 0; batch < 16; ++batch) sixteens[batch] = 0;
  for (int batch = 0; batch < batches; ++batch) {
    FETCH_EARLY(later + batch * 16);
    if (FEW_REGISTERS && batch + 1 < batches) {
      UNROLLED for (int i = 16; i < 32; ++i) FETCH_EARLY(strip + events[batch * 16 + i] * 16);
    }
    sixteens[batch] = add_batch(low, strip, events + batch * 16);
  }
  const Word carry = add_sixteen(low + 4, sixteens);
#endif
  UNROLLED for (int k = 0; k < 8; ++k) counter[k] = low[k];
  add_one(counter + 8, 8, carry);
}

// Turns a strip's sliced counters into the counts of pixel a with its pixels.
INLINE void record_strip(Word* counter, int a, int strip, Tally tally, global const uint* sums,
                         global uint* tile, global uint* highs) {
  const int lane = get_global_id(0) * LANES;
  transpose_16_bits(counter);
#if WINDOWS
  const Windows w = windows_in(sums);
  const int ya = a / w.columns;
  const int xa = a % w.columns;
  const int top = strip / (w.pitch / 16) * 32;
  const int xb = strip % (w.pitch / 16) * 16 + lane;
  const uint need = run_need(w, xa, xb);
  const int first = max(w.tops[ya] - top, 0);
  const int end = min(w.tops[ya] + w.height - top, 32);
  global const uint* spares = w.spares + ya * w.height;
  long at = cell_at(w, ya, xa, top + first, xb);
  for (int k = first; k < end; ++k, at += w.slab_pitch) {
    if (need >= spares[top + k - w.tops[ya]]) continue;
    record_at(counter[k & 15] >> (k & 16) & 0xFFFFU, at, a, 0, tally, sums, tile, highs);
  }
#else
  const int b = strip * 512 + lane;
  if (!GPU && !tally.adds && tally.finishes && tally.small && b + 512 <= tally.pixels_b) {
    // A short job of one-bit frames, where this is a good part of the work: without the branches.
    UNROLLED for (int k = 0; k < 32; ++k) {
      const Word count = counter[k & 15] >> (k & 16) & 0xFFFFU;
      const Word sum_b = load_lanes(sums + tally.padded_a + b + k * 16);
      store_once(finished(count, sums[a], sum_b, tally),
                 tile + (size_t)a * tally.pixels_b + b + k * 16);
    }
    return;
  }
  for (int k = 0; k < 32; ++k) {
    record(counter[k & 15] >> (k & 16) & 0xFFFFU, a, b + k * 16, tally, sums, tile, highs);
  }
#endif
}

// Lists up to EVENT_PIXELS of A that need a strip, from `*next` on, and returns their number.
INLINE int take_pixels(int* next, int end, int strip, global const uint* sums, int* pixels) {
  int count = 0;
#if WINDOWS
  const Windows w = windows_in(sums);
  const int top = strip / (w.pitch / 16) * 32;
  const int xb = strip % (w.pitch / 16) * 16;
  while (*next < end && count < EVENT_PIXELS) {
    const int ya = *next / w.columns;
    uint spare = 0;
    for (int k = 0; k < 32; ++k) spare = max(spare, row_spare(w, ya, top + k));
    for (; *next < min(end, (ya + 1) * w.columns) && count < EVENT_PIXELS; ++*next) {
      if (run_need(w, *next - ya * w.columns, xb) < spare) pixels[count++] = *next;
    }
  }
#else
  while (*next < end && count < EVENT_PIXELS) pixels[count++] = (*next)++;
#endif
  return count;
}

// An item has `span` pixels of A. It takes EVENT_PIXELS of them through time together, so that they
// share the cached frames.
kernel void correlate_events(global const uint* starts, global const ushort* events,
                             global const uint* strips, int first_strip, int words, int span,
                             int first_a, int end_a, Tally tally, global const uint* sums,
                             global uint* tile, global uint* highs) {
  int next = first_a + get_global_id(1) * span;
  const int end = min(next + span, end_a);
  const int strip = get_global_id(2);
  strips += strip_at(first_strip + strip, words) + get_global_id(0) * LANES;

  Word counters[EVENT_PIXELS][16];
  int pixels[EVENT_PIXELS];
  while (next < end) {
    const int count = take_pixels(&next, end, strip, sums, pixels);
    for (int done = 0, busy = 1; busy; done += 256) {
      busy = 0;
      for (int i = 0; i < count && i < EVENT_PIXELS; ++i) {
        const int a = pixels[i];
        const int left = (int)(starts[a + 1] - starts[a]) - SLACK - done;
        Word* counter = counters[i];
        if (done == 0) {
          UNROLLED for (int k = 0; k < 16; ++k) counter[k] = 0;
        } else if (left <= 0) {
          continue;
        }
        add_events(counter, strips, events + starts[a] + done, events + starts[a + 1] + done,
                   min(left / 16, 16));
        busy |= left > 256;
        if (left <= 256) record_strip(counter, a, strip, tally, sums, tile, highs);
      }
    }
  }
  end_recording();
}
