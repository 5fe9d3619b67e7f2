// Element types, and the layout of dense arrays of them.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <optional>
#include <type_traits>

#include "plenor/abi/error.hpp"
#include "plenor/math/region.hpp"

namespace plenor {

/// `bit` packs the last axis, lowest bit first, and pads each row to a whole byte.
enum class DType {
  bit,
  uint8,
  int8,
  uint16,
  int16,
  uint32,
  int32,
  uint64,
  int64,
  float32,
  float64
};

struct DTypeTraits {
  const char* name;
  const char* opencl;
  int bytes;
  bool is_signed;
  bool is_float;
};

inline constexpr std::array<DTypeTraits, 11> dtype_traits{{
    {"bit", "uchar", 1, false, false},
    {"uint8", "uchar", 1, false, false},
    {"int8", "char", 1, true, false},
    {"uint16", "ushort", 2, false, false},
    {"int16", "short", 2, true, false},
    {"uint32", "uint", 4, false, false},
    {"int32", "int", 4, true, false},
    {"uint64", "ulong", 8, false, false},
    {"int64", "long", 8, true, false},
    {"float32", "float", 4, true, true},
    {"float64", "double", 8, true, true},
}};

constexpr const DTypeTraits& traits(DType dtype) {
  return dtype_traits.at(static_cast<std::size_t>(dtype));
}

inline std::string to_string(DType dtype) { return traits(dtype).name; }

inline std::optional<DType> parse_dtype(std::string_view name) {
  for (std::size_t i = 0; i < dtype_traits.size(); ++i) {
    if (name == dtype_traits[i].name) return static_cast<DType>(i);
  }
  return std::nullopt;
}

template <class T>
constexpr DType dtype_of() {
  static_assert(std::is_arithmetic_v<T> && !std::is_same_v<T, bool>);
  for (std::size_t i = 1;; ++i) {
    const DTypeTraits& type = dtype_traits.at(i);
    if (type.bytes == sizeof(T) && type.is_signed == std::is_signed_v<T> &&
        type.is_float == std::is_floating_point_v<T>) {
      return static_cast<DType>(i);
    }
  }
}

/// Calls `visit(T{})` with the C++ type of `dtype`. Throws Error for packed bits.
template <class Visit>
decltype(auto) visit_dtype(DType dtype, Visit&& visit) {
  switch (dtype) {
    case DType::uint8: return visit(std::uint8_t{});
    case DType::int8: return visit(std::int8_t{});
    case DType::uint16: return visit(std::uint16_t{});
    case DType::int16: return visit(std::int16_t{});
    case DType::uint32: return visit(std::uint32_t{});
    case DType::int32: return visit(std::int32_t{});
    case DType::uint64: return visit(std::uint64_t{});
    case DType::int64: return visit(std::int64_t{});
    case DType::float32: return visit(float{});
    case DType::float64: return visit(double{});
    default: fail("packed bits cannot be used here; convert them to uint8 first");
  }
}

/// `region` with its last axis counted in bytes. A region of bits starts on a whole byte.
inline Region in_bytes(DType dtype, Region region) {
  if (region.rank() == 0) return {{0}, {traits(dtype).bytes}};
  if (dtype == DType::bit) {
    region.start.back() /= 8;
    region.size.back() = divide_up(region.size.back(), 8);
  } else {
    region.start.back() *= traits(dtype).bytes;
    region.size.back() *= traits(dtype).bytes;
  }
  return region;
}

/// The bytes of a dense array.
inline std::size_t byte_size(DType dtype, const Shape& shape) {
  return static_cast<std::size_t>(in_bytes(dtype, Region::whole(shape)).volume());
}

/// Calls `visit(offset_a, offset_b, bytes)` for each run of bytes that two dense blocks share, in
/// order. The blocks hold the regions `a` and `b` of one array.
template <class Visit>
void for_each_shared_run(DType dtype, const Region& a, const Region& b, Visit&& visit) {
  const Region left = in_bytes(dtype, a);
  const Region right = in_bytes(dtype, b);
  const Region shared = left.intersection(right);
  int outer = shared.rank() - 1;
  Index run = shared.size[outer];
  while (outer > 0 && shared.size[outer] == left.size[outer] &&
         shared.size[outer] == right.size[outer]) {
    run *= shared.size[--outer];
  }
  const Shape left_strides = left.size.strides();
  const Shape right_strides = right.size.strides();
  for_each_position(shared, outer, [&](const Shape& position) {
    Index left_offset = 0;
    Index right_offset = 0;
    for (int axis = 0; axis <= outer; ++axis) {
      left_offset += (position[axis] - left.start[axis]) * left_strides[axis];
      right_offset += (position[axis] - right.start[axis]) * right_strides[axis];
    }
    visit(static_cast<std::size_t>(left_offset), static_cast<std::size_t>(right_offset),
          static_cast<std::size_t>(run));
  });
}

/// Copies what two dense blocks share.
inline void copy_shared(DType dtype, const void* from, const Region& from_region, void* to,
                        const Region& to_region) {
  for_each_shared_run(dtype, from_region, to_region,
                      [&](std::size_t source, std::size_t target, std::size_t bytes) {
                        std::memcpy(static_cast<std::byte*>(to) + target,
                                    static_cast<const std::byte*>(from) + source, bytes);
                      });
}

}  // namespace plenor
