// From a patch's values to colours.
#pragma once

#include <QImage>

#include "patch.hpp"

namespace plenor::viewer {

struct Contrast {
  double black = 0;
  double white = 1;
};

/// The finite values of one channel or, for -1, of all but alpha.
std::vector<double> finite_values(const Patch& patch, int channel);
/// The range of `finite`, less a thousandth at each end.
Contrast automatic_contrast(std::vector<double> finite);

QStringList colour_map_names();

/// A patch of one channel goes through the colour map, and others are RGB or RGBA. NaN is
/// transparent.
QImage paint(const Patch& patch, Contrast contrast, const QString& colour_map);

/// One channel of a composite.
struct Channel {
  QString name;
  QColor colour;
  Contrast contrast{};
  bool is_shown = true;
  bool is_automatic = true;
};
/// A name that is a colour or a common dye gets that colour. The others get what is left.
std::vector<Channel> channels_of(const Spec& spec);
/// The channels' light adds up.
QImage paint_composite(const Patch& patch, const std::vector<Channel>& channels);

/// Consecutive labels, which are often neighbours, are far apart in hue.
QColor label_colour(double label);
/// Over a picture, the background is clear, and an object is a tint inside a solid outline.
QImage paint_labels(const Patch& patch, bool is_over_picture);

}  // namespace plenor::viewer
