// Tells which program wrote a calibration, and restates its fields as OpenCV's.
#include <cmath>

#include "calibration.hpp"

namespace plenor::stereo {
namespace {

using Cameras = std::vector<std::int64_t>;

Matrix4 undone(const Matrix4& pose) { return inverse(pose).value_or(Matrix4{}); }

/// KITTI keeps a camera's pictures in a folder such as image_02 or image_2.
std::optional<std::int64_t> kitti_camera_in(const std::string& path) {
  for (std::int64_t camera = 0; camera < 4; ++camera) {
    for (const std::string_view part : split(path, "/\\")) {
      if (part == concat("image_", camera) || part == concat("image_0", camera)) return camera;
    }
  }
  return std::nullopt;
}

}  // namespace

void Calibration::recognise(const Value& subject, bool is_map) {
  if (choices_.has("cameras")) {
    const Cameras& cameras = choices_["cameras"].integers();
    if (cameras.size() != 2 || cameras[0] == cameras[1]) {
      refuse("--cameras takes two numbers, the left camera's and the right one's, as in 2,3");
    }
  }
  unit_ = "m";
  if (has("prect00") || has("prect02") || (has("p0") && has("p1"))) {
    return adopt_kitti(subject, is_map);
  }
  if (has("cam0intrinsics")) return adopt_kalibr();
  if (choices_.has("cameras")) refuse("--cameras is for KITTI's and Kalibr's files, not ", files_);
  if (has("tbs") || has("lefttbs")) return adopt_euroc();
  is_rectified_ = is_middlebury();
  if (is_middlebury()) {
    unit_ = "mm";
  } else if (!file_per_camera_) {
    unit_ = text_of({"", {"unit", "units", "baselineunit"}});
    if (unit_ != "m" && unit_ != "cm" && unit_ != "mm") unit_.clear();
  }
  const std::array signs{camera_field(0),     camera_field(1), projection_field(0),
                         projection_field(1), q_field(),       translation_field(),
                         Field{"", {"r"}}};
  if (!is_middlebury() && !has_lone_camera() &&
      std::none_of(signs.begin(), signs.end(),
                   [&](const Field& sign) { return find(sign) != nullptr; })) {
    fail(files_, " is not a calibration of a known kind. ", known_kinds);
  }
}

void Calibration::set(const std::string& name, const std::vector<double>& values) {
  std::vector<std::string>& words = fields_[name];
  words.resize(values.size());
  std::transform(values.begin(), values.end(), words.begin(), to_text<double>);
}

/// Cameras 0 and 1 are grey, and 2 and 3 are in colour. Their baselines differ by about 1%.
void Calibration::choose_kitti_cameras(const std::string& stem, const Value& subject, bool is_map) {
  if (choices_.has("cameras")) return;
  const auto projection = [&](int camera) {
    const std::string name = concat(stem, camera);
    return Projection::from(camera_matrix({name, {without_underscores(name)}}, 4).data());
  };
  const auto has_pair = [&](int left) {
    return has(without_underscores(concat(stem, left))) &&
           has(without_underscores(concat(stem, left + 1)));
  };
  std::int64_t left = has_pair(0) ? 0 : 2;
  if (has_pair(0) && has_pair(2) && !is_map) {
    const bool in_colour = Window(subject.spec()).channels >= 3;
    left = kitti_camera_in(subject.origin()).value_or(in_colour ? 2 : 0);
  } else if (has_pair(0) && has_pair(2)) {
    const Views grey{reprojection_of(projection(0), projection(1))};
    const Views colour{reprojection_of(projection(2), projection(3))};
    if (!grey.match(colour) || std::abs(grey.baseline() / colour.baseline() - 1) > 1e-5) {
      refuse(files_, " has two pairs of cameras, and ", subject.origin("the map"),
             " does not say which saw it. Give --cameras 0,1 for the grey pair, or --cameras 2,3 "
             "for the colour pair");
    }
  }
  choices_.set("cameras", Cameras{left, left ^ 1});
}

/// The raw recordings' file describes the pictures before and after rectification, and their size
/// tells which these are. The other benchmarks have only P0 to P3.
void Calibration::adopt_kitti(const Value& subject, bool is_map) {
  const std::string stem = has("p0") ? "P" : "P_rect_0";
  choose_kitti_cameras(stem, subject, is_map);
  const Cameras cameras = choices_["cameras"].integers();
  const auto field = [&](const std::string& start, int side) {
    const std::string name = concat(start, cameras[side]);
    return Field{name, {without_underscores(name)}};
  };
  const std::vector<double> size{size_[0], size_[1]};
  const bool is_raw =
      !is_map && find(field("S_0", 0)) != nullptr && numbers(field("S_0", 0), {2}) == size;
  const bool states_size = find(field("S_rect_0", 0)) != nullptr;
  const std::vector<double> rectified = states_size ? numbers(field("S_rect_0", 0), {2}) : size;
  is_rectified_ = !is_raw || (states_size && rectified == size);

  Calibration restated = *this;
  restated.fields_.clear();
  for (int side = 0; side < 2; ++side) {
    restated.set(concat('p', side + 1), camera_matrix(field(stem, side), 4));
    if (is_rectified_) continue;
    restated.set(concat('m', side + 1), camera_matrix(field("K_0", side), 3));
    restated.set(concat('d', side + 1), numbers(field("D_0", side), {5}));
    restated.set(concat('r', side + 1), numbers(field("R_rect_0", side), {9}));
  }
  fields_ = std::move(restated.fields_);
  if (is_rectified_) return require_size(rectified);
  for (std::size_t axis = 0; axis < 2; ++axis) {
    if (rectified[axis] < 1 || rectified[axis] > 4 * size[axis]) {
      fail(files_, ": ", field("S_rect_0", 0).label, " is no size for the rectified pictures");
    }
  }
  view_size_ = Vector2{{std::floor(rectified[0]), std::floor(rectified[1])}};
}

/// Kalibr and EuRoC describe a camera alike.
void Calibration::adopt_camera(int side, const std::string& prefix,
                               const std::string& coefficients) {
  const auto field = [&](const std::string& name) {
    return Field{concat(name, " of ", prefix), {prefix + without_underscores(name)}};
  };
  const std::string model = text_of(field("camera_model"));
  if (!model.empty() && model != "pinhole") {
    fail(files_, ": the camera_model '", model, "' is not pinhole");
  }
  if (find(field("resolution")) != nullptr) require_size(numbers(field("resolution"), {2}));
  const std::vector<double> k = numbers(field("intrinsics"), {4});
  set(concat('m', side + 1), {k[0], 0, k[2], 0, k[1], k[3], 0, 0, 1});
  const std::string distortion = text_of(field("distortion_model"));
  if (!distortion.empty()) fields_[concat("distortionmodel", side + 1)] = {distortion};
  set(concat('d', side + 1),
      distortion == "none" ? std::vector(4, 0.0) : numbers(field(coefficients), {1, 4, 5, 8}));
}

Matrix4 Calibration::pose(const Field& field) const {
  const Matrix4 matrix = Matrix4::from(numbers(field, {16}).data());
  if (norm(matrix[3] - Matrix4::identity()[3]) > 1e-6 || !inverse(matrix)) {
    fail(files_, ": ", field.label, " is not a rotation and a translation");
  }
  return matrix;
}

void Calibration::adopt_pose(const Matrix4& left_to_right) {
  std::vector<double> turn;
  std::vector<double> shift;
  for (std::size_t row = 0; row < 3; ++row) {
    turn.insert(turn.end(), left_to_right[row].begin(), left_to_right[row].begin() + 3);
    shift.push_back(left_to_right[row][3]);
  }
  set("r", turn);
  set("t", shift);
}

/// Takes points into a camera's axes, from those of cam0 or else of the inertial sensor.
Matrix4 Calibration::kalibr_pose(std::int64_t camera) const {
  const auto field = [](std::int64_t number, const std::string& name) {
    return Field{concat(name, " of cam", number),
                 {concat("cam", number, without_underscores(name))}};
  };
  if (!has("cam1tcncnm1") && has("cam0tcamimu")) return pose(field(camera, "T_cam_imu"));
  if (!has("cam1tcncnm1") && has("cam0timucam")) return undone(pose(field(camera, "T_imu_cam")));
  Matrix4 chain = Matrix4::identity();
  for (std::int64_t link = 1; link <= camera; ++link)
    chain = pose(field(link, "T_cn_cnm1")) * chain;
  return chain;
}

void Calibration::adopt_kalibr() {
  if (!choices_.has("cameras") && has("cam2intrinsics")) {
    refuse(files_, " has more than two cameras: say which are the pair, as in --cameras 0,1");
  }
  const Cameras cameras = choices_.has("cameras") ? choices_["cameras"].integers() : Cameras{0, 1};
  for (int side = 0; side < 2; ++side) {
    adopt_camera(side, concat("cam", cameras[side]), "distortion_coeffs");
  }
  adopt_pose(kalibr_pose(cameras[1]) * undone(kalibr_pose(cameras[0])));
}

/// T_BS takes points from a sensor's axes into the body's.
void Calibration::adopt_euroc() {
  if (!file_per_camera_) {
    fail(files_,
         " describes one camera: give the left one as --calib, and the right as --calib-right");
  }
  adopt_camera(0, "left", "distortion_coefficients");
  adopt_camera(1, "right", "distortion_coefficients");
  adopt_pose(undone(pose({"T_BS of right", {"righttbs"}})) * pose({"T_BS of left", {"lefttbs"}}));
}

}  // namespace plenor::stereo
