// The steps of semi-global matching that CPUs and GPUs share. engines/stereo/sgm_host.hpp states
// them.
#include "stereo/search.cl"

#define BAND 64
#define RUN_UP 8
#define LEVEL_CAP 4
#define ACROSS_CAP 4
#define DOWN_CAP 3
#define OUTSIDE_COST 10
#define MOST_COST (16 + LEVEL_CAP + ACROSS_CAP + DOWN_CAP + 1)
#define SLOPE_BIAS 128

typedef VECTOR(uchar) Bytes;
typedef VECTOR(PIXEL) Pixels;

// Eight neighbours on each of two rings, the brightness, and its gradients. A left pixel also has
// the coarse map's `guess` at its index, and in `limit` what it costs to ignore that. The `limit`
// of a right pixel is the most that a match with it may cost.
typedef struct {
  Bytes inner, outer, level, across, down, limit, guess;
} Features;

// The padded pictures. `bytes` has planes of the same layout: both views' levels, both views'
// limits, and the guesses.
typedef struct {
  global const PIXEL* pixels;
  global const uchar* bytes;
  int pitch;
} Padded;

static inline Bytes add_saturated(Bytes a, Bytes b) {
  const Bytes room = ~b;
  return LESSER(a, room) + b;
}
static inline Bytes subtract_saturated(Bytes a, Bytes b) { return GREATER(a, b) - b; }
static inline Bytes distance_between(Bytes a, Bytes b) { return GREATER(a, b) - LESSER(a, b); }

static inline Bytes mean_of(Bytes a, Bytes b) {
  const VECTOR(ushort) sum = CONVERT(ushort, a) + CONVERT(ushort, b) + ALL(ushort, 1);
  return CONVERT(uchar, sum >> ALL(ushort, 1));
}

// `exposure` is the middle, the reach and the gain of engines/stereo/exposure.hpp.
static inline Bytes level_of(Pixels pixels, int4 exposure) {
  const Ints apart = CONVERT(int, pixels) * 16 - exposure.x;
  const Ints level = (LESSER(GREATER(apart, -exposure.y), exposure.y) * exposure.z >> 20) + 128;
  return CONVERT(uchar, LESSER(GREATER(level, 0), 255));
}

// Each row repeats its end pixels, so that candidates and rings need no bounds. Column 0 of the
// left plane is x = -radius; that of the right is a radius before the last candidate of x = 0.
kernel void sgm_pad(global const PIXEL* left, global const PIXEL* right, long input_offset,
                    global PIXEL* pixels, global uchar* bytes, int pitch, Search search,
                    int8 exposures, int span) {
  const int begin = get_global_id(0) * span, y = get_global_id(1), view = get_global_id(2);
  if (y >= search.height) return;
  global const PIXEL* from = (view == 0 ? left : right) + input_offset + (long)y * search.width;
  const long row = ((long)view * search.height + y) * pitch;
  const int origin = -search.radius - view * (search.first + search.count - 1);
  const int4 exposure = view == 0 ? exposures.lo : exposures.hi;
  global PIXEL* to = pixels + row;
  global uchar* limits = bytes + 2L * search.height * pitch + row;
  for (int column = begin; column < LESSER(begin + span, pitch); column += LANES) {
    const int x = origin + column;
    if (x >= 0 && x + LANES <= search.width) {
      STORE(PIXEL, to + column, LOAD(PIXEL, from + x));
      STORE(uchar, limits + column, ALL(uchar, 255 * view));
    } else if (x + LANES <= 0 || x >= search.width) {
      STORE(PIXEL, to + column, ALL(PIXEL, from[x < 0 ? 0 : search.width - 1]));
      STORE(uchar, limits + column, ALL(uchar, OUTSIDE_COST * view));
    } else {
      for (int lane = 0; lane < LANES; ++lane) {
        const int nearest = LESSER(GREATER(x + lane, 0), search.width - 1);
        to[column + lane] = from[nearest];
        limits[column + lane] = view * (nearest == x + lane ? 255 : OUTSIDE_COST);
      }
    }
    STORE(uchar, bytes + row + column, level_of(LOAD(PIXEL, to + column), exposure));
    if (view == 0) STORE(uchar, limits + 2L * search.height * pitch + column, ALL(uchar, 0));
  }
}

