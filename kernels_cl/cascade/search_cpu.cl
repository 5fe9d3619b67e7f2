// For CPUs: each core takes band after band through the whole chain, in scratch of its own.
//
// Sixteen neighbouring windows are the lanes of a vector, so a corner is one load for all of them.
// When few lanes are left alive they wait in their next stage's queue. Sixteen from a queue have
// their pixels transposed into a patch of integral images with one window to a lane, and go on at
// full width from aligned memory in the first-level cache. No step needs a gather.
#define LANES 16
#include "cascade/integrals_cpu.cl"
#include "common/to_gray.cl"
#include "common/vectorised.cl"

#define LANE_NUMBERS (int16)(0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15)

// Where the parts of a core's scratch start, in uints. The tables come first.
typedef struct {
  int pixels, blended, diagonals, patch, queues, size;
  int pixel_row, diagonal_count, patch_row, patch_tilted;
} Scratch;

typedef struct {
  int count;
  int places[31];  // of each window's first pixel in the band
  float norms[32];
} Queue;

typedef struct {
  const Batch* batch;
  const Scratch* scratch;
  global const Band* band;
  global const Stage* stages;
  global const Node* nodes;
  global uint* memory;
  global uint* hit_count;
  global uint* hits;
} Core;

INLINE global uchar* pixels_of(const Core* core) {
  return (global uchar*)(core->memory + core->scratch->pixels);
}

INLINE global Queue* queue_of(const Core* core, int stage) {
  return (global Queue*)(core->memory + core->scratch->queues) + stage;
}

INLINE uint lane_bits(int16 truths) {
#if defined(__clang__) && defined(__AVX512DQ__)
  return __builtin_ia32_cvtd2mask512(truths);
#else
  const int16 bits = truths & ((int16)1 << LANE_NUMBERS);
  const int8 eight = bits.lo | bits.hi;
  const int4 four = eight.lo | eight.hi;
  const int2 two = four.lo | four.hi;
  return two.x | two.y;
#endif
}

// A window that is tried and fails the first stage skips the next, so in each run of failures
// every other one skips. Adding a run's lowest bit clears the run, which sorts runs by their start.
// Bit 16 of the result is for the first lane of the next vector.
INLINE uint skipped_lanes(uint failed, uint first_skipped) {
  failed &= ~first_skipped;
  const uint starts = failed & ~(failed << 1);
  const uint odd_runs = failed & (failed + (starts & 0x5555));
  return ((failed & ~odd_runs & 0x5555) | (odd_runs & 0xAAAA)) << 1 | first_skipped;
}

// Queues the living lanes for `stage`, or reports them if they have passed the last one.
INLINE void pass_on(const Core* core, int stage, uint alive, int16 places, float16 norms) {
  const int* place = (const int*)&places;
  const float* norm = (const float*)&norms;
  global Queue* queue = queue_of(core, stage);
  global const Band* band = core->band;
  for (; alive != 0; alive &= alive - 1) {
    const int lane = popcount(~alive & (alive - 1));
    if (stage < core->batch->stage_count) {
      queue->places[queue->count] = place[lane];
      queue->norms[queue->count++] = norm[lane];
    } else {
      const int y = place[lane] / core->scratch->pixel_row,
                x = place[lane] % core->scratch->pixel_row;
      core->hits[atomic_inc(core->hit_count)] =
          band->first_window + y / band->step * band->columns + x / band->step;
    }
  }
}

// Within each quarter, these take words from two vectors by turns.
INLINE uint16 zip_low(uint16 a, uint16 b) {
  return (uint16)(a.s0, b.s0, a.s1, b.s1, a.s4, b.s4, a.s5, b.s5, a.s8, b.s8, a.s9, b.s9, a.sc,
                  b.sc, a.sd, b.sd);
}
INLINE uint16 zip_high(uint16 a, uint16 b) {
  return (uint16)(a.s2, b.s2, a.s3, b.s3, a.s6, b.s6, a.s7, b.s7, a.sa, b.sa, a.sb, b.sb, a.se,
                  b.se, a.sf, b.sf);
}

// Sixteen bytes of each of sixteen windows, as four vectors of four pixels to a lane.
INLINE void transpose(global const uchar* pixels, const size_t* places, uint16* words) {
#define WORDS(lane) as_uint4(LOAD_VECTOR(uchar, 16, pixels + places[lane]))
#define QUARTERS(lane) (uint16)(WORDS(lane), WORDS(lane + 4), WORDS(lane + 8), WORDS(lane + 12))
  const uint16 a = QUARTERS(0), b = QUARTERS(1), c = QUARTERS(2), d = QUARTERS(3);
  words[0] = zip_low(zip_low(a, c), zip_low(b, d));
  words[1] = zip_high(zip_low(a, c), zip_low(b, d));
  words[2] = zip_low(zip_high(a, c), zip_high(b, d));
  words[3] = zip_high(zip_high(a, c), zip_high(b, d));
}

// The patch's first row and column stay zero.
INLINE void fill_patch(const Core* core, const size_t* places, global uint16* patch) {
  const int width = core->batch->window_width, height = core->batch->window_height;
  const int row = core->scratch->patch_row, pixel_row = core->scratch->pixel_row;
  global const uchar* pixels = pixels_of(core);
  for (int y = 0; y < height; ++y, pixels += pixel_row) {
    global uint16* above = patch + y * row + 1;
    uint16 sum = 0;
    for (int x = 0; x < width; x += 16) {
      uint16 words[4];
      transpose(pixels + x, places, words);
#pragma unroll
      for (int word = 0; word < 4; ++word) {
        if (x + 4 * word >= width) break;
#pragma unroll
        for (int byte = 0; byte < 4; ++byte, ++above) {
          sum += words[word] >> 8 * byte & 255;
          above[row] = above[0] + sum;
        }
      }
    }
  }
}

