// Lens models, and Bouguet's rectification with the choices that OpenCV makes, so that a rig gives
// the same views here as there.
#include "rig.hpp"

#include <cmath>

namespace plenor::stereo {
namespace {

Vector2 through(const Matrix3& matrix, const Vector2& point) {
  const Vector3 moved = matrix * Vector3{{point[0], point[1], 1}};
  return {{moved[0] / moved[2], moved[1] / moved[2]}};
}

/// A direction is bent to `gain` times itself, plus `drift`.
struct Bend {
  double gain;
  Vector2 drift;
};

Bend bend_at(const std::array<double, 12>& k, const Vector2& direction) {
  const double x = direction[0];
  const double y = direction[1];
  const double r2 = x * x + y * y;
  return {(1 + ((k[4] * r2 + k[1]) * r2 + k[0]) * r2) / (1 + ((k[7] * r2 + k[6]) * r2 + k[5]) * r2),
          {{2 * k[2] * x * y + k[3] * (r2 + 2 * x * x) + (k[8] + k[9] * r2) * r2,
            k[2] * (r2 + 2 * y * y) + 2 * k[3] * x * y + (k[10] + k[11] * r2) * r2}}};
}

double fisheye_gain(const std::array<double, 12>& k, double angle) {
  const double a2 = angle * angle;
  return 1 + (((k[3] * a2 + k[2]) * a2 + k[1]) * a2 + k[0]) * a2;
}

Vector3 vector_of(const Matrix3& r) {
  const Vector3 axis{{r[2][1] - r[1][2], r[0][2] - r[2][0], r[1][0] - r[0][1]}};
  const double sine = norm(axis) / 2;
  const double cosine = (r[0][0] + r[1][1] + r[2][2] - 1) / 2;
  if (cosine <= 0 && sine < 1e-6) fail("R turns one camera half a circle from the other");
  return sine == 0 ? axis : axis * (std::atan2(sine, cosine) / (2 * sine));
}

/// OpenCV holds these points in single precision, and its views depend on that.
Vector2 rounded(const Vector2& point) {
  const volatile auto x = static_cast<float>(point[0]);
  const volatile auto y = static_cast<float>(point[1]);
  return {{x, y}};
}

/// The principal point that centres a picture's corners in its view.
Vector2 centre_for(const View& view, double focal, const Vector2& last) {
  Vector2 sum{};
  for (const Vector2& corner : {Vector2{}, Vector2{{last[0], 0}}, Vector2{{0, last[1]}}, last}) {
    sum = sum + rounded(through(view.rotation, rounded(view.lens.to_direction(corner))) * focal);
  }
  return last * 0.5 - sum * 0.25;
}

/// The zoom about `centre` that blends showing only valid pixels with showing them all.
double zoom_for(const Rig& rig, double focal, const Vector2& centre, const Vector2& last,
                double alpha) {
  constexpr int steps = 8;
  double only_valid = 0;
  double all = std::numeric_limits<double>::infinity();
  for (const View& view : rig) {
    for (int i = 0; i < (steps + 1) * (steps + 1); ++i) {
      const std::array place{i % (steps + 1), i / (steps + 1)};
      const Vector2 pixel{{last[0] * place[0] / steps, last[1] * place[1] / steps}};
      const Vector2 offset = through(view.rotation, view.lens.to_direction(pixel)) * focal;
      for (std::size_t axis = 0; axis < 2; ++axis) {
        const double to_edge =
            (offset[axis] < 0 ? -centre[axis] : last[axis] - centre[axis]) / offset[axis];
        all = std::min(all, std::abs(to_edge));
        if (place[axis] % steps == 0) only_valid = std::max(only_valid, to_edge);
      }
    }
  }
  return only_valid * (1 - alpha) + all * alpha;
}

/// A fisheye's corners may look backwards, so its view is fitted to the middles of its sides.
/// Gives the principal point's column and row, and the vertical focal length.
Vector3 fisheye_view(const View& view, const Vector2& size, double balance) {
  const Vector2 middle{{std::floor(size[0] / 2), std::floor(size[1] / 2)}};
  const double aspect = view.lens.camera[0][0] / view.lens.camera[1][1];
  std::array<Vector2, 4> sides{
      {{{0, middle[1]}}, {{middle[0], 0}}, {{size[0], middle[1]}}, {{middle[0], size[1]}}}};
  Vector2 centre{};
  for (Vector2& side : sides) {
    side = through(view.rotation, view.lens.to_direction(side));
    centre = centre + side * 0.25;
  }
  std::array<double, 4> focals{};
  for (std::size_t i = 0; i < 4; ++i) {
    focals[i] = size[i % 2] / 2 / std::abs(sides[i][i % 2] - centre[i % 2]);
  }
  const auto [widest, narrowest] = std::minmax_element(focals.begin(), focals.end());
  const double focal = balance * *widest + (1 - balance) * *narrowest;
  return {{size[0] / 2 - centre[0] * focal, size[1] / 2 - centre[1] * focal, focal / aspect}};
}

}  // namespace

Vector2 Lens::to_pixel(Vector2 direction) const {
  if (fisheye) {
    const double radius = norm(direction);
    const double angle = std::atan(radius);
    if (radius > 0) direction = direction * (angle * fisheye_gain(distortion, angle) / radius);
  } else {
    const Bend bend = bend_at(distortion, direction);
    direction = through(tilt, direction * bend.gain + bend.drift);
  }
  return {{camera[0][0] * direction[0] + camera[0][2], camera[1][1] * direction[1] + camera[1][2]}};
}

Vector2 Lens::to_direction(Vector2 pixel) const {
  Vector2 bent{
      {(pixel[0] - camera[0][2]) / camera[0][0], (pixel[1] - camera[1][2]) / camera[1][1]}};
  if (fisheye) {
    constexpr double widest = 1.5;
    const double radius = norm(bent);
    double angle = radius;
    for (int round = 0; round < 20; ++round) {
      angle = std::clamp(radius / fisheye_gain(distortion, angle), 0.0, widest);
    }
    return radius > 0 ? bent * (std::tan(angle) / radius) : bent;
  }
  bent = through(inverse(tilt).value_or(Matrix3::identity()), bent);
  Vector2 direction = bent;
  for (int round = 0; round < 5; ++round) {
    const Bend bend = bend_at(distortion, direction);
    if (bend.gain < 0) return bent;
    direction = (bent - bend.drift) * (1 / bend.gain);
  }
  return direction;
}

Matrix3 rotation_of(const Vector3& vector) {
  const double angle = norm(vector);
  Matrix3 rotation = Matrix3::identity();
  if (angle == 0) return rotation;
  const Vector3 axis = vector * (1 / angle);
  for (Vector3& row : rotation) {
    row = row * std::cos(angle) - cross(axis, row) * std::sin(angle) +
          axis * (dot(axis, row) * (1 - std::cos(angle)));
  }
  return rotation;
}

Matrix3 sensor_tilt(double about_x, double about_y) {
  const Matrix3 turn = rotation_of({{0, -about_y, 0}}) * rotation_of({{-about_x, 0, 0}});
  const std::array<double, 9> onto_sensor{turn[2][2],  0, -turn[0][2], 0, turn[2][2],
                                          -turn[1][2], 0, 0,           1};
  return Matrix3::from(onto_sensor.data()) * turn;
}

Rig rectified_rig(const std::array<Lens, 2>& lenses, const Matrix3& rotation,
                  const Vector3& translation, Vector2 size, std::optional<double> alpha) {
  // Each camera turns half way to the other, and then both turn the baseline onto an axis.
  const Matrix3 half = rotation_of(vector_of(rotation) * -0.5);
  const Vector3 baseline = half * translation;
  if (!(norm(baseline) > 0)) fail("T is zero, but the cameras must stand apart");
  const std::size_t along = std::abs(baseline[0]) > std::abs(baseline[1]) ? 0 : 1;
  Vector3 target{};
  target[along] = baseline[along] > 0 ? 1 : -1;
  Vector3 turn = cross(baseline, target);
  if (norm(turn) > 0) turn = turn * (std::atan2(norm(turn), dot(baseline, target)) / norm(turn));
  Rig rig{View{lenses[0], rotation_of(turn) * half.transposed(), {}},
          View{lenses[1], rotation_of(turn) * half, {}}};

  const std::size_t across = 1 - along;
  const Vector2 last = size - Vector2{{1, 1}};
  double focal = (lenses[0].camera[across][across] + lenses[1].camera[across][across]) / 2;
  Vector2 centre = (centre_for(rig[0], focal, last) + centre_for(rig[1], focal, last)) * 0.5;
  if (lenses[0].fisheye && lenses[1].fisheye) {
    const Vector3 left = fisheye_view(rig[0], size, alpha.value_or(0));
    const Vector3 right = fisheye_view(rig[1], size, alpha.value_or(0));
    centre = Vector2{{left[0] + right[0], left[1] + right[1]}} * 0.5;
    focal = std::min(left[2], right[2]);
  } else if (alpha) {
    focal *= zoom_for(rig, focal, centre, last, *alpha);
  }
  const std::array<double, 12> projection{focal,     0, centre[0], 0, 0, focal,
                                          centre[1], 0, 0,         0, 1, 0};
  for (View& view : rig) view.projection = Projection::from(projection.data());
  rig[1].projection[along][3] = (rig[1].rotation * translation)[along] * focal;
  return rig;
}

Matrix4 reprojection_of(const Projection& left, const Projection& right) {
  const double focal = left[0][0];
  const double aspect = focal / left[1][1];
  const double baseline = (left[0][3] - right[0][3]) / focal;
  Matrix4 q{};
  q[0] = {{1, 0, 0, -left[0][2]}};
  q[1] = {{0, aspect, 0, -left[1][2] * aspect}};
  q[2] = {{0, 0, 0, focal}};
  q[3] = {{0, 0, 1 / baseline, (right[0][2] - left[0][2]) / baseline}};
  return q;
}

}  // namespace plenor::stereo
