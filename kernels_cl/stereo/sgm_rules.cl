// The steps of semi-global matching that CPUs and GPUs share. engines/stereo/sgm_host.hpp states
// them.
#include "stereo/search.cl"

#define BAND 64
#define RUN_UP 16
#define LEVEL_COST_CAP 3
#define SLOPE_BIAS 128

typedef VECTOR(uchar) Bytes;
typedef VECTOR(PIXEL) Pixels;

// Eight neighbours on each of two rings, and the brightness in 8 bits.
typedef struct {
  Bytes inner, outer, level;
} Features;

static inline Bytes add_saturated(Bytes a, Bytes b) {
  const Bytes room = ~b;
  return LESSER(a, room) + b;
}
static inline Bytes subtract_saturated(Bytes a, Bytes b) { return GREATER(a, b) - b; }
static inline Bytes distance_between(Bytes a, Bytes b) { return GREATER(a, b) - LESSER(a, b); }

// Each row repeats its end pixels, so that candidates and rings need no bounds. Column 0 of the
// left plane is x = -radius; that of the right is a radius before the last candidate of x = 0.
kernel void sgm_pad(global const PIXEL* left, global const PIXEL* right, long input_offset,
                    global PIXEL* padded, int pitch, Search search, int span) {
  const int begin = get_global_id(0) * span, y = get_global_id(1), view = get_global_id(2);
  if (y >= search.height) return;
  global const PIXEL* from = (view == 0 ? left : right) + input_offset + (long)y * search.width;
  global PIXEL* to = padded + ((long)view * search.height + y) * pitch;
  const int origin = -search.radius - view * (search.first + search.count - 1);
  for (int column = begin; column < LESSER(begin + span, pitch); column += LANES) {
    const int x = origin + column;
    if (x >= 0 && x + LANES <= search.width) {
      STORE(PIXEL, to + column, LOAD(PIXEL, from + x));
    } else if (x + LANES <= 0 || x >= search.width) {
      STORE(PIXEL, to + column, ALL(PIXEL, from[x < 0 ? 0 : search.width - 1]));
    } else {
      for (int lane = 0; lane < LANES; ++lane) {
        to[column + lane] = from[LESSER(GREATER(x + lane, 0), search.width - 1)];
      }
    }
  }
}

static inline Bytes census_ring(global const PIXEL* column, int y, int reach, int pitch,
                                const Search* search) {
  const Pixels centre = LOAD(PIXEL, column + (long)y * pitch);
  Bytes bits = ALL(uchar, 0);
#pragma unroll
  for (int place = 0; place < 9; ++place) {
    if (place == 4) continue;
    const int row = LESSER(GREATER(y + (place / 3 - 1) * reach, 0), search->height - 1);
    const Pixels other = LOAD(PIXEL, column + (long)row * pitch + (place % 3 - 1) * reach);
    const Bytes bit = ALL(uchar, 1 << (place - place / 5));
    bits |= CONVERT(char, other < centre) ? bit : ALL(uchar, 0);
  }
  return bits;
}

// `column` counts from the first one that a candidate reaches.
static inline Features describe(global const PIXEL* padded, int view, int column, int y, int pitch,
                                const Search* search) {
  global const PIXEL* top = padded + (long)view * search->height * pitch + search->radius + column;
  Pixels level = LOAD(PIXEL, top + (long)y * pitch);
  if (sizeof(PIXEL) > 1) {
    const Pixels black = ALL(PIXEL, search->black);
    level = (GREATER(level, black) - black) >> ALL(PIXEL, search->shift);
    level = LESSER(level, ALL(PIXEL, 255));
  }
  const Features features = {census_ring(top, y, (search->radius + 1) / 2, pitch, search),
                             census_ring(top, y, search->radius, pitch, search),
                             CONVERT(uchar, level)};
  return features;
}

#define BITS_IN_NIBBLE 0, 1, 1, 2, 1, 2, 2, 3, 1, 2, 2, 3, 2, 3, 3, 4
#if LANES == 64
#define LOOK_UP __builtin_ia32_pshufb512
#define NIBBLE_TABLE BITS_IN_NIBBLE, BITS_IN_NIBBLE, BITS_IN_NIBBLE, BITS_IN_NIBBLE
#elif LANES == 32 && defined(__AVX2__)
#define LOOK_UP __builtin_ia32_pshufb256
#define NIBBLE_TABLE BITS_IN_NIBBLE, BITS_IN_NIBBLE
#endif

static inline Bytes count_bits(Bytes bits) {
#if LANES <= 16
  return popcount(bits);
#elif defined(LOOK_UP)
  const VECTOR(char) table = {NIBBLE_TABLE};
  return CONVERT(uchar, LOOK_UP(table, CONVERT(char, bits& ALL(uchar, 15))) +
                            LOOK_UP(table, CONVERT(char, bits >> ALL(uchar, 4))));
#else
  bits -= bits >> ALL(uchar, 1) & ALL(uchar, 0x55);
  bits = (bits & ALL(uchar, 0x33)) + (bits >> ALL(uchar, 2) & ALL(uchar, 0x33));
  return (bits + (bits >> ALL(uchar, 4))) & ALL(uchar, 15);
#endif
}

static inline Bytes matching_cost(Features left, Features right) {
  const Bytes gap = distance_between(left.level, right.level) >> ALL(uchar, 1);
  return count_bits((Bytes)(left.inner ^ right.inner)) +
         count_bits((Bytes)(left.outer ^ right.outer)) + LESSER(gap, ALL(uchar, LEVEL_COST_CAP));
}

// A jump is cheaper across an edge in the picture.
static inline Bytes jump_penalty(Bytes level, Bytes previous_level, const Search* search) {
  const Bytes edge = distance_between(level, previous_level);
  const Bytes penalty =
      subtract_saturated(ALL(uchar, search->jump_penalty), add_saturated(edge, edge));
  return GREATER(penalty, ALL(uchar, search->step_penalty));
}

// What a path adds to a candidate's cost, from its last pixel's costs above their minimum. A jump
// of 0 starts a path.
static inline Bytes carried(Bytes below, Bytes at, Bytes above, Bytes step, Bytes jump) {
  const Bytes stepped = add_saturated(LESSER(below, above), step);
  const Bytes kept = LESSER(at, jump);
  return LESSER(stepped, kept);
}

// A winner as stereo/refine.cl reads it: 1 + its index above two biased bytes, which say how much
// more its neighbours cost. At the ends of the range both say 0.
static inline Ints packed_winner(const Winner* winner, const Search* search) {
  const Bytes fall = winner->before - winner->at + ALL(uchar, SLOPE_BIAS);
  const Bytes rise = winner->after - winner->at + ALL(uchar, SLOPE_BIAS);
  const Ints index = CONVERT(int, winner->index),
             at_end = (index == 0) | (index == search->count - 1);
  const Ints slopes =
      at_end ? ALL(int, SLOPE_BIAS * 0x101) : CONVERT(int, fall) << 8 | CONVERT(int, rise);
  const Ints word = (index + 1) << 16 | slopes;
  return is_ambiguous(winner, search) ? ALL(int, 0) : word;
}
