// For kernels that are written in vectors already. Intel's compiler would vectorise them again,
// across work-items, which takes it minutes or crashes it.
#ifdef cl_intel_vec_len_hint
#define kernel __kernel __attribute__((intel_vec_len_hint(1)))
#endif
