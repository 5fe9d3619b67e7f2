// The pixels that are on show: part of one plane of an array.
#pragma once

#include <QRect>
#include <QString>
#include <optional>
#include <vector>

#include "plenor/acc/analyser.hpp"
#include "plenor/acc/image.hpp"

namespace plenor::viewer {

/// The lengths of a pixel's sides.
struct Spacing {
  double across = 1, down = 1;
  QString unit = "px";
};

/// Whether its last axis is red, green, blue and perhaps alpha.
bool is_colour_picture(const Spec& spec);
/// Whether it has other channels, few enough to mix.
bool may_be_composite(const Spec& spec);

/// Which axes of an array make the picture. An axis that it lacks is -1.
struct PlaneAxes {
  /// `plane` is the letters of the columns and the rows: "XY", "XZ" or "YZ".
  explicit PlaneAxes(const Spec& spec, std::string_view plane = "XY", bool mixes_channels = false);

  bool has_slider(int axis) const { return axis != rows && axis != columns && axis != channels; }

  int rows = -1;
  int columns = -1;
  int channels = -1;  ///< shown as colour
  bool is_composite = false;
  QSize size{1, 1};
  Spacing spacing;
};

/// Every `step`-th pixel of an area of a plane.
struct Patch {
  QRect area;
  int step = 1;
  /// Of doubles. It has no rows while there is nothing to show.
  Image2D pixels{DType::float64, 0, 0};

  /// The channels of the plane's pixel `at`, if the patch holds that very pixel.
  std::optional<std::vector<double>> pixel(QPoint at) const;
  /// Those of the nearest one that it holds. `at` lies in its area.
  std::vector<double> near(QPoint at) const;
  bool empty() const { return pixels.height() == 0; }
  int channels() const { return static_cast<int>(pixels.channels()); }
};

/// Reads in bands, and thins out a large area, so that a plane of any size can be shown.
/// `position` gives the index along each axis that has a slider.
Patch read_patch(const Analyser& analyser, const Value& array, const PlaneAxes& axes,
                 const Shape& position, QRect area, Observer& observer);

}  // namespace plenor::viewer
