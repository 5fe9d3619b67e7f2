#include "calibration.hpp"

#include <cmath>

namespace plenor::stereo {
namespace {

Parameter file_parameter(const char* name, const char* summary) {
  return Parameter::of(Parameter::Type::path, name, summary).optional();
}

std::string without_underscores(std::string name) {
  name.erase(std::remove(name.begin(), name.end(), '_'), name.end());
  return lower_case(name);
}

}  // namespace

std::vector<Parameter> Calibration::parameters() {
  return {file_parameter("calib",
                         "The rig: OpenCV's XML or YAML, the left camera's ROS camera_info, or "
                         "Middlebury's calib.txt"),
          file_parameter("calib_right", "The right camera's ROS camera_info"),
          file_parameter("extrinsics", "OpenCV's second file, if R and T are not in --calib"),
          Parameter::real(
              "alpha", "Zooms views that are made from R and T: 0 shows only valid pixels, 1 all")
              .between(0, 1)
              .optional()};
}

std::optional<Calibration> Calibration::read(const Job& job, const Spec& pictures) {
  const Attributes& given = job.parameters();
  if (!given.has("calib")) {
    if (given.has("calib_right") || given.has("extrinsics") || given.has("alpha")) {
      refuse("--calib-right, --extrinsics and --alpha need --calib");
    }
    return std::nullopt;
  }
  Calibration calibration;
  calibration.file_per_camera_ = given.has("calib_right");
  const std::array<std::pair<const char*, const char*>, 3> files{
      {{"calib", calibration.file_per_camera_ ? "left" : ""},
       {"calib_right", "right"},
       {"extrinsics", ""}}};
  for (const auto& [parameter, prefix] : files) {
    if (!given.has(parameter)) continue;
    read_fields(given[parameter].text(), prefix, calibration.fields_);
    calibration.files_ += (calibration.files_.empty() ? "" : " with ") + given[parameter].text();
  }
  const Window window(pictures);
  calibration.size_ = {{static_cast<double>(window.columns), static_cast<double>(window.rows)}};
  if (given.has("alpha")) calibration.alpha_ = given["alpha"].real();
  calibration.require_size(pictures);
  return calibration;
}

Calibration::Field Calibration::of_camera(int side, const std::string& opencv,
                                          const std::string& ros,
                                          std::vector<std::string> others) const {
  const std::string hand = side == 0 ? "left" : "right";
  Field field{file_per_camera_ ? concat(ros, " of the ", hand, " camera")
                               : concat(opencv, side + 1, " (the ", hand, " ", ros, ')'),
              {}};
  others.insert(others.end(), {opencv, ros});
  for (const std::string& other : others) {
    const std::string stem = without_underscores(other);
    field.names.insert(field.names.end(),
                       {concat(stem, side + 1), stem + hand, stem + hand[0], hand + stem});
  }
  return field;
}

const std::vector<std::string>* Calibration::find(const Field& field) const {
  for (const std::string& name : field.names) {
    const auto found = fields_.find(name);
    if (found != fields_.end()) return &found->second;
  }
  return nullptr;
}

std::vector<double> Calibration::numbers(const Field& field,
                                         const std::vector<std::size_t>& counts) const {
  const std::vector<std::string>* words = find(field);
  if (words == nullptr) fail(files_, ": the field ", field.label, " is missing");
  std::vector<double> values;
  for (const std::string& word : *words) {
    const double value = parse_number<double>(word).value_or(std::nan(""));
    if (!std::isfinite(value)) fail(files_, ": '", word, "' in ", field.label, " is not a number");
    values.push_back(value);
  }
  if (std::count(counts.begin(), counts.end(), values.size()) == 0) {
    fail(files_, ": ", field.label, " has ", values.size(), " numbers, but needs ",
         join(counts, " or "));
  }
  return values;
}

std::vector<double> Calibration::camera_matrix(const Field& field, std::size_t columns) const {
  std::vector<double> entries = numbers(field, {3 * columns});
  if (entries[0] <= 0 || entries[columns + 1] <= 0 || entries[2 * columns + 2] != 1) {
    fail(files_, ": ", field.label, " needs focal lengths above 0, and 1 on its last diagonal");
  }
  return entries;
}

Matrix3 Calibration::rotation(const Field& field) const {
  const std::vector<double> entries = numbers(field, {9, 3});
  if (entries.size() == 3) return rotation_of({{entries[0], entries[1], entries[2]}});
  const Matrix3 matrix = Matrix3::from(entries.data());
  for (std::size_t row = 0; row < 3; ++row) {
    if (norm(cross(matrix[(row + 1) % 3], matrix[(row + 2) % 3]) - matrix[row]) > 0.01 ||
        norm(matrix[row]) < 0.5) {
      fail(files_, ": ", field.label, " is not a rotation");
    }
  }
  return matrix;
}

Lens Calibration::lens(int side) const {
  const Field camera = camera_field(side);
  if (find(camera) == nullptr && has_lone_camera()) {
    fail(files_,
         " describes one camera: give the left one as --calib, and the right as --calib-right");
  }
  Lens lens;
  lens.camera = Matrix3::from(camera_matrix(camera, 3).data());

  Field model = of_camera(side, "distortion_model", "distortion_model", {});
  model.names.emplace_back("distortionmodel");
  const std::string name = find(model) != nullptr ? lower_case(join(*find(model), " ")) : "";
  lens.fisheye = name == "equidistant" || name == "fisheye";
  if (!lens.fisheye && !name.empty() && name != "plumb_bob" && name != "rational_polynomial") {
    fail(files_, ": the distortion_model '", name,
         "' is not plumb_bob, rational_polynomial or equidistant");
  }
  const Field field =
      of_camera(side, "D", "distortion_coefficients", {"dist", "distCoeffs", "distortion"});
  std::vector<double> coefficients =
      lens.fisheye ? numbers(field, {4}) : numbers(field, {4, 5, 8, 12, 14});
  coefficients.resize(14);
  std::copy_n(coefficients.begin(), lens.distortion.size(), lens.distortion.begin());
  lens.tilt = sensor_tilt(coefficients[12], coefficients[13]);
  return lens;
}

std::array<Projection, 2> Calibration::stored_projections() const {
  if (alpha_) refuse("--alpha cannot change the views that ", files_, " already fixes");
  if (!is_middlebury()) {
    return {Projection::from(camera_matrix(projection_field(0), 4).data()),
            Projection::from(camera_matrix(projection_field(1), 4).data())};
  }
  const Matrix3 camera = Matrix3::from(camera_matrix({"cam0", {"cam0"}}, 3).data());
  std::array<Projection, 2> projections{camera * Projection::identity(),
                                        camera * Projection::identity()};
  const Field offset{"doffs", {"doffs"}};
  const Field right{"cam1", {"cam1"}};
  projections[1][0][2] = find(offset) == nullptr && find(right) != nullptr
                             ? camera_matrix(right, 3)[2]
                             : camera[0][2] + numbers(offset, {1})[0];
  const double baseline = numbers({"baseline", {"baseline"}}, {1})[0];
  if (baseline <= 0) fail(files_, ": the baseline is ", baseline, ", but must be above 0");
  projections[1][0][3] = -baseline * camera[0][0];
  return projections;
}

void Calibration::require_size(const Spec& pictures) const {
  for (const std::string prefix : {"", "left", "right"}) {
    const Field both{"imageSize", {prefix + "imagesize", prefix + "size"}};
    const Field width{"image_width", {prefix + "imagewidth", prefix + "width"}};
    const Field height{"image_height", {prefix + "imageheight", prefix + "height"}};
    std::vector<double> stated{size_[0], size_[1]};
    if (find(width) != nullptr) stated[0] = numbers(width, {1})[0];
    if (find(height) != nullptr) stated[1] = numbers(height, {1})[0];
    if (find(both) != nullptr && find(both)->size() == 2) stated = numbers(both, {2});
    if (stated[0] != size_[0] || stated[1] != size_[1]) {
      fail(files_, " was made for pictures of ", stated[0], 'x', stated[1], ", but these are ",
           size_text(pictures));
    }
  }
}

void Calibration::require_level(const Projection& left, const Projection& right) const {
  const double sideways = std::abs(left[0][3] - right[0][3]);
  if (std::abs(left[1][3] - right[1][3]) > sideways) {
    fail(files_, ": the cameras stand one above the other, but matching needs them side by side");
  }
  if (sideways == 0) fail(files_, ": ", projection_field(1).label, " gives a baseline of 0");
}

std::optional<Index> Calibration::disparities() const {
  const Field field{"ndisp", {"ndisp"}};
  if (find(field) == nullptr) return std::nullopt;
  const double count = numbers(field, {1})[0];
  if (count < 1) fail(files_, ": ndisp is ", count, ", but must be at least 1");
  return static_cast<Index>(std::min(count, size_[0]));
}

Rig Calibration::rig() const {
  if (is_middlebury()) fail(files_, " describes a pair that is rectified already");
  const std::array lenses{lens(0), lens(1)};
  const Field turn{"R (the rotation between the cameras)", {"r", "rotation", "rot"}};
  const Field shift = translation_field();
  const bool has_views = file_per_camera_ || find(projection_field(0)) != nullptr ||
                         find(projection_field(1)) != nullptr;
  if (has_views && (find(shift) == nullptr || find(rotation_field(0)) != nullptr)) {
    const std::array<Projection, 2> projections = stored_projections();
    return {View{lenses[0], rotation(rotation_field(0)), projections[0]},
            View{lenses[1], rotation(rotation_field(1)), projections[1]}};
  }
  const Matrix3 between = rotation(turn);
  const std::vector<double> t = numbers(shift, {3});
  return about(files_, [&] {
    return rectified_rig(lenses, between, {{t[0], t[1], t[2]}}, size_, alpha_);
  });
}

Rig Calibration::level_rig() const {
  const Rig views = rig();
  require_level(views[0].projection, views[1].projection);
  return views;
}

Matrix4 Calibration::reprojection() const {
  const Field q{"Q (the reprojection matrix)", {"q", "disparitytodepth", "disparitytodepthmap"}};
  const bool has_views =
      is_middlebury() || file_per_camera_ ||
      (find(projection_field(0)) != nullptr && find(projection_field(1)) != nullptr);
  const bool has_lenses = find(camera_field(0)) != nullptr || has_lone_camera();
  if (find(q) != nullptr || !(has_views || has_lenses)) {
    const Matrix4 matrix = Matrix4::from(numbers(q, {16}).data());
    if (!inverse(matrix)) fail(files_, ": ", q.label, " is singular");
    if (alpha_) refuse("--alpha cannot change the Q that ", files_, " already fixes");
    return matrix;
  }
  if (has_views && (is_middlebury() || find(translation_field()) == nullptr || !has_lenses)) {
    const auto [left, right] = stored_projections();
    require_level(left, right);
    return reprojection_of(left, right);
  }
  const Rig views = level_rig();
  return reprojection_of(views[0].projection, views[1].projection);
}

}  // namespace plenor::stereo
