// What the CPU kernels of the filters share.
//
// A work-item takes a patch of the output, up to a few thousand elements wide, and walks down it.
// Each input row is read once, into a line of the item's scratch memory: converted, aligned and
// with its border filled in. So the inner loops see no edges and no channels but as a step between
// taps, and they work on lines that stay in the cache.

#include "improc/filter_pixels.cl"

// As in kernel_setup.hpp.
typedef struct {
  long scratch;  // WORK elements for each work-item
  int width, rows;
  int pitch;  // of a line. It has room for whole blocks of vectors, whose surplus is never stored.
  int streaming;
} Patches;

typedef struct {
  int plane, top, left, rows, width;
  int padded;  // the width with the halo
} Patch;

INLINE bool find_patch(const Stencil* s, const Patches* patches, long number, Patch* patch) {
  const int across = (stencil_width(s) + patches->width - 1) / patches->width;
  const int down = (s->y.output + patches->rows - 1) / patches->rows;
  if (number >= (long)across * down * s->planes) return false;
  patch->plane = number / across / down;
  patch->top = number / across % down * patches->rows;
  patch->left = number % across * patches->width;
  patch->rows = min(patches->rows, s->y.output - patch->top);
  patch->width = min(patches->width, stencil_width(s) - patch->left);
  patch->padded = patch->width + (s->x.window - 1) * s->channels;
  return true;
}

#define FOR_EACH_PATCH(patch, s, patches)                                        \
  Patch patch;                                                                   \
  for (long number = get_global_id(0); find_patch(&s, &patches, number, &patch); \
       number += get_global_size(0))

// Reads the padded row `y` of a patch, counted from the top of its first window.
INLINE void load_line(global WORK* line, global const IN* in, const Stencil* s, const Patch* patch,
                      int dz, int y) {
  const long row = stencil_input_row(s, patch->plane, dz, patch->top + y);
  if (row < 0) {
    for (int x = 0; x < patch->padded; x += LANES) STORE(WORK, line + x, (Work)0);
    return;
  }
  const int first = patch->left + s->x.first * s->channels;
  int inner = min(max(-first, 0), patch->padded);
  int outer = min(max(s->x.input * s->channels - first, inner), patch->padded);
  if (outer - inner >= LANES) {
    global const IN* from = in + row + first;
    STORE(WORK, line + inner, load_work(from + inner));
    for (int x = (inner + LANES) & -LANES; x < outer - LANES; x += LANES) {
      STORE(WORK, line + x, load_work(from + x));
    }
    STORE(WORK, line + outer - LANES, load_work(from + outer - LANES));
  } else {
    outer = inner;
  }
#pragma unroll 1
  for (int x = inner > 0 ? 0 : outer; x < patch->padded; x = x + 1 == inner ? outer : x + 1) {
    line[x] = work_at(in, row, stencil_input_column(s, patch->left + x));
  }
}

// Where a padded row's pixels start, for asking for them while the rows before are worked on.
INLINE global const IN* row_ahead(global const IN* in, const Stencil* s, const Patch* patch,
                                  int y) {
  return in + max(stencil_input_row(s, patch->plane, s->z.window - 1, patch->top + y), 0L) +
         patch->left;
}

INLINE global OUT* output_row(global OUT* out, const Stencil* s, const Patch* patch, int y) {
  return out + stencil_output_row(s, patch->plane, patch->top + y) + patch->left;
}

// An output too large for the cache is streamed, which spares reading it before it is written.
INLINE bool can_stream(const Patches* patches, global const OUT* row) {
  return patches->streaming && (size_t)row % 64 == 0;
}

typedef union {
  Out vector;
  OUT lanes[LANES];
} OutLanes;

// Stores at most `count` lanes.
INLINE void store_out(global OUT* to, Out pixels, int count, bool streaming) {
  if (count < LANES) {
    const OutLanes part = {pixels};
#pragma unroll 1
    for (int lane = 0; lane < count; ++lane) to[lane] = part.lanes[lane];
  } else if (streaming) {
    STREAM(OUT, to, pixels);
  } else {
    STORE(OUT, to, pixels);
  }
}

// The same for `vectors` side by side, with one decision for them all.
INLINE void store_block(global OUT* to, const Out* pixels, int vectors, int count, bool streaming) {
  if (count < vectors * LANES) {
#pragma unroll
    for (int v = 0; v < vectors; ++v)
      store_out(to + v * LANES, pixels[v], count - v * LANES, false);
  } else if (streaming) {
#pragma unroll
    for (int v = 0; v < vectors; ++v) STREAM(OUT, to + v * LANES, pixels[v]);
  } else {
#pragma unroll
    for (int v = 0; v < vectors; ++v) STORE(OUT, to + v * LANES, pixels[v]);
  }
}