// Each winner of the half-size pair guides four left pixels. `place` is the first column and row of
// the pictures' block within the winners' block, in their own pixels, and the winners' columns.
kernel void sgm_guide(global const uint* restrict winners, long input_offset, int4 place,
                      global uchar* restrict bytes, int pitch, Search search, int span) {
  const int begin = get_global_id(0) * span, y = get_global_id(1);
  if (y >= search.height) return;
  winners += input_offset + (long)((place.y + y) >> 1) * place.z;
  const long limits = (2L * search.height + y) * pitch + search.radius - place.x;
  const long guesses = limits + 2L * search.height * pitch;
  int x = begin;
#if LANES > 16
  for (; x + LANES <= place.z; x += LANES) {
    const VECTOR(ushort) number = CONVERT(ushort, LOAD(uint, winners + x) >> 16);
    const VECTOR(ushort) guess = number + number - ALL(ushort, 2 + (search.first & 1));
    const VECTOR(ushort) twice = ALL(ushort, 0x101), known = LESSER(number, ALL(ushort, 1));
    STORE(ushort, bytes + limits + 2L * x, known * twice);
    STORE(ushort, bytes + guesses + 2L * x, (guess & ALL(ushort, 255)) * twice);
  }
#endif
  for (; x < LESSER(begin + span, place.z); ++x) {
    const uint word = winners[x];
    // The padding takes the pixel that a block of odd start or end has too many.
    for (int half_way = 0; half_way < 2; ++half_way) {
      bytes[limits + 2L * x + half_way] = word != 0;
      bytes[guesses + 2L * x + half_way] = 2 * (word >> 16) - 2 - (search.first & 1);
    }
  }
}

INLINE Bytes census_ring(global const PIXEL* column, int y, int reach, int pitch,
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

// 128 more than the mean step from one line of three pixels to another, each weighted 1, 2, 1.
static inline Bytes gradient(Bytes from[3], Bytes to[3]) {
  const Bytes before = mean_of(mean_of(from[0], from[2]), from[1]);
  const Bytes after = mean_of(mean_of(to[0], to[2]), to[1]);
  return subtract_saturated(add_saturated(ALL(uchar, 128), subtract_saturated(after, before)),
                            subtract_saturated(before, after));
}

// `column` counts from the first one that a candidate reaches.
INLINE Features describe(Padded padded, int view, long column, int y, const Search* search) {
  const int pitch = padded.pitch, radius = search->radius, reach = (radius + 1) / 2;
  const long plane = (long)search->height * pitch, top = view * plane + radius + column;
#define LEVEL(dx, dy) \
  LOAD(uchar,         \
       padded.bytes + top + (long)LESSER(GREATER(y + (dy), 0), search->height - 1) * pitch + (dx))
  Bytes west[3], east[3], north[3], south[3];
#pragma unroll
  for (int i = 0; i < 3; ++i) {
    west[i] = LEVEL(-radius, (i - 1) * reach);
    east[i] = LEVEL(radius, (i - 1) * reach);
    north[i] = LEVEL((i - 1) * reach, -radius);
    south[i] = LEVEL((i - 1) * reach, radius);
  }
  global const uchar* limit = padded.bytes + 2 * plane + top + (long)y * pitch;
  const Features features = {census_ring(padded.pixels + top, y, reach, pitch, search),
                             census_ring(padded.pixels + top, y, search->radius, pitch, search),
                             LEVEL(0, 0),
                             gradient(west, east),
                             gradient(north, south),
                             LOAD(uchar, limit),
                             view == 0 ? LOAD(uchar, limit + 2 * plane) : ALL(uchar, 0)};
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

// `past` is 1 more than the candidate's index less the guess. It wraps around at 256, which costs
// nothing that matters and keeps this in bytes.
static inline Bytes matching_cost(Features left, Features right, Bytes past) {
  const Bytes level = distance_between(left.level, right.level);
  const Bytes capped = LESSER(level, ALL(uchar, 4 * LEVEL_CAP + 1));
  const Bytes across = distance_between(left.across, right.across);
  const Bytes down = distance_between(left.down, right.down);
  const Bytes cost = count_bits((Bytes)(left.inner ^ right.inner)) +
                     count_bits((Bytes)(left.outer ^ right.outer)) +
                     (Bytes)(capped >> ALL(uchar, 2)) + LESSER(across, ALL(uchar, ACROSS_CAP)) +
                     LESSER(down, ALL(uchar, DOWN_CAP));
  const Bytes astray = subtract_saturated(past, ALL(uchar, 2));
  return LESSER(cost, right.limit) + LESSER(astray, left.limit);
}

// A jump is cheaper across an edge in the picture.
static inline Bytes jump_penalty(Bytes level, Bytes previous_level, const Search* search) {
  const VECTOR(short) edge = CONVERT(short, distance_between(level, previous_level));
  const VECTOR(short) steep = ALL(short, 128) - edge * ALL(short, 12);
  const VECTOR(short) gentle = ALL(short, 64) - edge - edge;
  const VECTOR(short) share = GREATER(steep, gentle), kept = GREATER(share, ALL(short, 0));
  const VECTOR(short) scaled = kept * ALL(short, search->jump_penalty);
  const Bytes penalty = CONVERT(uchar, scaled >> ALL(short, 7));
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
