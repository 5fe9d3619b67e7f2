// The picture to approximate: any input as opaque 8-bit RGB, and a reduced copy to search on.
#pragma once

#include <array>
#include <optional>

#include "plenor/plugin/drawing.hpp"
#include "plenor/plugin/job.hpp"

namespace plenor::triangles {

/// Where the axes of a picture are in an array.
struct PictureAxes {
  int y, x;
  int channel;  ///< or -1
  Index height, width, channels;

  /// Throws Error unless `image` is one picture with one to four channels.
  static PictureAxes of(const plugin::Value& image);
};

struct Target {
  plugin::Value picture;  ///< uint8 (Y, X, 3)
  Rgb ground;  ///< the colour to start from: one that fills much of the picture, or else the mean
  bool had_transparency;
};

/// `levels` are the values of black and white: by default 0, and 1 for floats and bits or the top
/// of an integer type. Transparent pixels, and those that are NaN, take `background`.
Target flatten(plugin::Job& job, const plugin::Value& image,
               std::optional<std::array<double, 2>> levels, Rgb background);

/// Each pixel is the mean of the area of `picture` that it covers.
plugin::Value reduce(plugin::Job& job, const plugin::Value& picture, Index width, Index height);

}  // namespace plenor::triangles
