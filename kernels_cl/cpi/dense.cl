// Dense correlation: a one-bit matrix product of the histories, at a cost that ignores the data.
// A history's length is a multiple of sixteen words.
#include "cpi/covariance.cl"
#include "cpi/pack.cl"

#if GPU

// A group has up to four rows of 16 items. Through local memory it takes 64 pixels of B, and 8 of A
// for each row. An item keeps 8 x 4 counts in registers, so twelve local reads feed 32 products.
kernel void correlate_dense(global const uint* histories_a, long plane_a,
                            global const uint* histories_b, long plane_b, int words, int first_a,
                            int end_a, Tally tally, global const uint* sums, global uint* tile,
                            global uint* highs) {
  histories_a += plane_a;
  histories_b += plane_b;
  local uint near_a[16][32];
  local uint near_b[16][64];
  const int x = get_local_id(0);
  const int y = get_local_id(1);
  const int pixels_a = get_local_size(1) * 8;
  const int a = first_a + get_group_id(1) * pixels_a;
  const int b = get_group_id(0) * 64;
  uint counts[8][4] = {{0}};
  local int vote;
  const int needed_words = group_is_needed(&vote, a, end_a, b, tally, sums) ? words : 0;
  for (int word = 0; word < needed_words; word += 16) {
    for (int w = y; w < 16; w += get_local_size(1)) {
      UNROLLED for (int i = 0; i < 32; i += 16) {
        if (i + x < pixels_a)
          near_a[w][i + x] = histories_a[history_at(a + i + x, word + w, words)];
      }
      UNROLLED for (int j = 0; j < 64; j += 16) {
        near_b[w][j + x] = histories_b[history_at(b + j + x, word + w, words)];
      }
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    for (int w = 0; w < 16; ++w) {
      UNROLLED for (int i = 0; i < 8; ++i) {
        const uint fired = near_a[w][y * 8 + i];
        UNROLLED for (int j = 0; j < 4; ++j) counts[i][j] +=
            popcount(fired & near_b[w][j * 16 + x]);
      }
    }
    barrier(CLK_LOCAL_MEM_FENCE);
  }
  ulong list[32];
  UNROLLED for (int i = 0; i < 32; ++i) list[i] = counts[i / 4][i % 4];
  record_block(list, a + y * 8, end_a, b + x, tally, sums, tile, highs);
}

#else

// An item takes 32 pixels of A and 64 of B. The lanes are pixels of B, so nothing is summed across
// them, and the adder tree leaves one word in sixteen to be counted.
kernel void correlate_dense(global const uint* histories_a, long plane_a,
                            global const uint* histories_b, long plane_b, int words, int first_a,
                            int end_a, Tally tally, global const uint* sums, global uint* tile,
                            global uint* highs) {
  histories_a += plane_a;
  histories_b += plane_b;
  const int first = first_a + get_global_id(1) * 32;
  const int first_b = get_global_id(0) * 64;
  for (int b = first_b; b < min(first_b + 64, tally.pixels_b); b += 16) {
    global const Word* of_b = (global const Word*)(histories_b + history_at(b, 0, words));
    for (int a = first; a < min(first + 32, end_a); ++a) {
      const long at = place_of(a, b, tally, sums);
      if (at < 0) continue;
      global const uint* of_a = histories_a + history_at(a, 0, words);
      Word counter[4] = {(Word)0, (Word)0, (Word)0, (Word)0};
      Word count = 0;
      for (size_t word = 0; word < (size_t)words; word += 16) {
        Word both[16];
        UNROLLED for (int i = 0; i < 16; ++i) both[i] = of_b[word + i] & of_a[(word + i) * 16];
        count += count_bits(add_sixteen(counter, both));
      }
      UNROLLED for (int k = 3; k >= 0; --k) count = count * 2 + count_bits(counter[k]);
      record_at(count, at, a, b, tally, sums, tile, highs);
    }
  }
  end_recording();
}

#endif
