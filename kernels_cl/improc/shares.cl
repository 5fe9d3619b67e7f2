// How the kernels that visit every pixel share out the work, given the macro GPU.
//
// A group takes a share of neighbouring elements. On a CPU it is a single item, whose plain loop
// the compiler turns into vector code. On a GPU its items take turns, so that their reads coalesce.
// images.hpp has the host's side.

#ifdef cl_khr_fp64
#pragma OPENCL EXTENSION cl_khr_fp64 : enable
#endif
#pragma OPENCL FP_CONTRACT OFF

#define PASTE(a, b) PASTE_NOW(a, b)
#define PASTE_NOW(a, b) a##b

#if GPU
#define ITEM ((int)get_local_id(0))
#define ITEMS ((int)get_local_size(0))
#else
#define ITEM 0
#define ITEMS 1
#endif

// Left alone, clang keeps to vectors of 256 bits, and to few lanes where types are mixed.
#if !GPU && defined(__clang__) && (defined(__x86_64__) || defined(__aarch64__))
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
