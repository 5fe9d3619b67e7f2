// What rectification left of the vertical offset between the views, and its removal.
#pragma once

#include <optional>
#include <vector>

#include "landmarks.hpp"
#include "plenor/math/matrix.hpp"

namespace plenor::stereo {

/// How many rows lower the right view shows what lies in a row of the left. It is a polynomial in
/// the right view's column and the row, as a camera's small turn or zoom gives.
struct VerticalOffset {
  using Terms = Vector<double, 6>;
  Terms terms_at(double x, double y) const;
  double at(double x, double y) const { return dot(coefficients, terms_at(x, y)); }

  Vector2 size{};
  Terms coefficients{};
  std::vector<Landmark> support;  ///< the landmarks that agree with it
  double least = 0, most = 0;     ///< its values at those
};

/// Nothing if too few landmarks agree on one.
std::optional<VerticalOffset> fit_offset(const std::vector<Landmark>& landmarks,
                                         const Spec& picture);

/// The grey right view, with its rows brought level with the left one's.
Value remove_offset(Job& job, const Value& right, const VerticalOffset& offset);

}  // namespace plenor::stereo
