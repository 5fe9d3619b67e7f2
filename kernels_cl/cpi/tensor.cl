// Correlation on tensor cores: a matrix product of one plane of each sensor, or with BYTES of up to
// eight. Its operands are fragments, stored as [pixel / 16][step][lane] so that one coalesced load
// gives a warp what one instruction takes. A step is 256 frames of bits, or 32 of bytes.
#include "cpi/covariance.cl"
#include "cpi/mma.cl"
#include "cpi/pack.cl"

// Word k of a pixel's step. The order of the frames does not matter, as both sensors share it.
INLINE uint step_word(global const uint* histories, int words, int pixels, Digit digit, int pixel,
                      int step, int k) {
  pixel += digit.first * pixels;
  if (!BYTES) return histories[history_at(pixel, step * 8 + k, words)];
  uint bytes = 0;
  for (int plane = 0; plane < digit.bits; ++plane) {
    bytes |= (histories[history_at(pixel + plane * pixels, step, words)] >> k & 0x01010101U)
             << plane;
  }
  return bytes;
}

// An item for each lane, step and 16 pixels. B's are so ordered that a lane gets the sums of four
// neighbours.
kernel void make_fragments(global const uint* histories, int words, int pixels, Digit digit,
                           int of_a, int steps, global uint4* fragments) {
  const int lane = get_global_id(0) % WARP, step = get_global_id(0) / WARP;
  if (step >= steps) return;
  const int g = lane / 4, t = lane % 4;
  const int first = get_global_id(1) * 16 + (of_a ? g : g / 2 * 4 + g % 2);
  uint4 both;
  both.x = step_word(histories, words, pixels, digit, first, step, t);
  both.y = step_word(histories, words, pixels, digit, first, step, t + 4);
  both.z = step_word(histories, words, pixels, digit, first + (of_a ? 8 : 2), step, t);
  both.w = step_word(histories, words, pixels, digit, first + (of_a ? 8 : 2), step, t + 4);
  fragments[(get_global_id(1) * steps + step) * WARP + lane] = of_a ? both.xzyw : both;
}

// These touch only the first `count` values.
INLINE uint4 load_four(global const uint* from, int count) {
  if (count >= 4 && (size_t)from % 16 == 0) return *(global const uint4*)from;
  return (uint4)(count > 0 ? from[0] : 0, count > 1 ? from[1] : 0, count > 2 ? from[2] : 0,
                 count > 3 ? from[3] : 0);
}

INLINE void store_four(uint4 values, global uint* to, int count) {
  if (count >= 4 && (size_t)to % 16 == 0) {
    *(global uint4*)to = values;
    return;
  }
  if (count > 0) to[0] = values.x;
  if (count > 1) to[1] = values.y;
  if (count > 2) to[2] = values.z;
  if (count > 3) to[3] = values.w;
}

// Records pixel a with four pixels in each block from b on. The loads come first, so that all are
// in flight together.
INLINE void record_row(const uint4* counts, int a, int b, Tally tally, global const uint* sums,
                       global uint* tile, global uint* highs) {
  long places[BLOCKS];
  int lengths[BLOCKS];
  uint4 held[BLOCKS];
  EACH(j, BLOCKS) {
    places[j] = place_of(a, b + 16 * j, tally, sums);
    lengths[j] = places[j] < 0 ? 0 : tally.pixels_b - b - 16 * j;
    held[j] = tally.adds ? load_four(tile + places[j], lengths[j]) : (uint4)0;
  }
  EACH(j, BLOCKS) {
    uint4 total = held[j] + (counts[j] << tally.shift);
    if (highs) {
      const ulong4 wide = convert_ulong4(held[j]) + (convert_ulong4(counts[j]) << tally.shift);
      store_four(load_four(highs + places[j], lengths[j]) + convert_uint4(wide >> 32),
                 highs + places[j], lengths[j]);
    } else if (!WINDOWS && tally.finishes) {
      const uint4 of_b = load_four(sums + tally.padded_a + b + 16 * j, 4);
      total = (uint4)(finished(total.x, sums[a], of_b.x, tally),
                      finished(total.y, sums[a], of_b.y, tally),
                      finished(total.z, sums[a], of_b.z, tally),
                      finished(total.w, sums[a], of_b.w, tally));
    }
    store_four(total, tile + places[j], lengths[j]);
  }
}

