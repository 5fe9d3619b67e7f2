// How the kernels that visit every pixel share out the work, given the macro GPU.
//
// A group takes a share of neighbouring elements. On a CPU it is a single item, whose plain loop
// the compiler turns into vector code. On a GPU its items take turns, so that their reads coalesce.
// shared_work.hpp has the host's side.

#include "common/compiler.cl"

#ifdef cl_khr_fp64
#pragma OPENCL EXTENSION cl_khr_fp64 : enable
#endif
#pragma OPENCL FP_CONTRACT OFF

#if GPU
#define MOST_ITEMS 256
#define ITEM ((int)get_local_id(0))
#define ITEMS ((int)get_local_size(0))
#else
#define MOST_ITEMS 1
#define ITEM 0
#define ITEMS 1
#endif

// Left alone, clang keeps to vectors of 256 bits, and to few lanes where types are mixed.
#if !GPU && NATIVE_CLANG
#pragma clang diagnostic ignored "-Wpass-failed"
#define IN_WIDE_VECTORS _Pragma("clang loop vectorize_width(32)")
#else
#define IN_WIDE_VECTORS
#endif

// This item's indices among `count`.
#define FOR_SHARE(i, count)                                                       \
  IN_WIDE_VECTORS                                                                 \
  for (long i = (long)get_group_id(0) * SHARE + ITEM,                             \
            end_of_##i = min(((long)get_group_id(0) + 1) * SHARE, (long)(count)); \
       i < end_of_##i; i += ITEMS)

#if GPU
// Folds the `value` of `count` items that lie `gap` apart into the one whose `place` among them is
// 0. The whole group takes part, `count` is a power of two, and `shared` has an element per item.
#define FOLD_ITEMS(FOLD, value, shared, place, count, gap)                               \
  shared[ITEM] = value;                                                                  \
  for (int step = (count) / 2; step > 0; step /= 2) {                                    \
    barrier(CLK_LOCAL_MEM_FENCE);                                                        \
    if ((place) < step) shared[ITEM] = value = FOLD(value, shared[ITEM + step * (gap)]); \
  }
#define FOLD_GROUP(FOLD, value, shared) FOLD_ITEMS(FOLD, value, shared, ITEM, ITEMS, 1)
#endif

#define sum_of(kept, value) ((kept) + (value))
