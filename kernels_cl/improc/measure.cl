// Turns rows of labels into spans: stretches of one positive label, with their intensities summed.
//
// Objects are far wider than a pixel, so little is left for the host to gather by label. Labels are
// (rows, width, channels), and a group takes a run: one channel of one row. The spans of each run
// are counted, the counts are summed into `ends`, and each run then writes its spans in their
// place.

#include "common/scan.cl"
#include "improc/shares.cl"

DEFINE_SCANS(long)

typedef struct {
  long label, run, x, length;
  double sum, spread, low, high;  // spread: the squared distances from the span's mean
} Span;

#define ENTER_RUN                   \
  const long run = get_group_id(0); \
  const long start = run / channels * width * channels + run % channels;
#define AT(image, x) image[start + (x)*channels]

// A single group.
kernel void sum_counts(global long* ends, int runs) {
  local long shared[MOST_ITEMS];
  scan_row_long(ends, runs, 1, shared);
}

#if GPU
// An item to each pixel. The group moves along its run in steps, at whose ends spans are cut.
#define ENDS_SPAN(x)                 \
  (x < width && AT(labels, x) > 0 && \
   (x + 1 == width || ITEM + 1 == ITEMS || AT(labels, x + 1) != AT(labels, x)))

kernel void count_spans(global const LABEL* labels, global long* ends, long width, long channels) {
  local long shared[MOST_ITEMS];
  ENTER_RUN
  long count = 0;
  for (long x = ITEM; x < width; x += ITEMS) count += ENDS_SPAN(x);
  FOLD_GROUP(sum_of, count, shared)
  if (ITEM == 0) ends[run] = count;
}

// A segmented scan: each item's span grows to the left, until it starts where its label does.
INLINE void extend_span(Span* span, local Span* shared) {
  for (int step = 1; step < ITEMS; step *= 2) {
    shared[ITEM] = *span;
    barrier(CLK_LOCAL_MEM_FENCE);
    if (span->label != 0 && span->length == step && ITEM >= step &&
        shared[ITEM - step].label == span->label) {
      local const Span* left = shared + ITEM - step;
      const double gap = left->sum / left->length - span->sum / span->length;
      span->spread +=
          left->spread + gap * gap * (left->length * span->length) / (left->length + span->length);
      span->x = left->x;
      span->length += left->length;
      span->sum += left->sum;
      span->low = fmin(span->low, left->low);
      span->high = fmax(span->high, left->high);
    }
    barrier(CLK_LOCAL_MEM_FENCE);
  }
}

kernel void find_spans(global const LABEL* labels, global const T* pixels, global const long* ends,
                       global Span* spans, long width, long channels) {
  local Span parts[MOST_ITEMS];
  local long counts[MOST_ITEMS];
  ENTER_RUN
  long place = run > 0 ? ends[run - 1] : 0;
  for (long first = 0; first < width; first += ITEMS) {
    const long x = first + ITEM, label = x < width ? AT(labels, x) : 0;
    const double value = INTENSITY && x < width ? AT(pixels, x) : 0;
    Span span = {label, run, x, 1, value, 0, value, value};
    extend_span(&span, parts);
    const bool is_last = ENDS_SPAN(x);
    long found;
    const long number = scan_group_long(is_last, counts, &found);
    if (is_last) spans[place + number - 1] = span;
    place += found;
  }
}
#else
// Where the stretch of one label that starts at x ends.
INLINE long end_of_stretch(global const LABEL* row, long x, long width, long channels) {
  const LABEL label = row[x++ * channels];
  while (channels == 1 && x + 16 <= width && all(vload16(0, row + x) == label)) x += 16;
  while (x < width && row[x * channels] == label) ++x;
  return x;
}

kernel void count_spans(global const LABEL* labels, global long* ends, long width, long channels) {
  ENTER_RUN
  long count = 0;
  for (long x = 0; x < width; x = end_of_stretch(labels + start, x, width, channels)) {
    count += AT(labels, x) > 0;
  }
  ends[run] = count;
}

kernel void find_spans(global const LABEL* labels, global const T* pixels, global const long* ends,
                       global Span* spans, long width, long channels) {
  ENTER_RUN
  long place = run > 0 ? ends[run - 1] : 0;
  for (long x = 0, next; x < width; x = next) {
    next = end_of_stretch(labels + start, x, width, channels);
    if (AT(labels, x) <= 0) continue;
    Span span = {AT(labels, x), run, x, next - x, 0, 0, INFINITY, -INFINITY};
    for (long i = x; INTENSITY && i < next; ++i) {
      const double value = AT(pixels, i);
      span.sum += value;
      span.low = value < span.low ? value : span.low;
      span.high = value > span.high ? value : span.high;
    }
    const double mean = span.sum / span.length;
    for (long i = x; INTENSITY && i < next; ++i) {
      span.spread += (AT(pixels, i) - mean) * (AT(pixels, i) - mean);
    }
    spans[place++] = span;
  }
}
#endif