// A triangle is the two above it, less their overlap, plus its lowest two pixels. With nothing
// beside the window, one that hangs beyond an edge equals the one up and inwards from it.
INLINE void tilt_patch(const Core* core, global uint16* patch) {
  const int width = core->batch->window_width, row = core->scratch->patch_row;
  for (int y = 1; y <= core->batch->window_height; ++y) {
    global const uint16* sums = patch + y * row;
    global uint16* tilted = patch + core->scratch->patch_tilted + y * row;
    const int two_up = -min(y, 2) * row;
    uint16 left = 0;
    tilted[0] = tilted[1 - row];
    for (int x = 1; x <= width; ++x) {
      const uint16 strip = sums[x] - sums[x + two_up];
      const uint16 right = x < width ? tilted[x + 1 - row] - tilted[x + two_up] : (uint16)0;
      tilted[x] = tilted[x - 1 - row] + right + strip - left;
      left = strip;
    }
  }
}

// Runs up to sixteen windows from a stage's queue. Returns the stage where the survivors wait.
static int run_packed(const Core* core, int stage) {
  global Queue* queue = queue_of(core, stage);
  const int count = min(queue->count, 16), first = queue->count -= count;
  // Idle lanes repeat an earlier window, or the band's first.
  const int16 places = LOAD_VECTOR(int, 16, queue->places + first);
  const float16 norms = LOAD_VECTOR(float, 16, queue->norms + first);
  size_t offsets[16];
  for (int lane = 0; lane < 16; ++lane) offsets[lane] = queue->places[first + lane];
  global uint* patch = core->memory + core->scratch->patch;
  fill_patch(core, offsets, (global uint16*)patch);
  if (!LBP && core->batch->tilted) tilt_patch(core, (global uint16*)patch);

  global const Node* nodes = core->nodes + 2 * core->batch->node_count;
  uint alive = (1U << count) - 1;
  do {
    alive &= lane_bits(passes(core->stages + stage, nodes, patch, norms));
  } while (++stage < core->batch->stage_count && popcount(alive) > core->stages[stage].repack_at);
  pass_on(core, stage, alive, places, norms);
  return stage;
}

// The queue after the last stage is always empty.
INLINE void run_full_queues(const Core* core, int stage) {
  while (queue_of(core, stage)->count >= 16) stage = run_packed(core, stage);
}

INLINE void search_row(const Core* core, int y) {
  const Batch* batch = core->batch;
  const int step = core->band->step, columns = core->band->columns;
  global const Node* nodes = nodes_for(batch, core->nodes, step);
  uint skipped = 0;
  for (int column = 0; column < columns; column += 16) {
    global const uint* windows = core->memory + y * batch->row + column;
    const float16 norms = contrast_norm(batch, windows, step);
    const uint tried = lane_bits(norms != 0) & ((1U << min(columns - column, 16)) - 1);
    uint alive = tried == 0 ? 0 : tried & lane_bits(passes(core->stages, nodes, windows, norms));
    skipped = skipped_lanes(tried & ~alive, skipped >> 16);
    alive &= ~skipped;

    int stage = 1;
    for (; stage < batch->stage_count && popcount(alive) > core->stages[stage].pack_at; ++stage) {
      alive &= lane_bits(passes(core->stages + stage, nodes, windows, norms));
    }
    if (alive == 0) continue;

    pass_on(core, stage, alive, y * core->scratch->pixel_row + (column + LANE_NUMBERS) * step,
            norms);
    run_full_queues(core, stage);
  }
}

INLINE void clear(global uint* words, int count) {
  for (int i = 0; i < count; ++i) words[i] = 0;
}

INLINE void search_band(const Core* core, global const uchar* gray, global const uint* taps) {
  const Batch* batch = core->batch;
  const Scratch* scratch = core->scratch;
  global const Band* band = core->band;
  global const uchar* frame = gray + (long)band->frame * batch->image_rows * batch->image_width;
  global uint* diagonals = core->memory + scratch->diagonals;
  if (batch->tilted) clear(diagonals, 4 * scratch->diagonal_count);
  for (int y = 0; y < band->height; ++y) {
    global uchar* pixels = pixels_of(core) + y * scratch->pixel_row;
    resample_row(frame, batch->image_width, taps[band->row_taps + y], taps + band->column_taps,
                 band->width, (global ushort*)(core->memory + scratch->blended), pixels);
    integrate_row(batch, band, y + 1, pixels, core->memory, diagonals, scratch->diagonal_count);
    const int top = y + 1 - batch->window_height;
    if (top >= 0 && (top & (band->step - 1)) == 0) search_row(core, top);
  }
  for (int stage = 1; stage < batch->stage_count; ++stage) {
    if (queue_of(core, stage)->count > 0) run_full_queues(core, run_packed(core, stage));
  }
}

// counters[0] counts the hits, and counters[1] the bands that have been taken.
kernel void search(global const uchar* gray, global const uint* taps, global const Band* bands,
                   global const Stage* stages, global const Node* nodes, Batch batch,
                   Scratch scratch, global uint* memory, global uint* counters, global uint* hits) {
  Core core = {&batch,   &scratch, bands, stages, nodes, memory + get_global_id(0) * scratch.size,
               counters, hits};
  clear(core.memory, batch.row);
  clear(core.memory + batch.tilted, batch.row);
  clear(core.memory + batch.squares, batch.row);
  clear(core.memory + scratch.patch, scratch.size - scratch.patch);
  for (int band; (band = atomic_inc(counters + 1)) < batch.band_count;) {
    core.band = bands + band;
    search_band(&core, gray, taps);
  }
}
