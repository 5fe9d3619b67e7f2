// The pixels that are on show: part of one plane of an array, and its colours.
#pragma once

#include <QImage>
#include <QRect>
#include <optional>
#include <vector>

#include "plenor/acc/analyser.hpp"
#include "plenor/acc/image.hpp"

namespace plenor::viewer {

/// Which axes of an array make the picture. An axis that it lacks is -1.
struct PlaneAxes {
  explicit PlaneAxes(const Spec& spec);

  bool has_slider(int axis) const { return axis != rows && axis != columns && axis != channels; }

  int rows = -1;
  int columns = -1;
  int channels = -1;  ///< shown as colour
  QSize size{1, 1};
};

/// Every `step`-th pixel of an area of a plane.
struct Patch {
  QRect area;
  int step = 1;
  /// Of doubles. It has no rows while there is nothing to show.
  Image2D pixels{DType::float64, 0, 0};

  /// The channels of the plane's pixel `at`, if the patch holds that very pixel.
  std::optional<std::vector<double>> pixel(QPoint at) const;
};

/// Reads in bands, and thins out a large area, so that a plane of any size can be shown.
/// `position` gives the index along each axis that has a slider.
Patch read_patch(const Analyser& analyser, const Value& array, const Shape& position, QRect area,
                 Observer& observer);

struct Contrast {
  double black = 0;
  double white = 1;
};

/// The range of the finite values, less a thousandth at each end.
Contrast automatic_contrast(const Patch& patch);

QStringList colour_map_names();

/// A patch of one channel goes through the colour map. NaN is transparent.
QImage paint(const Patch& patch, Contrast contrast, const QString& colour_map);

}  // namespace plenor::viewer
