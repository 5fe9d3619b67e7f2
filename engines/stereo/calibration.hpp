// What a job's calibration files say about its rig.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "fields.hpp"
#include "rig.hpp"

namespace plenor::stereo {

/// Every call fails, naming the files and the field, if one that it needs is missing or unusable.
class Calibration {
 public:
  /// --calib and its companions, all optional.
  static std::vector<Parameter> parameters();
  /// Nothing without --calib. Fails if the files were made for another size than `pictures`'s.
  static std::optional<Calibration> read(const Job& job, const Spec& pictures);

  /// Middlebury's pairs come rectified, and their baseline is in millimetres.
  bool is_middlebury() const { return fields_.count("cam0") + fields_.count("cam1") > 0; }
  /// The number of disparities that it recommends, if any.
  std::optional<Index> disparities() const;

  Rig rig() const;
  /// Fails if the cameras stand one above the other, since matching runs along rows.
  Rig level_rig() const;
  Matrix4 reprojection() const;

 private:
  /// A field goes by many names. The first is the one for messages.
  struct Field {
    std::string label;
    std::vector<std::string> names;
  };

  Field of_camera(int side, const std::string& opencv, const std::string& ros,
                  std::vector<std::string> others) const;
  Field camera_field(int side) const { return of_camera(side, "M", "camera_matrix", {"K", "mtx"}); }
  Field rotation_field(int side) const { return of_camera(side, "R", "rectification_matrix", {}); }
  Field projection_field(int side) const { return of_camera(side, "P", "projection_matrix", {}); }
  static Field translation_field() {
    return {"T (the translation between the cameras)", {"t", "translation", "trans"}};
  }
  bool has_lone_camera() const { return find({"", {"cameramatrix", "k"}}) != nullptr; }

  const std::vector<std::string>* find(const Field& field) const;
  /// `counts` are the numbers of entries that it may have.
  std::vector<double> numbers(const Field& field, const std::vector<std::size_t>& counts) const;
  /// A 3x3 camera matrix, or with 4 columns a projection.
  std::vector<double> camera_matrix(const Field& field, std::size_t columns) const;
  Matrix3 rotation(const Field& field) const;
  Lens lens(int side) const;
  std::array<Projection, 2> stored_projections() const;
  void require_size(const Spec& pictures) const;
  void require_level(const Projection& left, const Projection& right) const;

  std::string files_;
  Fields fields_;
  bool file_per_camera_ = false;
  Vector2 size_{};
  std::optional<double> alpha_;
};

}  // namespace plenor::stereo
