// Squared Euclidean distances, one axis at a time, over the runs of an (outer, length, inner)
// block.
//
// Along a further axis, the result is the lower envelope of a parabola for each pixel. A GPU gives
// each line an item, so that neighbouring items read neighbouring addresses. A CPU's item sweeps
// down a strip of lines with vectors, and works out an envelope only between two zeros.

#include "improc/shares.cl"

#ifdef T
#define IS_OBJECT(value) ((value) != 0 && (value) == (value))

kernel void along_rows(global const T* restrict mask, global float* restrict out, long count,
                       long length, long inner) {
  const long run = get_global_id(0), start = run / inner * length * inner + run % inner;
  if (run >= count) return;
  mask += start;
  out += start;
  for (long x = 0; x < length;) {
    if (!GPU && inner == 1 && x + 16 <= length && all(vload16(0, mask + x) == (T)0)) {
      vstore16((float16)0, 0, out + x);
      x += 16;
    } else if (!IS_OBJECT(mask[x * inner])) {
      out[x++ * inner] = 0;
    } else {
      long end = x + 1;
      while (end < length && IS_OBJECT(mask[end * inner])) ++end;
      const long before = x - 1;
      for (; x < end; ++x) {
        const float gap = min(before >= 0 ? (float)(x - before) : INFINITY,
                              end < length ? (float)(end - x) : INFINITY);
        out[x * inner] = gap * gap;
      }
    }
  }
}
#else
#define SQUARE(x) ((x) * (x))
#define PARABOLA(apex) (in[(apex)*step] + weight * SQUARE((float)(i - (apex)) + beyond))
#define STACK(place) stack[(place)*stack_step]

// The envelope at `beyond` past pixel i. `place` moves along the stack as the position grows.
INLINE float lowest(global const float* in, long step, float weight, global const int* stack,
                    long stack_step, int top, int* place, int i, float beyond) {
  float least = top < 0 ? INFINITY : PARABOLA(STACK(*place));
  for (; *place < top && PARABOLA(STACK(*place + 1)) <= least; ++*place) {
    least = PARABOLA(STACK(*place + 1));
  }
  return least;
}

// Of the pixels from `first` to `last`. With `halfway`, a pixel also counts the points between it
// and its neighbours in the object.
INLINE void envelope(global const float* restrict in, global float* restrict out, long step,
                     int first, int last, float weight, int halfway, global int* restrict stack,
                     long stack_step) {
  int top = -1;
  for (int q = first; q <= last; ++q) {
    const float height = in[q * step];
    if (height == INFINITY) continue;
    for (; top >= 1; --top) {
      const int u = STACK(top - 1), v = STACK(top);
      const float a = v - u, b = q - v, middle = in[v * step];
      if (b * (middle - in[u * step]) + a * (middle - height) <= weight * (a * b * (a + b))) break;
    }
    STACK(++top) = q;
  }
  float before = 0;
  for (int i = first, place = 0; i <= last; ++i) {
    const float least = lowest(in, step, weight, stack, stack_step, top, &place, i, 0);
    const bool goes_on = halfway && i < last && in[i * step] != 0 && in[(i + 1) * step] != 0;
    const float after =
        goes_on ? lowest(in, step, weight, stack, stack_step, top, &place, i, 0.5f) : 0;
    out[i * step] = max(least, max(before, after));
    before = after;
  }
}

#if GPU
kernel void along_lines(global const float* restrict in, global float* restrict out,
                        global int* restrict stacks, long outer, int length, long inner,
                        float weight, int halfway) {
  const long line = get_global_id(0), start = line / inner * length * inner + line % inner;
  if (line >= outer * inner) return;
  envelope(in + start, out + start, inner, 0, length - 1, weight, halfway, stacks + start, inner);
}
#else
kernel void along_lines(global const float* restrict in, global float* restrict out,
                        global int* restrict stacks, long outer, int length, long inner,
                        float weight, int halfway) {
  const long strips = (inner + STRIP - 1) / STRIP, item = get_global_id(0);
  const long left = item % strips * STRIP, right = min(left + STRIP, inner);
  in += item / strips * length * inner;
  out += item / strips * length * inner;
  for (int k = 0; k < length; ++k) {
    global const float* row = in + k * inner;
    for (long x = left; x < right; x += 16) {
      if (x + 16 <= right && all(vload16(0, row + x) == 0)) {
        vstore16((float16)0, 0, out + k * inner + x);
        continue;
      }
      for (long i = x; i < min(x + 16, right); ++i) {
        if (row[i] == 0) out[k * inner + i] = 0;
        if (row[i] == 0 || (k > 0 && row[i - inner] != 0)) continue;
        int last = k;
        while (last + 1 < length && in[last * inner + i] != 0) ++last;
        envelope(in + i, out + i, inner, max(k - 1, 0), last, weight, halfway,
                 stacks + item * length, 1);
      }
    }
  }
}
#endif
#endif
