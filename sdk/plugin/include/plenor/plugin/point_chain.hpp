// Point steps that feed one another, and their kernel. Operations use point.hpp, which makes a
// chain of one step; the host joins such chains.
#pragma once

#include <functional>
#include <limits>
#include <string>
#include <utility>
#include <vector>

#include "plenor/abi/spec.hpp"

namespace plenor::plugin {

/// A step on the host, over `count` elements of the working type: see plenor_point::evaluate.
using PointFunction =
    std::function<void(DType working, const void* const* rows, void* results, std::size_t count)>;

struct PointChain {
  /// These keep a kernel's arguments within the 1024 bytes that every device takes.
  static constexpr std::size_t max_sources = 8;
  static constexpr std::size_t max_numbers = 64;

  /// An array that the chain reads.
  struct Source {
    DType dtype;
    Shape shape;
    Shape axes;  ///< as in plenor_operand

    /// Its own axis that runs along an axis of the domain, or -1 if it repeats there.
    int axis_along(const Shape& domain, int domain_axis) const {
      for (int axis = 0; axis < axes.rank(); ++axis) {
        if (axes[axis] == domain_axis && shape[axis] == domain[domain_axis]) return axis;
      }
      return -1;
    }
  };
  struct Operand {
    std::string name;
    bool is_step;  ///< it is an earlier step's result, not a source
    std::size_t number;
  };
  struct Step {
    std::string expression;
    std::vector<Operand> operands;
    Attributes numbers;
    DType working;
    DType result;
    PointFunction on_host;
  };

  std::vector<Source> sources;
  std::vector<Step> steps;  ///< the last one gives the output

