// Histograms of the runs of an (outer, length, inner) block, several of which may share one.
//
// A CPU core counts into a table of its own, without atomics. A GPU group counts a run in
// local memory, if its bins fit there. `total` then adds the 32-bit tables into the 64-bit result.

#include "improc/shares.cl"

#define LOCAL_BINS 4096

// Without EDGE there is a bin for each value. With it, bin b runs from edges[b] up to, but not
// including, edges[b + 1]: arithmetic only guesses the bin, so every device finds the same one.
#ifdef EDGE
int bin_of(EDGE value, global const EDGE* edges, int bins, EDGE scale) {
  if (!(value >= edges[0] && value < edges[bins])) return -1;
  const EDGE guess = (value - edges[0]) * scale;
  int bin = guess < bins ? (int)guess : bins - 1;
  while (value < edges[bin]) --bin;
  while (value >= edges[bin + 1]) ++bin;
  return bin;
}
#else
#define EDGE float
#define bin_of(value, edges, bins, scale) ((int)(value) - (LOWEST))
#define BY_VALUE
#endif

#if !GPU && defined(BY_VALUE)
// Neighbours often have one value, and each increment would wait for the last: so bytes take turns
// among four tables. Returns how many of them it has counted.
long count_bytes(global const T* in, long count, global uint* table) {
  if (sizeof(T) > 1 || count < 4096) return 0;
  uint turns[4][256] = {{0}};
  long i = 0;
  for (; i + 8 <= count; i += 8) {
#pragma unroll
    for (int k = 0; k < 8; ++k) ++turns[k % 4][(uchar)(in[i + k] - (LOWEST))];
  }
  for (int bin = 0; bin < 256; ++bin) {
    table[bin] += turns[0][bin] + turns[1][bin] + turns[2][bin] + turns[3][bin];
  }
  return i;
}
#else
#define count_bytes(in, count, table) 0
#endif

kernel void count(global const T* restrict in, global const long* group_of_run,
                  global const EDGE* all_edges, global uint* restrict tables, long outer,
                  long length, long inner, int bins, long cells, long copies) {
  const long share = (outer * length + get_num_groups(0) - 1) / get_num_groups(0);
  const long begin = get_group_id(0) * share, end = min(begin + share, outer * length);
  global uint* table = tables + get_group_id(0) % copies * cells;
#if GPU
  local uint near[LOCAL_BINS];
#endif
  for (long row = begin / length; row * length < end; ++row) {
    const long from = max(begin, row * length), to = min(end, (row + 1) * length);
    for (long channel = 0; channel < inner; ++channel) {
      const long group = group_of_run[row * inner + channel];
#ifndef BY_VALUE
      global const EDGE* edges = all_edges + group * (bins + 1);
      const EDGE scale = bins / (edges[bins] - edges[0]);
#endif
      global uint* counts = table + group * bins;
#if GPU
      // Clearing and adding the local bins would cost a short run more than they save.
      const int near_bins = bins <= LOCAL_BINS && bins <= to - from ? bins : 0;
      for (int bin = ITEM; bin < near_bins; bin += ITEMS) near[bin] = 0;
      barrier(CLK_LOCAL_MEM_FENCE);
#define TALLY(bin) near_bins > 0 ? atomic_inc(near + (bin)) : atomic_inc(counts + (bin))
#else
#define TALLY(bin) ++counts[bin]
#endif
      const long done = inner == 1 ? count_bytes(in + from, to - from, counts) : 0;
      for (long i = from + done + ITEM; i < to; i += ITEMS) {
        const int bin = bin_of(in[i * inner + channel], edges, bins, scale);
        if (bin >= 0) TALLY(bin);
      }
#if GPU
      barrier(CLK_LOCAL_MEM_FENCE);
      for (int bin = ITEM; bin < near_bins; bin += ITEMS) {
        if (near[bin] > 0) atomic_add(counts + bin, near[bin]);
      }
#endif
    }
  }
}

kernel void total(global const uint* restrict tables, global long* restrict counts, long cells,
                  long copies) {
  for (long copy = 0; copy < copies; ++copy) {
    FOR_SHARE(cell, cells) { counts[cell] += tables[copy * cells + cell]; }
  }
}
