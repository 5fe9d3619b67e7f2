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
#pragma unroll 2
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

// Up to a constant, since clang unrolls it before it knows `count`.
#define FOR_EACH_UP_TO(v, count, step) \
  _Pragma("unroll") for (int v = 0; v < 8; v += (step)) if (v < (count))

// The same for up to 8 `vectors` side by side, with one decision for them all.
INLINE void store_block(global OUT* to, const Out* pixels, int vectors, int count, bool streaming) {
  if (count < vectors * LANES) {
    FOR_EACH_UP_TO(v, vectors, 1) store_out(to + v * LANES, pixels[v], count - v * LANES, false);
  } else if (streaming) {
    FOR_EACH_UP_TO(v, vectors, 1) STREAM(OUT, to + v * LANES, pixels[v]);
  } else {
    FOR_EACH_UP_TO(v, vectors, 1) STORE(OUT, to + v * LANES, pixels[v]);
  }
}

#ifdef REAL

#if NATIVE_CLANG && defined(__AVX2__) && LANES == 8 && REAL_BYTES == 4 && defined(OUT_LOWEST)
#define PACKS_PAIRS (OUT_HIGHEST <= 65535)
#else
#define PACKS_PAIRS 0
#endif

#if PACKS_PAIRS
typedef PASTE(OUT, 16) OutPair;

// AVX2 narrows two vectors at once, with saturation, in fewer steps than a compiler takes for one.
INLINE OutPair round_pair(Real first, Real second) {
  const int8 low = __builtin_ia32_cvtps2dq256(clamp_to_out(first));
  const int8 high = __builtin_ia32_cvtps2dq256(clamp_to_out(second));
#if OUT_HIGHEST > 255
  const short16 words = OUT_LOWEST < 0 ? __builtin_ia32_packssdw256(low, high)
                                       : __builtin_ia32_packusdw256(low, high);
  return __builtin_astype(as_long4(words).xzyw, OutPair);
#else
  const short16 words = __builtin_ia32_packssdw256(low, high);
  const char16 bytes = OUT_LOWEST < 0 ? __builtin_ia32_packsswb128(words.lo, words.hi)
                                      : __builtin_ia32_packuswb128(words.lo, words.hi);
  return __builtin_astype(as_int4(bytes).xzyw, OutPair);
#endif
}
#endif

// Rounds an even number of vectors, and stores them as store_block does.
INLINE void store_reals(global OUT* to, const Real* values, int vectors, int count,
                        bool streaming) {
#if PACKS_PAIRS
  if (count >= vectors * LANES) {
    OutPair pairs[4];
    FOR_EACH_UP_TO(v, vectors, 2) pairs[v / 2] = round_pair(values[v], values[v + 1]);
    if (streaming) {
      FOR_EACH_UP_TO(v, vectors, 2) STREAM_AS(OutPair, to + v * LANES, pairs[v / 2]);
    } else {
      FOR_EACH_UP_TO(v, vectors, 2) UNALIGNED(OutPair, to + v * LANES) = pairs[v / 2];
    }
    return;
  }
#endif
  Out pixels[8];
  FOR_EACH_UP_TO(v, vectors, 1) pixels[v] = round_to_out(values[v]);
  store_block(to, pixels, vectors, count, streaming);
}

#endif