// A warp's pixels of each sensor.
#define SIDE (16 * BLOCKS)

// Whether any lane of a warp has a pair that the tile needs.
INLINE bool warp_is_needed(local int* vote, int a, int end_a, int b, Tally tally,
                           global const uint* sums) {
#if WINDOWS
  const int lane = get_local_id(0) % WARP;
  if (lane == 0) *vote = 0;
  barrier(CLK_LOCAL_MEM_FENCE);
  a += 2 * lane;
  if (is_needed(a, min(a + 2, end_a), b, b + SIDE, tally, sums)) atomic_or(vote, 1);
  barrier(CLK_LOCAL_MEM_FENCE);
  return *vote != 0;
#else
  return a < end_a && b < tally.pixels_b;
#endif
}

// A group has WARPS_A x WARPS_B warps, which share their loads through the first-level cache. The
// groups run in bands along dimension 0, so that those in flight share theirs through the second.
kernel __attribute__((reqd_work_group_size(WARP * WARPS_A * WARPS_B, 1, 1))) void correlate_tensor(
    global const uint4* of_a, global const uint4* of_b, int steps, int first_a, int end_a,
    Tally tally, global const uint* sums, global uint* tile, global uint* highs) {
  local uint4 lanes[PTX ? 1 : 2 * BLOCKS * WARP];
  local int votes[WARPS_A * WARPS_B];
  const int lane = get_local_id(0) % WARP, warp = get_local_id(0) / WARP;
  const int row = get_group_id(2) * get_num_groups(0) + get_group_id(0);
  const int a = first_a + (row * WARPS_A + warp / WARPS_B) * SIDE;
  const int b = (get_group_id(1) * WARPS_B + warp % WARPS_B) * SIDE;
  if (!warp_is_needed(votes + warp, a, end_a, b, tally, sums)) return;

  const int pitch = steps * WARP;
  of_a += (size_t)(a / 16) * pitch + lane;
  of_b += (size_t)(b / 16) * pitch + lane;
  uint4 counts[BLOCKS][2 * BLOCKS];
  uint4 next_a[BLOCKS], next_b[BLOCKS];
  EACH(i, BLOCKS) {
    EACH(j, 2 * BLOCKS) counts[i][j] = 0;
    next_a[i] = of_a[i * pitch];
    next_b[i] = of_b[i * pitch];
  }
  for (int step = 1; step <= steps; ++step) {
    uint4 now_a[BLOCKS], now_b[BLOCKS];
    if (step < steps) of_a += WARP, of_b += WARP;
    EACH(i, BLOCKS) {
      now_a[i] = next_a[i];
      now_b[i] = next_b[i];
      next_a[i] = of_a[i * pitch];
      next_b[i] = of_b[i * pitch];
    }
    multiply(now_a, now_b, counts, lanes);
  }

#if PTX
  UNROLLED
#endif
  for (int i = 0; i < 2 * BLOCKS; ++i) {
    uint4 own[BLOCKS];
    EACH(j, BLOCKS) {
      const uint4 left = counts[i / 2][2 * j], right = counts[i / 2][2 * j + 1];
      own[j] = i % 2 ? (uint4)(left.zw, right.zw) : (uint4)(left.xy, right.xy);
    }
    const int pixel = a + 8 * i + lane / 4;
    if (pixel < end_a) record_row(own, pixel, b + lane % 4 * 4, tally, sums, tile, highs);
  }
}
