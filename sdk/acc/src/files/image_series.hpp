// Many image files as one array.
#pragma once

#include "plenor/abi/file_series.hpp"
#include "plenor/acc/registry.hpp"
#include "plenor/acc/value.hpp"
#include "plenor/core/monitor.hpp"

namespace plenor {

/// The images in a folder, or those that a wildcard in a file's name matches.
class ImageFolder {
 public:
  ImageFolder(const Registry& registry, std::string path);

  const std::vector<std::string>& names() const { return names_; }
  std::string path_of(const std::string& name) const;

  /// Throws Error, listing the choices, if a folder holds several series.
  FileSeries choose_series(Monitor& monitor) const;
  /// For a folder that a format reads whole: throws Error if its images are more than previews.
  void require_no_rival() const;

 private:
  std::string path_;
  bool is_folder_;
  std::string folder_;
  std::vector<std::string> names_;
};

/// The files of a series as one array. Arrays of one size get further axes in front, and runs of
/// frames of different lengths follow each other. `gaps` is the option of that name.
Value join_series(const std::string& path, FileSeries series, std::vector<Value> layers,
                  const Attributes& gaps, Monitor& monitor);

/// A series of equally long stacks as one run of frames. Any other value comes back as it is.
Value as_one_run(const Value& value);

/// Throws Error if the array comes from a series that lacks planes, unless the user allowed that.
void require_all_planes(const Spec& spec);

}  // namespace plenor
