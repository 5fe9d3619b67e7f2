// Parallel prefix sums, from which integral images and compactions are built.
//
// DEFINE_SCANS(T) defines three functions for sums of the type T, such as scan16_uint. All are
// inclusive. Unsigned sums wrap around, which leaves the sum over a small box right.

#define DEFINE_SCANS(T) DEFINE_SCANS_OF(T)
#define SCAN_NAME(function, T) SCAN_NAME_OF(function, T)
#define SCAN_NAME_OF(function, T) function##_##T

#define DEFINE_SCANS_OF(T)                                                                        \
  /* For CPUs: across one vector, in four shifted additions. Add the last vector's .sf to it. */  \
  T##16 scan16_##T(T##16 v) {                                                                     \
    v += (T##16)((T)0, v.s012, v.s3456, v.s789abcde);                                             \
    v += (T##16)((T##2)0, v.s01, v.s2345, v.s6789abcd);                                           \
    v += (T##16)((T##4)0, v.s0123, v.s456789ab);                                                  \
    return v + (T##16)((T##8)0, v.lo);                                                            \
  }                                                                                               \
                                                                                                  \
  /* For GPUs: across a group along dimension 0, all of whose items must call it. `shared` has */ \
  /* an element per item, and is free again on return. */                                         \
  T scan_group_##T(T value, local T* shared, T* total) {                                          \
    const int item = get_local_id(0), items = get_local_size(0);                                  \
    shared[item] = value;                                                                         \
    barrier(CLK_LOCAL_MEM_FENCE);                                                                 \
    for (int step = 1; step < items; step *= 2) {                                                 \
      value += item >= step ? shared[item - step] : (T)0;                                         \
      barrier(CLK_LOCAL_MEM_FENCE);                                                               \
      shared[item] = value;                                                                       \
      barrier(CLK_LOCAL_MEM_FENCE);                                                               \
    }                                                                                             \
    *total = shared[items - 1];                                                                   \
    barrier(CLK_LOCAL_MEM_FENCE);                                                                 \
    return value;                                                                                 \
  }                                                                                               \
                                                                                                  \
  /* For GPUs: a group scans `count` elements in place, which lie `stride` apart. */              \
  void scan_row_##T(global T* row, int count, int stride, local T* shared) {                      \
    T carry = 0;                                                                                  \
    for (int first = 0; first < count; first += get_local_size(0)) {                              \
      const long x = first + (long)get_local_id(0);                                               \
      T total;                                                                                    \
      const T sum = scan_group_##T(x < count ? row[x * stride] : (T)0, shared, &total);           \
      if (x < count) row[x * stride] = carry + sum;                                               \
      carry += total;                                                                             \
    }                                                                                             \
  }

// For CPUs: defines `void name(pixels, above, sums, width)`, which makes one row of an integral
// image from the row above it. TERM is a macro of one argument, for a Sum and a vector of them:
// (v) for the plain integral, or (v) * (v) for the squared one. Needs DEFINE_SCANS(Sum).
#define DEFINE_INTEGRAL_ROW(name, Pixel, Sum, TERM) DEFINE_INTEGRAL_ROW_OF(name, Pixel, Sum, TERM)
#define DEFINE_INTEGRAL_ROW_OF(name, Pixel, Sum, TERM)                                          \
  void name(global const Pixel* pixels, global const Sum* above, global Sum* sums, int width) { \
    Sum carry = 0;                                                                              \
    int x = 0;                                                                                  \
    for (; x + 16 <= width; x += 16) {                                                          \
      const Sum##16 values = convert_##Sum##16(vload16(0, pixels + x));                         \
      const Sum##16 scanned = scan16_##Sum(TERM(values));                                       \
      vstore16(vload16(0, above + x) + scanned + carry, 0, sums + x);                           \
      carry += scanned.sf;                                                                      \
    }                                                                                           \
    for (; x < width; ++x) {                                                                    \
      carry += TERM((Sum)pixels[x]);                                                            \
      sums[x] = above[x] + carry;                                                               \
    }                                                                                           \
  }
