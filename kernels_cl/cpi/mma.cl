// The tensor cores' matrix product, and a stand-in that any device can run.
//
// The 32 lanes of a warp together multiply 16 rows by 8 columns, over eight words each. A word is
// 32 bits, or with BYTES four bytes. Lane 4 g + t holds words t and t + 4: of rows g and g + 8 as
// (row g, row g + 8, row g, row g + 8), and of column g as a pair. It gets columns 2 t and 2 t + 1
// of row g, and then of row g + 8. Sums wrap around at 2^32.
#include "cpi/lanes.cl"

#define WARP 32
// A warp has this many blocks of 16 rows, and as many of 16 columns.
#define BLOCKS 4
#define EACH(i, count) UNROLLED for (int i = 0; i < (count); ++i)

#if PTX

#if BYTES
#define MMA "mma.sync.aligned.m16n8k32.row.col.s32.u8.u8.s32"
#else
#define MMA "mma.sync.aligned.m16n8k256.row.col.s32.b1.b1.s32.and.popc"
#endif

INLINE uint4 mma(uint4 a, uint2 b, uint4 sums) {
  uint x = sums.x, y = sums.y, z = sums.z, w = sums.w;
  __asm__ volatile(MMA " {%0,%1,%2,%3}, {%4,%5,%6,%7}, {%8,%9}, {%0,%1,%2,%3};"
                   : "+r"(x), "+r"(y), "+r"(z), "+r"(w)
                   : "r"(a.x), "r"(a.y), "r"(a.z), "r"(a.w), "r"(b.x), "r"(b.y));
  return (uint4)(x, y, z, w);
}

// Each of `b` is two sets of 8 columns, whose products go to two of `sums`.
INLINE void multiply(const uint4* a, const uint4* b, uint4 (*sums)[2 * BLOCKS],
                     local uint4* unused) {
  EACH(i, BLOCKS) {
    EACH(j, BLOCKS) {
      sums[i][2 * j] = mma(a[i], b[j].xy, sums[i][2 * j]);
      sums[i][2 * j + 1] = mma(a[i], b[j].zw, sums[i][2 * j + 1]);
    }
  }
}

#else

INLINE uint word_product(uint a, uint b) {
  if (!BYTES) return popcount(a & b);
  const uint4 parts = convert_uint4(as_uchar4(a)) * convert_uint4(as_uchar4(b));
  return parts.x + parts.y + parts.z + parts.w;
}

// The same, with the lanes' words passed through local memory. The group is one warp.
INLINE void multiply(const uint4* a, const uint4* b, uint4 (*sums)[2 * BLOCKS],
                     local uint4* lanes) {
  const int lane = get_local_id(0);
  for (int i = 0; i < BLOCKS; ++i) {
    lanes[i * WARP + lane] = a[i];
    lanes[(BLOCKS + i) * WARP + lane] = b[i];
  }
  barrier(CLK_LOCAL_MEM_FENCE);
  for (int n = 0; n < BLOCKS * 2 * BLOCKS * 4; ++n) {
    const int i = n / 4 / (2 * BLOCKS), j = n / 4 % (2 * BLOCKS), t = n % 4;
    const uint4 rows = lanes[i * WARP + lane / 4 * 4 + t];
    local const uint4* columns = lanes + (BLOCKS + j / 2) * WARP + lane % 4 * 8 + t;
    const uint2 even = j % 2 ? columns[0].zw : columns[0].xy;
    const uint2 odd = j % 2 ? columns[4].zw : columns[4].xy;
    sums[i][j] += (uint4)(word_product(rows.x, even.x) + word_product(rows.z, even.y),
                          word_product(rows.x, odd.x) + word_product(rows.z, odd.y),
                          word_product(rows.y, even.x) + word_product(rows.w, even.y),
                          word_product(rows.y, odd.x) + word_product(rows.w, odd.y));
  }
  barrier(CLK_LOCAL_MEM_FENCE);
}

#endif
