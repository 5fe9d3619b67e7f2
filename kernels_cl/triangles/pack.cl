// A pack is 16 candidate triangles that are moved and scored together, by one work-group.
//
// pack_cpu.cl and pack_gpu.cl say what a `real` is, and how a group shares a pack out. The scoring
// and the search are written once, in their terms.

#define PACK 16

// A group stands in rows of PACK / LANES work-items. A column of them is a subgroup, and has the
// same candidates.
#define ABREAST (PACK / LANES)
#define SUBGROUP (WORK_ITEMS / ABREAST)
#define SUBGROUP_NUMBER (WORK_ITEM % ABREAST)
#define PLACE_IN_SUBGROUP (WORK_ITEM / ABREAST)

// Colours run from -0.5 to 0.5, which keeps their sums small. As `Facet` in search.hpp.
typedef struct {
  float corner[6];  // x, y, x, y, x, y
  float colour[3];
  float alpha;
  float gain;
} Facet;

// Without the handling of NaN that makes fmin and fmax several instructions on a CPU.
#define LESSER(a, b) ((a) < (b) ? (a) : (b))
#define GREATER(a, b) ((a) > (b) ? (a) : (b))

// No function returns a struct: Oclgrind cannot run one that does, once it is inlined.
#define INLINE static inline __attribute__((always_inline))

INLINE real within(real value, real low, real high) {
  const real raised = GREATER(value, low);
  return LESSER(raised, high);
}

typedef struct {
  real corner[6];
  real colour[3];
  real alpha;
  real gain;
} Pack;

// The lanes of a table's cell that hold moments.
#define MOMENTS 9
