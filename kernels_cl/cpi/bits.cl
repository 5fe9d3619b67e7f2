// Bit-sliced arithmetic: word k of a counter holds bit k of many independent counts.
#include "cpi/lanes.cl"

#if !GPU && defined(__AVX512F__) && defined(__has_builtin)
#define HAS_TERNARY __has_builtin(__builtin_ia32_pternlogd512_mask)
#else
#define HAS_TERNARY 0
#endif

// Adds two bits to `sum`, and returns the carry.
INLINE Word full_add(Word* sum, Word a, Word b) {
#if HAS_TERNARY
  // Compilers need four instructions for what takes two.
#define TERNARY(x, y, z, table) \
  as_uint16(__builtin_ia32_pternlogd512_mask(as_int16(x), as_int16(y), as_int16(z), table, 0xFFFF))
  *sum = TERNARY(*sum, a, b, 0x96);
  return TERNARY(a, b, *sum, 0xD4);
#else
  const Word odd = a ^ b;
  const Word carry = (a & b) | (odd & *sum);
  *sum ^= odd;
  return carry;
#endif
}

// Adds `count` words to one bit of a counter, and leaves half as many carries in their place. The
// adders form a tree, not a chain through the counter, so that few wait for each other. Loops run
// to a constant here and below: clang unrolls them before it knows `count`.
INLINE void add_to_bit(Word* bit, Word* words, const int count) {
  Word queue[25];
  UNROLLED for (int i = 0; i < 16; ++i) {
    if (i < count) queue[i] = words[i];
  }
  queue[count] = *bit;
  UNROLLED for (int i = 0; i < 8; ++i) {
    if (i >= count / 2) continue;
    words[i] = full_add(queue + 3 * i, queue[3 * i + 1], queue[3 * i + 2]);
    queue[count + 1 + i] = queue[3 * i];
  }
  *bit = queue[count + count / 2];
}

// Adds eight words to a three-bit counter, and returns the carry. The words are used up.
INLINE Word add_eight(Word* counter, Word* words) {
  add_to_bit(counter, words, 8);
  add_to_bit(counter + 1, words, 4);
  return full_add(counter + 2, words[0], words[1]);
}

// The same for sixteen words and four bits: Harley and Seal's carry-save count.
INLINE Word add_sixteen(Word* counter, Word* words) {
  add_to_bit(counter, words, 16);
  return add_eight(counter + 1, words);
}

INLINE Word count_bits(Word bits) {
#if GPU
  return popcount(bits);
#else
  // Some CPU drivers take a vector apart for popcount.
  bits -= (bits >> 1) & 0x55555555U;
  bits = (bits & 0x33333333U) + ((bits >> 2) & 0x33333333U);
  return (((bits + (bits >> 4)) & 0x0F0F0F0FU) * 0x01010101U) >> 24;
#endif
}

INLINE void swap_blocks(Word* words, const int count, const int width, const uint low) {
  UNROLLED for (int i = 0; i < 32; ++i) {
    if (i >= count || (i & width)) continue;
    const Word upper = words[i];
    const Word lower = words[i + width];
    words[i] = (upper & low) | ((lower << width) & ~low);
    words[i + width] = ((upper >> width) & low) | (lower & ~low);
  }
}

// In each half of each lane, bit j of word i changes places with bit i of word j.
INLINE void transpose_16_bits(Word* words) {
  swap_blocks(words, 16, 8, 0x00FF00FFU);
  swap_blocks(words, 16, 4, 0x0F0F0F0FU);
  swap_blocks(words, 16, 2, 0x33333333U);
  swap_blocks(words, 16, 1, 0x55555555U);
}

// The same for whole lanes and 32 words.
INLINE void transpose_32_bits(Word* words) {
  swap_blocks(words, 32, 16, 0x0000FFFFU);
  transpose_16_bits(words);
  transpose_16_bits(words + 16);
}
