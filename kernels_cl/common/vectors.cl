// Vectors as wide as the processor's registers, under one set of names.
//
// Define LANE_BYTES as the size of the element that should fill a register, or as 0 for scalars, so
// that a GPU kernel can share its arithmetic. VECTOR(T) then has LANES elements for every T. OpenCL
// C stops at 16 lanes, a quarter of an AVX-512 register of bytes; clang goes further where it
// compiles straight for the processor, and any other compiler gets 16.

#include "common/unaligned.cl"

#define VECTOR(T) PASTE(T, _vector)

#if LANE_BYTES > 0 && NATIVE_CLANG

// Vectors wider than a register are passed only between functions that are inlined.
#pragma clang diagnostic ignored "-Wpsabi"

#ifdef __AVX512BW__
#define LANES (64 / LANE_BYTES)
#else
#define LANES (32 / LANE_BYTES)
#endif
#define DECLARE_VECTOR(T) typedef T T##_vector __attribute__((ext_vector_type(LANES)));
#define CONVERT(T, v) __builtin_convertvector(v, VECTOR(T))
#define REINTERPRET(T, v) __builtin_astype(v, VECTOR(T))
#define LOAD(T, from) UNALIGNED(VECTOR(T), from)
#define STORE(T, to, v) (UNALIGNED(VECTOR(T), to) = (v))
#define PREFETCH(from) __builtin_prefetch(from)
// Past the caches, to an address aligned to the vector. The empty statements keep the compiler from
// merging it with a plain store in another branch.
#define STREAM(T, to, v) STREAM_AS(VECTOR(T), to, v)
#define STREAM_AS(Vector, to, v)                          \
  do {                                                    \
    __asm__ volatile("");                                 \
    __builtin_nontemporal_store(v, (global Vector*)(to)); \
    __asm__ volatile("");                                 \
  } while (0)
// A work-item that has streamed ends with this.
#define END_STREAMING() __atomic_thread_fence(__ATOMIC_SEQ_CST)

#else

#if LANE_BYTES > 0
#include "common/vectorised.cl"
#define LANES 16
#define SIZED(name) PASTE(name, 16)
#define LOAD(T, from) vload16(0, from)
#define STORE(T, to, v) vstore16(v, 0, to)
#else
#define LANES 1
#define SIZED(name) name
#define LOAD(T, from) (*(from))
#define STORE(T, to, v) (*(to) = (v))
#endif
#define DECLARE_VECTOR(T) typedef SIZED(T) T##_vector;
#define CONVERT(T, v) SIZED(PASTE(convert_, T))(v)
#define REINTERPRET(T, v) SIZED(PASTE(as_, T))(v)
#define PREFETCH(from)
#define STREAM(T, to, v) STORE(T, to, v)
#define END_STREAMING()

#endif

// clang-format off
DECLARE_VECTOR(uchar) DECLARE_VECTOR(ushort) DECLARE_VECTOR(uint) DECLARE_VECTOR(ulong)
DECLARE_VECTOR(char) DECLARE_VECTOR(short) DECLARE_VECTOR(int) DECLARE_VECTOR(long)
DECLARE_VECTOR(float)
#ifdef cl_khr_fp64
#pragma OPENCL EXTENSION cl_khr_fp64 : enable
DECLARE_VECTOR(double)
#endif
    // clang-format on
