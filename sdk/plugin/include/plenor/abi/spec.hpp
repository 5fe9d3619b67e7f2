// What is known of a value without computing it.
#pragma once

#include <string>
#include <utility>

#include "plenor/abi/attributes.hpp"
#include "plenor/abi/dtype.hpp"

namespace plenor {

/// Only an input can be a stream: frames that are still arriving. An array may stand in for one.
enum class Kind { array, table, tree, stream };

inline std::string to_string(Kind kind) {
  constexpr std::array names{"array", "table", "tree", "stream"};
  return names.at(static_cast<std::size_t>(kind));
}

/// The largest array, so that sizes in bytes and their sums never overflow.
inline constexpr Index max_elements = Index{1} << 50;

/// "YX", "YXC" if the last of three or more axes has 3 or 4 entries, "ZYX", "TZYX", then Qs.
inline std::string usual_axes(const Shape& shape) {
  const bool colour = shape.rank() >= 3 && (shape.back() == 3 || shape.back() == 4);
  const std::string axes = std::string(Shape::max_rank, 'Q') + (colour ? "TZYXC" : "TZYX");
  return axes.substr(axes.size() - static_cast<std::size_t>(shape.rank()));
}

/// Attributes with an agreed meaning:
///   pixel_size   group: x, y, z (reals) and unit (text)
///   coordinates  group: per axis, in lower case, the position of each entry (reals), e.g. z
///   made_by      group: operation, version and parameters; set by the host
struct Spec {
  Kind kind = Kind::array;
  DType dtype = DType::uint8;
  Shape shape;
  /// A letter per axis: T time, Z depth, C channel, Y, X, y and x of a second sensor, Q unknown.
  std::string axes;
  Attributes attributes;

  /// Throws Error if the shape is negative or beyond max_elements, or if the axes do not fit it.
  static Spec array(DType dtype, const Shape& shape, std::string axes = {},
                    Attributes attributes = {}) {
    double elements = 1;
    for (const Index extent : shape) {
      elements *= static_cast<double>(std::max<Index>(extent, 1));
      if (extent < 0 || elements > static_cast<double>(max_elements)) {
        fail("a size of ", shape, " is outside the limit of 2^50 elements");
      }
    }
    if (axes.empty()) axes = usual_axes(shape);
    if (axes.size() != static_cast<std::size_t>(shape.rank())) {
      fail("the axes '", axes, "' do not fit a size of ", shape);
    }
    return {Kind::array, dtype, shape, std::move(axes), std::move(attributes)};
  }
  static Spec table(Attributes attributes = {}) {
    return {Kind::table, {}, {}, {}, std::move(attributes)};
  }
  static Spec tree(Attributes attributes = {}) {
    return {Kind::tree, {}, {}, {}, std::move(attributes)};
  }

  /// The number of the axis with that letter, or -1.
  int axis(char letter) const {
    const std::size_t found = axes.find(letter);
    return found == std::string::npos ? -1 : static_cast<int>(found);
  }
  /// The extent of the axis with that letter, or 1.
  Index extent(char letter) const { return axis(letter) < 0 ? 1 : shape[axis(letter)]; }
  std::size_t bytes() const { return byte_size(dtype, shape); }
};

/// "uint8 array of 480 x 640 (YX)", "table"
inline std::string to_string(const Spec& spec) {
  if (spec.kind != Kind::array) return to_string(spec.kind);
  return concat(spec.dtype, " array of ", spec.shape, " (", spec.axes, ')');
}

namespace abi {

inline plenor_shape lend(const Shape& shape) {
  plenor_shape lent{shape.rank(), {}};
  std::copy(shape.begin(), shape.end(), lent.extent);
  return lent;
}

inline plenor_region lend(const Region& region) { return {lend(region.start), lend(region.size)}; }

inline Shape copy(const plenor_shape& lent) {
  if (lent.rank < 0 || lent.rank > Shape::max_rank) fail("an array may have at most 16 axes");
  Shape shape;
  for (int axis = 0; axis < lent.rank; ++axis) shape.push_back(lent.extent[axis]);
  return shape;
}

inline Region copy(const plenor_region& lent) {
  if (lent.start.rank != lent.size.rank) fail("a region's start and size differ in rank");
  return {copy(lent.start), copy(lent.size)};
}

inline Spec copy(const plenor_spec* lent) {
  if (lent == nullptr || lent->kind < PLENOR_ARRAY || lent->kind > PLENOR_STREAM ||
      lent->dtype < PLENOR_BIT || lent->dtype > PLENOR_FLOAT64) {
    fail("a value has no known kind or type");
  }
  if (lent->kind != PLENOR_ARRAY) {
    return {static_cast<Kind>(lent->kind), {}, {}, {}, copy(lent->attributes)};
  }
  return Spec::array(static_cast<DType>(lent->dtype), copy(lent->shape), text(lent->axes),
                     copy(lent->attributes));
}

/// Lends a Spec to the other side. It must outlive the view, unchanged.
class SpecView {
 public:
  explicit SpecView(const Spec& spec)
      : attributes_(spec.attributes),
        spec_{sizeof(plenor_spec),
              static_cast<std::int32_t>(spec.kind),
              static_cast<std::int32_t>(spec.dtype),
              lend(spec.shape),
              spec.axes.c_str(),
              attributes_.get()} {}
  explicit SpecView(Spec&&) = delete;

  const plenor_spec* get() const { return &spec_; }

 private:
  AttributesView attributes_;
  plenor_spec spec_;
};

}  // namespace abi
}  // namespace plenor
