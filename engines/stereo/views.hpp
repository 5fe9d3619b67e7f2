// The geometry of a rectified pair, which its pictures and its disparity map carry with them.
#pragma once

#include <cmath>
#include <optional>
#include <string>

#include "frames.hpp"
#include "plenor/math/matrix.hpp"

namespace plenor::stereo {

struct Views {
  Matrix4 q;             ///< takes (x, y, disparity, 1) to a homogeneous point
  Vector2 size{};        ///< columns and rows
  std::string unit{};    ///< of the points: "m", "cm", "mm", or empty where nobody said
  Attributes choices{};  ///< the parameters that made them from a calibration

  double focal() const { return std::abs(q[2][3] / q[0][0]); }
  double baseline() const { return std::abs(q[0][0] / q[3][2]); }
  /// The disparity of a point at infinity.
  double horizon() const { return -q[3][3] / q[3][2]; }
  /// Whether the second camera stands on the left, which makes disparities negative.
  bool is_reversed() const { return q[3][2] * q[2][3] < 0; }
  /// Whether each pixel looks the same way in both, whatever their baselines.
  bool match(const Views& other) const;
};

/// `array`, with the attribute that records its views.
Value with_views(Job& job, const Value& array, const Views& views);
/// Nothing if it records none. Fails if the record is damaged or of a later version.
std::optional<Views> recorded_views(const Value& array);
/// The parameters with which an array's views were made, if it says.
Attributes recorded_choices(const Spec& spec);
/// Fails unless `array` still has the size of the views that it records.
void require_unchanged_size(const Value& array, const Views& recorded);
/// Fails unless `stated`, which `source` gives, are the views that `array` records.
void require_same_views(const Value& array, const Views& recorded, const Views& stated,
                        const std::string& source);

}  // namespace plenor::stereo
