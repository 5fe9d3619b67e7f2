// vloadN and vstoreN of N elements of type T, at any address in global memory. PoCL's own fall
// apart into pieces of two to eight bytes; a pointer type without alignment gives one instruction.

#include "common/compiler.cl"

#if NATIVE_CLANG
#define UNALIGNED(Vector, pointer) \
  (((global struct __attribute__((packed, may_alias)) { Vector vector; }*)(pointer))->vector)
#define LOAD_VECTOR(T, N, from) UNALIGNED(T##N, from)
#define STORE_VECTOR(T, N, to, value) (UNALIGNED(T##N, to) = (value))
#else
#define LOAD_VECTOR(T, N, from) vload##N(0, from)
#define STORE_VECTOR(T, N, to, value) vstore##N(value, 0, to)
#endif
