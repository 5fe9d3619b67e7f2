// What a device can do at best. A work-item holds WIDTH lanes: a whole vector on a CPU, one on a
// GPU.

#define GLUE(a, b) a##b
#define WIDE(type, width) GLUE(type, width)
#if WIDTH == 1
typedef uint Word;
typedef float Real;
#else
typedef WIDE(uint, WIDTH) Word;
typedef WIDE(float, WIDTH) Real;
#endif

// Each item moves a run of `length` vectors: a long one on a CPU, and a single one on a GPU.
kernel void copy(global const uint4* from, global uint4* to, uint length) {
  const size_t first = get_global_id(0) * length;
  for (uint i = 0; i < length; ++i) to[first + i] = from[first + i];
}

// The same with stores that pass the cache, so that the target is not read first.
kernel void stream(global const Word* from, global Word* to, uint length) {
  const size_t first = get_global_id(0) * length;
  for (uint i = 0; i < length; ++i) {
#if WIDTH > 1 && defined(__clang__)
    __builtin_nontemporal_store(from[first + i], to + first + i);
#else
    to[first + i] = from[first + i];
#endif
  }
}

// CHAINS independent results hide the latency, and still fit sixteen registers.
#define EACH_CHAIN _Pragma("unroll") for (int i = 0; i < CHAINS; ++i)

kernel void multiply_add(global const Real* from, global Real* to, uint rounds) {
  const Real factor = from[CHAINS], term = from[CHAINS + 1];
  Real chains[CHAINS];
  EACH_CHAIN chains[i] = from[i] + (float)get_global_id(0);
  for (uint round = 0; round < rounds; ++round) {
    EACH_CHAIN chains[i] = chains[i] * factor + term;
  }
  Real sum = 0;
  EACH_CHAIN sum += chains[i];
  to[get_global_id(0)] = sum;
}

// Two operations a round, which no compiler can join into one.
kernel void add_and_xor(global const Word* from, global Word* to, uint rounds) {
  const Word term = from[CHAINS], mask = from[CHAINS + 1];
  Word chains[CHAINS];
  EACH_CHAIN chains[i] = from[i] + (uint)get_global_id(0);
  for (uint round = 0; round < rounds; ++round) {
    EACH_CHAIN chains[i] = (chains[i] + term) ^ mask;
  }
  Word sum = 0;
  EACH_CHAIN sum += chains[i];
  to[get_global_id(0)] = sum;
}
