// The sums of blocks of frames, as the factors of the outer products that --detrend takes off.
#include "cpi/pack.cl"

// Some frames of a chunk, which may start and end within a block.
typedef struct {
  int first;
  int end;
  uint open;   // the frames that the first block had before
  uint block;  // the frames of a whole one
  int closes;  // the frames end here, so the last block counts even if it is short
  int slot;    // of the first block
  int slots;
  float weight;
} Blocks;

// The set bits of a history, from frame `first` to before `end`.
INLINE Word count_frames(global const uint* history, int first, int end) {
  Word count = 0;
  for (int word = first >> 5; word * 32 < end; ++word) {
    uint mask = 0xFFFFFFFFU << max(first - word * 32, 0);
    mask &= 0xFFFFFFFFU >> max(word * 32 + 32 - end, 0);
    count += count_bits(*(global const Word*)(history + word * 16) & mask);
  }
  return count;
}

// A factor is weight (sum - n level) / sqrt(n). The level, `wholes` plus `fractions`, is near the
// pixel's mean, so that the products stay small. `pending` keeps the sums of an unfinished block.
kernel void sum_blocks(global const uint* histories, int words, int pixels, int planes,
                       Blocks blocks, global const uint* wholes, global const float* fractions,
                       global ulong* pending, global float* factors) {
  const int pixel = get_global_id(0) * LANES;
  Long sum = blocks.open > 0 ? load_lanes(pending + pixel) : (Long)0;
  uint frames = blocks.open;
  int slot = blocks.slot;
  for (int first = blocks.first; first < blocks.end;) {
    const int end = first + min((uint)(blocks.end - first), blocks.block - frames);
    for (int plane = 0; plane < planes; ++plane) {
      global const uint* history = histories + history_at(plane * pixels + pixel, 0, words);
      sum += WIDE(convert_ulong)(count_frames(history, first, end)) << plane;
    }
    frames += end - first;
    first = end;
    if (frames < blocks.block && !blocks.closes) break;
    const Long excess = sum - WIDE(convert_ulong)(load_lanes(wholes + pixel)) * (ulong)frames;
    const Real factor =
        WIDE(convert_float)(WIDE(as_long)(excess)) - load_lanes(fractions + pixel) * (float)frames;
    *(global Real*)(factors + history_at(pixel, slot++, blocks.slots)) =
        factor * (blocks.weight / sqrt((float)frames));
    sum = 0;
    frames = 0;
  }
  store_lanes(sum, pending + pixel);
}
