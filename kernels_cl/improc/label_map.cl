// Replaces labels by their values in a table of (label, value), which is sorted within each group.

#include "improc/shares.cl"

INLINE ulong value_of(ulong label, global const ulong2* entries, long first, long end) {
  if (label == 0 || first == end) return 0;
  // Labels often count from 1 without a gap, and otherwise lie before that place.
  long high = first + min(label, (ulong)(end - first)) - 1;
  for (long low = entries[high].x == label ? high : first; low < high;) {
    const long middle = (low + high) / 2;
    if (entries[middle].x < label) {
      low = middle + 1;
    } else {
      high = middle;
    }
  }
  return entries[high].x == label ? entries[high].y : 0;
}

// Labels are (outer, length, inner). `bounds` has, for each run, where its group's entries begin
// and end. A CPU takes 16 equal labels at once.
kernel void map_labels(global const IN* restrict labels, global OUT* restrict out,
                       global const ulong2* restrict entries, global const long2* restrict bounds,
                       long length, long inner) {
  const long run = get_global_id(1), start = run / inner * length * inner + run % inner;
  const long first = bounds[run].x, end = bounds[run].y;
  const long share = (long)get_group_id(0) * SHARE, last = min(share + SHARE, length);
  IN label = 0;
  OUT value = 0;
  for (long i = share + ITEM; i < last;) {
    if (!GPU && inner == 1 && i + 16 <= last && all(vload16(0, labels + start + i) == label)) {
      vstore16((PASTE(OUT, 16))value, 0, out + start + i);
      i += 16;
      continue;
    }
    for (const long stop = min(i + 16, last); i < stop; i += ITEMS) {
      const IN next = labels[start + i * inner];
      if (next != label) value = value_of(label = next, entries, first, end);
      out[start + i * inner] = value;
    }
  }
}
