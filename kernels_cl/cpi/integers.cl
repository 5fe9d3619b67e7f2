// Correlation of deep values: an integer matrix product of digits, each made of a few planes.
//
// Digits are stored as [pixel / 16][pair of frames][pixel % 16], two frames to a word, which is
// what x86 multiplies and adds in one instruction. A digit has at most 16 bits, or 15 in B, and a
// product at most 24, so 256 frames add up within 32 bits. Only those sums are widened.
//
// That instruction is signed, so on a CPU the digits of A are stored less 2^15. The sums start from
// what that takes off, and wrap around to the exact result.
#include "cpi/covariance.cl"
#include "cpi/pack.cl"

#define PAIRS_IN_32_BITS 128

// Word k pairs frame k with frame k + 16.
kernel void make_digits(global const uint* histories, int words, int pixels, Digit digit, int of_a,
                        int first_word, global uint* digits) {
  const int pixel = get_global_id(0) * LANES;
  const int word = get_global_id(1);
  Word bits[16];
  UNROLLED for (int k = 0; k < 16; ++k) {
    const size_t at = history_at((digit.first + k) * pixels + pixel, first_word + word, words);
    bits[k] = k < digit.bits ? load_lanes(histories + at) : (Word)0;
  }
  if (!GPU && of_a) bits[15] = ~bits[15];
  transpose_16_bits(bits);
  digits += history_at(pixel, word * 16, get_global_size(1) * 16);
  UNROLLED for (int k = 0; k < 16; ++k) store_lanes(bits[k], digits + k * 16);
}

#if GPU

// Tiled as correlate_dense is. The digits are taken apart on their way into local memory.
kernel void correlate_integers(global const uint* digits_a, global const uint* digits_b, int pairs,
                               int first_a, int end_a, Tally tally, global const uint* sums,
                               global uint* tile, global uint* highs) {
  local uint near_a[32][32];
  local uint near_b[32][64];
  const int x = get_local_id(0);
  const int y = get_local_id(1);
  const int pixels_a = get_local_size(1) * 8;
  const int a = first_a + get_group_id(1) * pixels_a;
  const int b = get_group_id(0) * 64;
  ulong counts[32] = {0};
  local int vote;
  const int needed_pairs = group_is_needed(&vote, a, end_a, b, tally, sums) ? pairs : 0;
  for (int first = 0; first < needed_pairs; first += PAIRS_IN_32_BITS) {
    uint parts[8][4] = {{0}};
    for (int pair = first; pair < min(first + PAIRS_IN_32_BITS, pairs); pair += 16) {
      for (int k = y; k < 16; k += get_local_size(1)) {
        UNROLLED for (int i = 0; i < 32; i += 16) {
          if (i + x >= pixels_a) continue;
          const uint both = digits_a[history_at(a + i + x, pair + k, pairs)];
          near_a[k][i + x] = both & 0xFFFFU;
          near_a[k + 16][i + x] = both >> 16;
        }
        UNROLLED for (int j = 0; j < 64; j += 16) {
          const uint both = digits_b[history_at(b + j + x, pair + k, pairs)];
          near_b[k][j + x] = both & 0xFFFFU;
          near_b[k + 16][j + x] = both >> 16;
        }
      }
      barrier(CLK_LOCAL_MEM_FENCE);
      for (int t = 0; t < 32; ++t) {
        UNROLLED for (int i = 0; i < 8; ++i) {
          UNROLLED for (int j = 0; j < 4; ++j) {
            parts[i][j] = mad24(near_a[t][y * 8 + i], near_b[t][j * 16 + x], parts[i][j]);
          }
        }
      }
      barrier(CLK_LOCAL_MEM_FENCE);
    }
    UNROLLED for (int i = 0; i < 32; ++i) counts[i] += parts[i / 4][i % 4];
  }
  ulong list[32];
  UNROLLED for (int i = 0; i < 32; ++i) list[i] = counts[i];
  record_block(list, a + y * 8, end_a, b + x, tally, sums, tile, highs);
}

#else

#if defined(__has_builtin) && defined(__AVX512BW__)
#if __has_builtin(__builtin_ia32_pmaddwd512)
#define COLUMNS 4
typedef short Shorts __attribute__((vector_size(64)));
INLINE Word add_pairs(Word sum, Word a, Word b) {
#if VNNI
  __asm__("vpdpwssd %2, %1, %0" : "+v"(sum) : "v"(a), "v"(b));
  return sum;
#else
  return sum + as_uint16(__builtin_ia32_pmaddwd512(__builtin_astype(a, Shorts),
                                                   __builtin_astype(b, Shorts)));
#endif
}
#endif
#elif defined(__has_builtin) && defined(__AVX2__)
#if __has_builtin(__builtin_ia32_pmaddwd256)
#define COLUMNS 1
INLINE Word add_pairs(Word sum, Word a, Word b) {
  return sum + (Word)(as_uint8(__builtin_ia32_pmaddwd256(as_short16(a.lo), as_short16(b.lo))),
                      as_uint8(__builtin_ia32_pmaddwd256(as_short16(a.hi), as_short16(b.hi))));
}
#endif
#endif