  std::size_t number_count() const {
    std::size_t count = 0;
    for (const Step& step : steps) count += step.numbers.size();
    return count;
  }
  bool uses_doubles() const {
    const auto wide_source = [](const Source& source) { return source.dtype == DType::float64; };
    const auto wide_step = [](const Step& step) {
      return step.working == DType::float64 || step.result == DType::float64;
    };
    return std::any_of(sources.begin(), sources.end(), wide_source) ||
           std::any_of(steps.begin(), steps.end(), wide_step);
  }
  bool runs_on_host() const {
    return std::all_of(steps.begin(), steps.end(),
                       [](const Step& step) { return static_cast<bool>(step.on_host); });
  }
};

namespace detail {

/// Appends in place. Each call on a device writes its kernel anew, and concat's copies would show.
template <class... Parts>
void put(std::string& text, const Parts&... parts) {
  const auto one = [&text](const auto& part) {
    using Part = decltype(part);
    if constexpr (std::is_convertible_v<Part, std::string_view>) {
      text += std::string_view(part);
    } else if constexpr (std::is_same_v<Part, const char&>) {
      text += part;
    } else {
      text += to_text(part);
    }
  };
  (one(parts), ...);
}

/// Statements that return the real `v` as `step.result`, exactly as plenor::saturate does.
inline std::string rounding_text(const PointChain::Step& step) {
  const char* type = traits(step.result).opencl;
  return visit_dtype(step.result, [&](auto zero) {
    using Limits = std::numeric_limits<decltype(zero)>;
    if constexpr (!Limits::is_integer) {
      return concat("  return (", type, ")v;\n");
    } else {
      const std::string high = concat('(', type, ')', +Limits::max(), Limits::is_signed ? "" : "U");
      const std::string low = Limits::is_signed ? concat("(-", high, " - 1)") : "0";
      const bool single = step.working == DType::float32;
      if (Limits::digits > (single ? 16 : 32)) {
        return concat("  return v >= (real)", high, " ? ", high, " : v <= (real)", low, " ? ", low,
                      " : v == v ? (", type, ")rint(v) : 0;\n");
      }
      // CPU drivers do not vectorise convert_T_sat_rte. Adding this number rounds instead, and
      // leaves the integer in the lowest bits. With >= the compiler drops all of it for a mask.
      const char* bits = single ? "as_uint(v + 0x1.8p23f)" : "as_ulong(v + 0x1.8p52)";
      return concat(Limits::is_signed ? "  v = v == v ? v : 0;\n" : "", "  v = v > (real)", low,
                    " ? v : (real)", low, ";\n  v = v >= (real)", high, " ? (real)", high,
                    " : v;\n  return as_", type, "((", Limits::is_signed ? "u" : "", type, ')',
                    bits, ");\n");
    }
  });
}

inline void put_function(std::string& text, const PointChain::Step& step, std::size_t number) {
  const char* real = traits(step.working).opencl;
  const char* type = traits(step.result).opencl;
  put(text, "#define real ", real, '\n', type, " rounded", number, "(real v) {\n",
      rounding_text(step), "}\n", type, " step", number, '(');
  const char* gap = "";
  for (const auto& operand : step.operands)
    put(text, std::exchange(gap, ", "), real, ' ', operand.name);
  for (const auto& member : step.numbers.members())
    put(text, std::exchange(gap, ", "), real, ' ', member.name);
  put(text, ") {\n  return rounded", number, '(', step.expression, ");\n}\n#undef real\n");
}

/// The statements for one element. Each step's result passes through its own type, so it rounds
/// and saturates as if it had been stored.
inline void put_element(std::string& text, const PointChain& chain, const Shape& domain) {
  for (std::size_t i = 0; i < chain.sources.size(); ++i) {
    const PointChain::Source& source = chain.sources[i];
    const bool along_row = source.axis_along(domain, domain.rank() - 1) >= 0;
    put(text, "const ", traits(source.dtype).opencl, " source", i, " = in", i, "[AT(", i,
        along_row ? ") + x];\n" : ")];\n");
  }
  std::size_t numbers = 0;
  for (std::size_t i = 0; i < chain.steps.size(); ++i) {
    const PointChain::Step& step = chain.steps[i];
    put(text, "const ", traits(step.result).opencl, " result", i, " = step", i, '(');
    const char* gap = "";
    for (const auto& operand : step.operands) {
      put(text, std::exchange(gap, ", "), operand.is_step ? "result" : "source", operand.number);
    }
    for (std::size_t n = 0; n < step.numbers.size(); ++n) {
      put(text, std::exchange(gap, ", "),
          step.working == DType::float32 ? "as_float((uint)" : "as_double(", "numbers.bits[",
          numbers++, "])");
    }
    text += ");\n";
  }
  put(text, "out[AT(SOURCES) + x] = result", chain.steps.size() - 1, ";\n");
}

// A group takes a strip of a row. On a CPU it is one item, whose loop becomes vector code; on a GPU
// neighbouring items touch neighbouring elements. Sizes and numbers are arguments, so new ones need
// no build.
inline constexpr const char* point_kernel_head = R"(
#pragma OPENCL FP_CONTRACT OFF
#if defined(__clang__) && (defined(__x86_64__) || defined(__aarch64__))
#pragma clang diagnostic ignored "-Wpass-failed"
#define WIDE_VECTORS 1
#endif
typedef struct { long first, row, plane; } Walk;
typedef struct { long width, height, strip, rows; Walk walks[SOURCES + 1]; } Geometry;
typedef struct { ulong bits[NUMBERS]; } Numbers;
#define AT(i) (at.walks[i].first + y * at.walks[i].row + z * at.walks[i].plane)
)";
// OpenCL lets a device's float32 division and square root, and all its powers and logarithms, be a
// few last digits off, so that floor(a / 61) would step in the wrong place. The remainder of an
// estimate is exact with fma, and shows which neighbour is the correctly rounded result.
inline constexpr const char* point_exact_functions = R"(
#define EXACT_PASTE(name, type) name##type
#define EXACT(name, type) EXACT_PASTE(name, type)
#define exact_divide(a, b) EXACT(exact_divide_, real)(a, b)
#define exact_sqrt(a) EXACT(exact_sqrt_, real)(a)
#define exact_pow(a, b) EXACT(exact_pow_, real)(a, b)
#define exact_log2(a) EXACT(exact_log2_, real)(a)
#define exact_log10(a) EXACT(exact_log10_, real)(a)
#define exact_hypot(a, b) EXACT(exact_hypot_, real)(a, b)
#define exact_divide_double(a, b) ((a) / (b))
#define exact_sqrt_double(a) sqrt(a)
#if PLENOR_EXACT_DIVISION
#define exact_divide_float(a, b) ((a) / (b))
#define exact_sqrt_float(a) sqrt(a)
#else
float exact_divide_float(float a, float b) {
  const float inverse = 1 / b, rough = a * inverse;
  const float near = fma(fma(-rough, b, a), inverse, rough), left = fma(-near, b, a);
  const float other = as_float(as_int(near) + ((left > 0) == (a > 0) ? 1 : -1));
  if (!(isnormal(inverse) && isnormal(near) && fabs(a) > 0x1p-100f)) return a / b;
  return fabs(fma(-other, b, a)) < fabs(left) ? other : near;
}
float exact_sqrt_float(float a) {
  const float rough = sqrt(a), near = rough + fma(-rough, rough, a) / (2 * rough);
  const float below = as_float(as_int(near) - 1), above = as_float(as_int(near) + 1);
  if (!(a > 0x1p-100f && a < INFINITY)) return rough;
  return fma(-near, below, a) <= 0 ? below : fma(-near, above, a) > 0 ? above : near;
}
#endif
#define EXACT_FUNCTIONS(T) \
  T exact_pow_##T(T a, T b) { \
    if (b == 0.5f && a > 0) return exact_sqrt_##T(a); \
    if (!(b >= 0 && b < 64 && b == rint(b) && a == rint(a))) return pow(a, b); \
    T power = 1; \
    for (int bits = (int)b; bits > 0; bits >>= 1, a *= a) power = bits & 1 ? power * a : power; \
    return power; \
  } \
  T exact_log2_##T(T a) { \
    int exponent; \
    return frexp(a, &exponent) == 0.5f ? (T)(exponent - 1) : log2(a); \
  } \
  T exact_log10_##T(T a) { \
    const T rough = log10(a); \
    return exact_pow_##T(10, rint(rough)) == a ? rint(rough) : rough; \
  } \
  T exact_hypot_##T(T a, T b) { \
    const T rough = hypot(a, b), whole = rint(rough); \
    return whole > 0 && whole < 4096 && whole * whole == a * a + b * b ? whole : rough; \
  }
