// Replaces labels by their values in a table of (label, value), which is sorted within each group.

#include "improc/shares.cl"

// Labels are (outer, length, inner). `bounds` has, for each run, where its group's entries begin
// and end.
kernel void map_labels(global const IN* restrict labels, global OUT* restrict out,
                       global const ulong2* restrict entries, global const long2* restrict bounds,
                       long length, long inner) {
  const long run = get_global_id(1), start = run / inner * length * inner + run % inner;
  const long first = bounds[run].x, end = bounds[run].y;
  FOR_SHARE(i, length) {
    const ulong label = labels[start + i * inner];
    ulong value = 0;
    if (label != 0 && first < end) {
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
      value = entries[high].x == label ? entries[high].y : 0;
    }
    out[start + i * inner] = value;
  }
}
