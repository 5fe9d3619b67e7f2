// A pair of cameras: their lenses, and the views that rectifying makes of them.
#pragma once

#include <array>
#include <optional>
#include <string>
#include <vector>

#include "pair.hpp"
#include "plenor/math/matrix.hpp"

namespace plenor::stereo {

using Projection = Matrix<double, 3, 4>;

/// Takes directions (x/z, y/z) to pixels and back, by OpenCV's models.
struct Lens {
  Matrix3 camera = Matrix3::identity();
  /// k1 k2 p1 p2 k3 k4 k5 k6 s1 s2 s3 s4, or a fisheye's k1 to k4.
  std::array<double, 12> distortion{};
  Matrix3 tilt = Matrix3::identity();
  bool fisheye = false;

  Vector2 to_pixel(Vector2 direction) const;
  Vector2 to_direction(Vector2 pixel) const;
};

/// What a sensor that is tilted about x and y does to directions.
Matrix3 sensor_tilt(double about_x, double about_y);
/// The rotation about the vector's direction by its length.
Matrix3 rotation_of(const Vector3& vector);

struct View {
  Lens lens;
  Matrix3 rotation;               ///< from the camera's axes to the rectified ones
  Projection projection;          ///< from the rectified left camera's axes to this view's pixels
  std::optional<Vector2> size{};  ///< columns and rows, where they are not the picture's
};
using Rig = std::array<View, 2>;

/// Turns both cameras, by as little as it can, so that their rows line up and infinity has no
/// disparity. A left point p is `rotation` p + `translation` on the right. `alpha` zooms: at 0
/// every pixel of the views is valid, and at 1 every pixel of the pictures is kept. Two fisheyes
/// get the views of cv::fisheye, whose `balance` is `alpha`.
Rig rectified_rig(const std::array<Lens, 2>& lenses, const Matrix3& rotation,
                  const Vector3& translation, Vector2 size, std::optional<double> alpha);

/// Takes (x, y, disparity, 1) to a homogeneous point in the rectified left camera's axes.
Matrix4 reprojection_of(const Projection& left, const Projection& right);

Pair rectify_pair(Job& job, const Pair& pair, const Rig& rig);

}  // namespace plenor::stereo
