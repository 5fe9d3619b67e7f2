// The folds of the filters whose window is a box. FOLD is one of these.

#include "improc/filter_pixels.cl"

#define FOLD_MINIMUM 0
#define FOLD_MAXIMUM 1
#define FOLD_MEAN 2

#if FOLD == FOLD_MEAN
INLINE Work fold(Work a, Work b) { return a + b; }
INLINE Real mean_of(Work sum, const Stencil* s) {
  return CONVERT(REAL, sum) * (1 / ((REAL)s->x.window * s->y.window * s->z.window));
}
INLINE Out finish(Work sum, const Stencil* s) {
  const Real mean = mean_of(sum, s);
  // Only bytes are summed in a type narrower than REAL, and only char cannot hold their mean.
  const bool fits = (sizeof(WORK) < sizeof(REAL)) & ((OUT)255 > 0);
  return fits ? round_within_range(mean) : round_to_out(mean);
}
#define MERGED(sum, to, merge) (sum)
#else
INLINE Work fold(Work a, Work b) { return FOLD == FOLD_MINIMUM ? lesser(a, b) : greater(a, b); }
INLINE Out finish(Work key, const Stencil* s) { return FLIP(key); }
// For a GPU. A shape of several boxes folds each into what the output holds.
#define MERGED(key, to, merge) ((merge) ? fold(key, work_of(*(to))) : (key))
#endif
