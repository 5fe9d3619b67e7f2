// What kernels ask of the preprocessor and the compiler.

#define PASTE_NOW(a, b) a##b
#define PASTE(a, b) PASTE_NOW(a, b)
#define INLINE static inline __attribute__((always_inline))

// Whether clang compiles straight for the processor, so that its builtins can be used.
#if defined(__clang__) && (defined(__x86_64__) || defined(__aarch64__))
#define NATIVE_CLANG 1
#else
#define NATIVE_CLANG 0
#endif
