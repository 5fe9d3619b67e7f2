// `--axes` and `--select`: naming an array's axes, and taking a part of it without reading it.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "plenor/acc/value.hpp"

namespace plenor {

/// Throws Error with Status::wrong_call unless `axes` has a known letter for each axis.
Value with_axes(const Value& array, std::string_view axes);

/// One term of "c=1,z=10:20:2". It follows Python: an index drops its axis, a range stops short of
/// its end, and negative numbers count from the end.
class Slice {
 public:
  /// Throws Error with Status::wrong_call.
  static std::vector<Slice> parse(std::string_view terms);

  struct Span {
    Index first = 0;
    Index count = 0;
    Index step = 1;
    bool keeps_axis = true;
  };

  /// The axis that it names by letter or number, or -1.
  int axis_in(const Spec& array) const;
  /// Throws Error with Status::wrong_call if the array lacks the axis, or those entries of it.
  Span span_in(const Spec& array) const;

 private:
  explicit Slice(std::string_view term);

  std::string term_;
  std::string axis_;
  std::vector<std::optional<Index>> numbers_;
};

/// Coordinates and pixel sizes follow the selection. Packed bits become uint8 if their rows are
/// not cut on a whole byte.
Value select(const Value& array, const std::vector<Slice>& slices);

}  // namespace plenor
