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

INLINE Word add_four(Word* counter, const Word* bits) {
  const Word first = full_add(counter, bits[0], bits[1]);
  return full_add(counter + 1, first, full_add(counter, bits[2], bits[3]));
}

// Harley and Seal's adder tree: adds sixteen words to a four-bit counter, and returns the carry.
INLINE Word add_sixteen(Word* counter, const Word* bits) {
  Word fours[4];
  UNROLLED for (int i = 0; i < 4; ++i) fours[i] = add_four(counter, bits + 4 * i);
  return add_four(counter + 2, fours);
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
  UNROLLED for (int i = 0; i < count; ++i) {
    if (i & width) continue;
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
