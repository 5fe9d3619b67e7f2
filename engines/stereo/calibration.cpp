#include "calibration.hpp"

#include <cmath>

namespace plenor::stereo {
namespace {

Parameter file_parameter(const char* name, const char* summary) {
  return Parameter::of(Parameter::Type::path, name, summary).optional();
}

}  // namespace

std::string Calibration::without_underscores(std::string name) {
  name.erase(std::remove(name.begin(), name.end(), '_'), name.end());
  return lower_case(name);
}

std::vector<Parameter> Calibration::parameters() {
  return {
      file_parameter("calib",
                     "The rig, as OpenCV, Kalibr, KITTI or Middlebury describes it, or the "
                     "left camera as ROS or EuRoC does"),
      file_parameter("calib_right", "The right camera's ROS camera_info or EuRoC sensor.yaml"),
      file_parameter("extrinsics", "OpenCV's second file, if R and T are not in --calib"),
      Parameter::real("alpha",
                      "Zooms views that are made from R and T: 0 shows only valid pixels, 1 all")
          .between(0, 1)
          .or_words({"none"})
          .optional(),
      Parameter::choice("lens", "The model of four distortion coefficients, if --calib names none",
                        {"pinhole", "fisheye"})
          .optional(),
      Parameter::of(Parameter::Type::integers, "cameras",
                    "The left and the right camera's numbers in a KITTI or Kalibr file, as 2,3")
          .between(0, 99)
          .optional()};
}

std::optional<Calibration> Calibration::read(const Job& job, const Value& subject, bool is_map) {
  const Attributes& given = job.parameters();
  if (!given.has("calib")) {
    for (const char* name : {"calib_right", "extrinsics", "alpha", "lens", "cameras"}) {
      if (given.has(name))
        refuse("--calib-right, --extrinsics, --alpha, --lens and --cameras need --calib");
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
  const Window window(subject.spec());
  calibration.size_ = {{static_cast<double>(window.columns), static_cast<double>(window.rows)}};
  calibration.alpha_is_given_ = given["alpha"].is_number();
  const Attributes recorded = recorded_choices(subject.spec());
  for (const char* name : {"alpha", "lens", "cameras"}) {
    const Attributes& choice = given.has(name) ? given[name] : recorded[name];
    if (!choice.is_none()) calibration.choices_.set(name, choice);
  }
  calibration.recognise(subject, is_map);
  calibration.require_sizes();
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

std::string Calibration::text_of(const Field& field) const {
  return find(field) != nullptr ? lower_case(join(*find(field), " ")).substr(0, 100) : "";
}

std::vector<double> Calibration::numbers(const Field& field,
                                         const std::vector<std::size_t>& counts) const {
  const std::vector<std::string>* words = find(field);
  if (words == nullptr) fail(files_, ": the field ", field.label, " is missing");
  std::vector<double> values;
  for (const std::string& word : *words) {
    const double value = parse_number<double>(word).value_or(std::nan(""));
    if (!std::isfinite(value))
      fail(files_, ": '", word.substr(0, 100), "' in ", field.label, " is not a number");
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

bool Calibration::is_fisheye(int side, std::size_t coefficients) const {
  Field model = of_camera(side, "distortion_model", "distortion_model", {});
  model.names.emplace_back("distortionmodel");
  std::string name = text_of(model);
  // OpenCV's own samples, and programs that follow them.
  const std::string flag = text_of({"", {"fisheyemodel", "fisheye", "usefisheye", "isfisheye"}});
  if (name.empty() && !flag.empty()) name = flag == "0" || flag == "false" ? "radtan" : "fisheye";
  if (name.empty() && text_of({"", {"model", "cameramodel", "lensmodel"}}) == "fisheye")
    name = "fisheye";

  const auto is_among = [&](std::initializer_list<const char*> names) {
    return std::count(names.begin(), names.end(), name) > 0;
  };
  const bool fisheye = is_among({"equidistant", "equi", "fisheye", "kannala_brandt"});
  if (!fisheye &&
      !is_among({"", "plumb_bob", "rational_polynomial", "radtan", "radial-tangential", "none"})) {
    fail(files_, ": the distortion_model '", name,
         "' is not plumb_bob, radtan, rational_polynomial or equidistant");
  }
  if (!choices_.has("lens")) {
    if (!name.empty() || coefficients != 4) return fisheye;
    refuse(
        files_,
        " has four distortion coefficients and names no model. Give --lens fisheye if it is from "
        "cv::fisheye (k1 to k4), or --lens pinhole (k1, k2, p1, p2)");
  }
  const bool wanted = choices_["lens"].text() == "fisheye";
  if (!name.empty() && wanted != fisheye) {
    refuse("--lens ", choices_["lens"], " contradicts ", files_, ", whose model is ", name);
  }
  return wanted;
}

Lens Calibration::lens(int side) const {
  const Field camera = camera_field(side);
  if (find(camera) == nullptr && has_lone_camera()) {
    fail(files_,
         " describes one camera: give the left one as --calib, and the right as --calib-right");
  }
  Lens lens;
  lens.camera = Matrix3::from(camera_matrix(camera, 3).data());
  const Field field =
      of_camera(side, "D", "distortion_coefficients", {"dist", "distCoeffs", "distortion"});
  lens.fisheye = is_fisheye(side, find(field) != nullptr ? find(field)->size() : 0);
  std::vector<double> coefficients =
      lens.fisheye ? numbers(field, {4}) : numbers(field, {4, 5, 8, 12, 14});
  coefficients.resize(14);
  std::copy_n(coefficients.begin(), lens.distortion.size(), lens.distortion.begin());
  lens.tilt = sensor_tilt(coefficients[12], coefficients[13]);
  return lens;
}

std::array<Projection, 2> Calibration::stored_projections() const {
  if (alpha_is_given_) refuse("--alpha cannot change the views that ", files_, " already fixes");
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

void Calibration::require_size(const std::vector<double>& stated) const {
  if (stated[0] != size_[0] || stated[1] != size_[1]) {
    fail(files_, " was made for pictures of ", stated[0], 'x', stated[1], ", but these are ",
         size_[0], 'x', size_[1]);
  }
}

void Calibration::require_sizes() const {
  for (const std::string prefix : {"", "left", "right"}) {
    const Field both{"imageSize", {prefix + "imagesize", prefix + "size"}};
    const Field width{"image_width", {prefix + "imagewidth", prefix + "width"}};
    const Field height{"image_height", {prefix + "imageheight", prefix + "height"}};
    std::vector<double> stated{size_[0], size_[1]};
    if (find(width) != nullptr) stated[0] = numbers(width, {1})[0];
    if (find(height) != nullptr) stated[1] = numbers(height, {1})[0];
    if (find(both) != nullptr && find(both)->size() == 2) stated = numbers(both, {2});
    require_size(stated);
  }
}

void Calibration::require_level(const Projection& left, const Projection& right) const {
  const double sideways = std::abs(left[0][3] - right[0][3]);
  if (std::abs(left[1][3] - right[1][3]) > sideways) {
    fail(files_, ": the cameras stand one above the other, but matching needs them side by side");
  }
  if (sideways == 0) fail(files_, ": ", projection_field(1).label, " gives a baseline of 0");
}

Index Calibration::disparities() const {
  const Field field{"ndisp", {"ndisp"}};
  if (find(field) == nullptr) return 0;
  const double count = numbers(field, {1})[0];
  if (count < 1) fail(files_, ": ndisp is ", count, ", but must be at least 1");
  return static_cast<Index>(std::min(count, size_[0]));
}

bool Calibration::has_stored_views() const {
  const bool has_projections = is_rectified_ || file_per_camera_ ||
                               find(projection_field(0)) != nullptr ||
                               find(projection_field(1)) != nullptr;
  return has_projections && (find(translation_field()) == nullptr ||
                             find(rotation_field(0)) != nullptr || !has_lenses());
}

Rig Calibration::rig() const {
  if (is_rectified_) fail(files_, " describes a pair that is rectified already");
  const std::array lenses{lens(0), lens(1)};
  if (has_stored_views()) {
    const std::array<Projection, 2> projections = stored_projections();
    return {View{lenses[0], rotation(rotation_field(0)), projections[0], view_size_},
            View{lenses[1], rotation(rotation_field(1)), projections[1], view_size_}};
  }
  const Matrix3 between =
      rotation({"R (the rotation between the cameras)", {"r", "rotation", "rot"}});
  const std::vector<double> t = numbers(translation_field(), {3});
  const auto alpha =
      choices_["alpha"].is_number() ? std::optional(choices_["alpha"].real()) : std::nullopt;
  return about(files_, [&] {
    return rectified_rig(lenses, between, {{t[0], t[1], t[2]}}, size_, alpha);
  });
}

Rig Calibration::level_rig() const {
  const Rig views = rig();
  require_level(views[0].projection, views[1].projection);
  return views;
}

Matrix4 Calibration::reprojection(bool prefers_q) const {
  const Field q = q_field();
  const bool has_others = has_lenses() || has_stored_views();
  if (!has_others || (find(q) != nullptr && (prefers_q || !has_lenses()))) {
    const Matrix4 matrix = Matrix4::from(numbers(q, {16}).data());
    if (!inverse(matrix)) fail(files_, ": ", q.label, " is singular");
    if (alpha_is_given_) refuse("--alpha cannot change the Q that ", files_, " already fixes");
    return matrix;
  }
  if (has_stored_views() && !has_lone_camera()) {
    const auto [left, right] = stored_projections();
    require_level(left, right);
    return reprojection_of(left, right);
  }
  const Rig level = level_rig();
  return reprojection_of(level[0].projection, level[1].projection);
}

Views Calibration::views(bool prefers_q) const {
  return {reprojection(prefers_q), view_size_.value_or(size_), unit_, choices_};
}

bool Calibration::assumes_zoom() const {
  if (choices_.has("alpha") || find(q_field()) != nullptr || has_stored_views()) return false;
  Calibration zoomed = *this;
  const Views plain = views(false);
  const std::array ends{0.0, 1.0};
  return std::any_of(ends.begin(), ends.end(), [&](double alpha) {
    zoomed.choices_.set("alpha", alpha);
    return !zoomed.views(false).match(plain);
  });
}

}  // namespace plenor::stereo