#ifndef COLUMNS
#define COLUMNS 1
INLINE Word add_pairs(Word sum, Word a, Word b) {
  return sum + as_uint16(as_int16(a << 16) >> 16) * (b & 0xFFFFU) +
         as_uint16(as_int16(a) >> 16) * (b >> 16);
}
#endif

// An item's pixels of each sensor.
#define BLOCK 128
// The sums in registers are ROWS pixels of A by COLUMNS vectors of B.
#define ROWS 4

// The products of a panel of B with 2^15.
INLINE void start_sums(global const Word* of_b, size_t pitch, int pairs, Word* starts) {
  UNROLLED for (int j = 0; j < COLUMNS; ++j) starts[j] = 0;
  for (size_t pair = 0; pair < (size_t)pairs; ++pair) {
    UNROLLED for (int j = 0; j < COLUMNS; ++j) {
      starts[j] += add_pairs((Word)0, (Word)0x10001U, of_b[j * pitch + pair]) << 15;
    }
  }
}

// `later` is a part of what the next sixteen pixels of A will read.
INLINE void multiply_panels(global const uint* of_a, global const uint* later,
                            global const Word* of_b, size_t pitch, int pairs, const Word* starts,
                            Long (*counts)[BLOCK / 16]) {
  Word parts[ROWS][COLUMNS];
  UNROLLED for (int i = 0; i < ROWS; ++i) {
    UNROLLED for (int j = 0; j < COLUMNS; ++j) parts[i][j] = starts[j];
  }
  for (size_t pair = 0; pair < (size_t)pairs; ++pair) {
    FETCH_EARLY(later + pair * ROWS);
    UNROLLED for (int i = 0; i < ROWS; ++i) {
      UNROLLED for (int j = 0; j < COLUMNS; ++j) {
        parts[i][j] = add_pairs(parts[i][j], (Word)of_a[pair * 16 + i], of_b[j * pitch + pair]);
      }
    }
  }
  UNROLLED for (int i = 0; i < ROWS; ++i) {
    UNROLLED for (int j = 0; j < COLUMNS; ++j) counts[i][j] += convert_ulong16(parts[i][j]);
  }
}

// A panel of B stays in the first-level cache while the block's pixels of A pass by.
kernel void correlate_integers(global const uint* digits_a, global const uint* digits_b, int pairs,
                               int first_a, int end_a, Tally tally, global const uint* sums,
                               global uint* tile, global uint* highs) {
  const int a = first_a + get_global_id(1) * BLOCK;
  const int b = get_global_id(0) * BLOCK;
  const int rows = min(BLOCK, end_a - a);
  const int columns = min(BLOCK, tally.pixels_b - b);
  // For each panel of B, a bit for each ROWS pixels of A that need it.
  uint needed[BLOCK / 16];
  uint any = 0;
  for (int j = 0; j < columns; j += COLUMNS * 16) {
    needed[j / 16] = 0;
    for (int i = 0; i < rows; i += ROWS) {
      const int end = min(a + i + ROWS, end_a);
      needed[j / 16] |= (uint)is_needed(a + i, end, b + j, b + j + COLUMNS * 16, tally, sums)
                        << i / ROWS;
    }
    any |= needed[j / 16];
  }
  if (any == 0) return;
  Long counts[BLOCK][BLOCK / 16];
  for (int i = 0; i < BLOCK; ++i) {
    UNROLLED for (int j = 0; j < BLOCK / 16; ++j) counts[i][j] = 0;
  }
  for (int pair = 0; pair < pairs; pair += PAIRS_IN_32_BITS) {
    for (int j = 0; j < columns; j += COLUMNS * 16) {
      if (needed[j / 16] == 0) continue;
      global const Word* of_b = (global const Word*)(digits_b + history_at(b + j, pair, pairs));
      const int length = min(PAIRS_IN_32_BITS, pairs - pair);
      Word starts[COLUMNS];
      start_sums(of_b, pairs, length, starts);
      for (int i = 0; i < rows; i += ROWS) {
        if (WINDOWS && (needed[j / 16] >> i / ROWS & 1) == 0) continue;
        multiply_panels(
            digits_a + history_at(a + i, pair, pairs),
            digits_a + history_at((a + i + 16) & ~15, pair, pairs) + i % 16 * PAIRS_IN_32_BITS,
            of_b, pairs, length, starts, (Long(*)[BLOCK / 16]) & counts[i][j / 16]);
      }
    }
  }
  for (int i = 0; i < rows; ++i) {
    for (int j = 0; j < columns; j += 16) {
      record_long(counts[i][j / 16], a + i, b + j, tally, sums, tile, highs);
    }
  }
  end_recording();
}

#endif
