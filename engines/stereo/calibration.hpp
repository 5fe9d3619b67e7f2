// What a job's calibration files say about its rig.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "fields.hpp"
#include "rig.hpp"
#include "views.hpp"

namespace plenor::stereo {

/// Every call fails, naming the files and the field, if one that it needs is missing or unusable.
class Calibration {
 public:
  /// --calib and its companions, all optional.
  static std::vector<Parameter> parameters();
  /// Nothing without --calib. Fails if the files were made for another size than that of `subject`,
  /// which is the left pictures or a disparity map. Choices that it records need not be repeated.
  static std::optional<Calibration> read(const Job& job, const Value& subject, bool is_map);

  /// Whether it describes pictures that are rectified already, as Middlebury's and KITTI's are.
  bool is_rectified() const { return is_rectified_; }
  /// The number of disparities that it recommends, or 0.
  Index disparities() const;

  Rig rig() const;
  /// Fails if the cameras stand one above the other, since matching runs along rows.
  Rig level_rig() const;
  /// The views that `rig` gives. For a map that another program matched, a stored Q comes first.
  Views views(bool prefers_q) const;
  /// Whether `views` had to assume that no --alpha was given for the matching, where that matters.
  bool assumes_zoom() const;

 private:
  /// A field goes by many names. The first is the one for messages.
  struct Field {
    std::string label;
    std::vector<std::string> names;
  };

  static std::string without_underscores(std::string name);
  Field of_camera(int side, const std::string& opencv, const std::string& ros,
                  std::vector<std::string> others) const;
  Field camera_field(int side) const { return of_camera(side, "M", "camera_matrix", {"K", "mtx"}); }
  Field rotation_field(int side) const { return of_camera(side, "R", "rectification_matrix", {}); }
  Field projection_field(int side) const { return of_camera(side, "P", "projection_matrix", {}); }
  static Field translation_field() {
    return {"T (the translation between the cameras)", {"t", "translation", "trans"}};
  }
  bool has_lone_camera() const { return find({"", {"cameramatrix", "k"}}) != nullptr; }

  bool is_middlebury() const { return has("cam0") || has("cam1"); }
  bool has_lenses() const { return find(camera_field(0)) != nullptr || has_lone_camera(); }
  bool has_stored_views() const;
  static Field q_field() {
    return {"Q (the reprojection matrix)", {"q", "disparitytodepth", "disparitytodepthmap"}};
  }

  // Other programs' fields are restated as OpenCV's: see calibration_kinds.cpp.
  void recognise(const Value& subject, bool is_map);
  void adopt_kitti(const Value& subject, bool is_map);
  void choose_kitti_cameras(const std::string& stem, const Value& subject, bool is_map);
  void adopt_kalibr();
  Matrix4 kalibr_pose(std::int64_t camera) const;
  void adopt_euroc();
  void adopt_camera(int side, const std::string& prefix, const std::string& coefficients);
  void adopt_pose(const Matrix4& left_to_right);
  Matrix4 pose(const Field& field) const;
  void set(const std::string& name, const std::vector<double>& values);

  bool has(const std::string& name) const { return fields_.count(name) > 0; }
  /// In lower case; empty if the field is missing.
  std::string text_of(const Field& field) const;
  const std::vector<std::string>* find(const Field& field) const;
  /// `counts` are the numbers of entries that it may have.
  std::vector<double> numbers(const Field& field, const std::vector<std::size_t>& counts) const;
  /// A 3x3 camera matrix, or with 4 columns a projection.
  std::vector<double> camera_matrix(const Field& field, std::size_t columns) const;
  Matrix3 rotation(const Field& field) const;
  bool is_fisheye(int side, std::size_t coefficients) const;
  Lens lens(int side) const;
  Matrix4 reprojection(bool prefers_q) const;
  std::array<Projection, 2> stored_projections() const;
  void require_size(const std::vector<double>& stated) const;
  void require_sizes() const;
  void require_level(const Projection& left, const Projection& right) const;

  std::string files_;
  Fields fields_;
  bool file_per_camera_ = false;
  Vector2 size_{};
  std::optional<Vector2> view_size_;  ///< where it is not the pictures'
  bool is_rectified_ = false;
  std::string unit_;
  Attributes choices_;  ///< alpha, lens and cameras: as given, or else as the subject records them
  bool alpha_is_given_ = false;
};

}  // namespace plenor::stereo