EXACT_FUNCTIONS(float)
)";
inline constexpr const char* point_kernel_loop = R"(Geometry at, Numbers numbers) {
  const long z = get_global_id(2), top = get_global_id(1) * at.rows;
  const long left = get_group_id(0) * at.strip, right = min(left + at.strip, at.width);
  for (long y = top; y < min(top + at.rows, at.height); ++y) {
#if GPU
    for (long x = left + get_local_id(0); x < right; x += get_local_size(0)) {
#else
#if WIDE_VECTORS
#pragma clang loop vectorize_width(32)
#endif
    for (long x = left; x < right; ++x) {
#endif
)";

}  // namespace detail

/// OpenCL C for the kernel `points`, over a domain of the given shape.
inline std::string kernel_text(const PointChain& chain, const Shape& domain) {
  using detail::put;
  std::string text;
  text.reserve(4096);
  put(text, chain.uses_doubles() ? "#pragma OPENCL EXTENSION cl_khr_fp64 : enable\n" : "",
      "#define SOURCES ", PointChain::max_sources, "\n#define NUMBERS ", PointChain::max_numbers,
      detail::point_kernel_head);
  const auto calls_exact = [](const PointChain::Step& step) {
    return step.expression.find("exact_") != std::string::npos;
  };
  if (std::any_of(chain.steps.begin(), chain.steps.end(), calls_exact)) {
    put(text, detail::point_exact_functions,
        chain.uses_doubles() ? "EXACT_FUNCTIONS(double)\n" : "");
  }
  for (std::size_t i = 0; i < chain.steps.size(); ++i)
    detail::put_function(text, chain.steps[i], i);
  put(text, "kernel void points(global ", traits(chain.steps.back().result).opencl,
      "* restrict out, ");
  for (std::size_t i = 0; i < PointChain::max_sources; ++i) {
    const DType dtype = i < chain.sources.size() ? chain.sources[i].dtype : DType::uint8;
    put(text, "global const ", traits(dtype).opencl, "* restrict in", i, ", ");
  }
  text += detail::point_kernel_loop;
  detail::put_element(text, chain, domain);
  text += "}}}\n";
  return text;
}

}  // namespace plenor::plugin
