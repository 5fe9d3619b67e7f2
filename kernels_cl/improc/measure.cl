// Turns rows of labels into spans: stretches of one positive label, with their intensities summed.
//
// Objects are far wider than a pixel, so little is left for the host to gather by label. Labels are
// (rows, width, channels), and an item takes `segment` pixels of one row and channel. It runs
// twice: first without `spans`, to count, and then with each item's first place in `places`.

#include "improc/shares.cl"

typedef struct {
  long label, run, x, length;
  double sum, low, high;
} Span;

kernel void find_spans(global const LABEL* labels, global const T* pixels, global long* places,
                       global Span* spans, long width, long channels, long segment, long items,
                       int writes) {
  const long item = get_global_id(0), per_row = (width + segment - 1) / segment;
  if (item >= items) return;
  const long run = item / per_row, start = run / channels * width * channels + run % channels;
  const long begin = item % per_row * segment, end = min(begin + segment, width);
  long place = writes ? places[item] : 0;
  for (long x = begin, next; x < end; x = next) {
    const LABEL label = labels[start + x * channels];
    next = x + 1;
    if (!GPU && channels == 1) {
      while (next + 16 <= end && all(vload16(0, labels + start + next) == label)) next += 16;
    }
    while (next < end && labels[start + next * channels] == label) ++next;
    if (label <= 0) continue;
    if (writes) {
      Span span = {label, run, x, next - x, 0, INFINITY, -INFINITY};
      for (long i = x; INTENSITY && i < next; ++i) {
        const double value = pixels[start + i * channels];
        span.sum += value;
        span.low = value < span.low ? value : span.low;
        span.high = value > span.high ? value : span.high;
      }
      spans[place] = span;
    }
    ++place;
  }
  if (!writes) places[item] = place;
}
