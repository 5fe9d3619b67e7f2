// What the operations share: their inputs, and the axes and types of images.
#pragma once

#include <cmath>
#include <string>
#include <utility>
#include <vector>

#include "plenor/plugin/reduction.hpp"

namespace plenor::improc {

/// `array` with packed bits turned into uint8. Throws Error if it has no pixels.
plugin::Value as_image(plugin::Job& job, const plugin::Value& array);

inline plugin::Value image_input(plugin::Job& job, const char* name = "image") {
  return as_image(job, job.input(name));
}

/// The same, for work whose results are no longer labels.
plugin::Value intensity_input(plugin::Job& job, const char* name = "image");

/// `array` with an attribute set, or without it if `value` is none.
plugin::Value with_attribute(plugin::Job& job, const plugin::Value& array, const char* name,
                             const Attributes& value);

/// Whether its integers name objects, so that they must not be mixed.
inline bool holds_labels(const Spec& image) {
  return image.attributes.has("labels") && !traits(image.dtype).is_float;
}

/// `image` in another type, rounded and clamped.
plugin::Value converted(plugin::Job& job, const plugin::Value& image, DType dtype);

/// The number of the Y axis. Throws Error unless X follows it.
inline int row_axis(const plugin::Value& image) {
  const std::size_t found = image.spec().axes.find("YX");
  if (found == std::string::npos) {
    fail(image.origin(), " has the axes ", image.spec().axes,
         ", with no rows and columns (YX); name them with --axes");
  }
  return static_cast<int>(found);
}

/// As in the attributes and in tables: its letter in lower case.
inline std::string axis_name(const Spec& image, int axis) {
  return lower_case(image.axes.substr(static_cast<std::size_t>(axis), 1));
}

/// A count that an earlier pass gave may have come from a checkpoint. Returns it if it is possible.
inline Index require_count(Index count, Index most) {
  if (count < 0 || count > most) fail("a saved count of ", count, " is impossible");
  return count;
}

/// A dense block as (count, height, width, channels), given the number of its Y axis.
struct Planes {
  Planes(const Shape& shape, int y)
      : count(plugin::Runs::along(shape, y, y + 2).outer),
        height(shape[y]),
        width(shape[y + 1]),
        channels(plugin::Runs::along(shape, y, y + 2).inner) {}

  Index count, height, width, channels;
};

inline Parameter volume_flag(std::string summary) {
  return Parameter::flag("3d", std::move(summary));
}

/// The number of the Z axis if --3d is given or the image holds labels of a volume, or else -1.
inline int depth_axis(const plugin::Job& job, const plugin::Value& image) {
  const int z = image.spec().axis('Z');
  const bool of_volume = z >= 0 && image.spec().attributes["labels"] == "volume";
  if (!job.parameter("3d").boolean() && !of_volume) return -1;
  if (z < 0 || z > row_axis(image)) {
    refuse("--3d needs a Z axis before Y and X, but ", image.origin(), " has the axes ",
           image.spec().axes, "; name them with --axes");
  }
  return z;
}

/// The letters of the axes that tell one plane, or with --3d one volume, from another.
inline std::string axes_between_planes(const plugin::Job& job, const plugin::Value& image) {
  const bool volumes = depth_axis(job, image) >= 0;
  std::string letters;
  for (const char letter : image.spec().axes) {
    if (letter != 'Y' && letter != 'X' && !(volumes && letter == 'Z')) letters += letter;
  }
  return letters;
}

/// The first columns of a table: where the group of each row lies along the axes that `groups`
/// keeps.
inline Attributes position_columns(const Spec& image, const plugin::Groups& groups,
                                   const std::vector<Index>& group_of_row) {
  Attributes table = Attributes::group();
  const Shape strides = groups.shape().strides();
  for (int axis = 0; axis < strides.rank(); ++axis) {
    if (groups.shape()[axis] == 1) continue;
    std::vector<Index> positions = group_of_row;
    for (Index& position : positions) position = position / strides[axis] % groups.shape()[axis];
    const std::string name = axis_name(image, axis);
    table.set(table.has(name) ? concat(name, axis) : name, std::move(positions));
  }
  return table;
}

inline Shape without_axis(const Shape& shape, int dropped) {
  Shape rest;
  for (int axis = 0; axis < shape.rank(); ++axis) {
    if (axis != dropped) rest.push_back(shape[axis]);
  }
  return rest;
}

inline Region without_axis(const Region& region, int dropped) {
  return {without_axis(region.start, dropped), without_axis(region.size, dropped)};
}

/// `image` with a new extent along an axis, whose coordinates then no longer hold.
inline Spec with_extent(Spec image, int axis, Index extent) {
  Attributes coordinates = image.attributes["coordinates"];
  coordinates.erase(axis_name(image, axis));
  if (coordinates.size() > 0) {
    image.attributes.set("coordinates", coordinates);
  } else {
    image.attributes.erase("coordinates");
  }
  if (image.axes[static_cast<std::size_t>(axis)] == 'C') {
    image.attributes.erase("alpha");
    image.attributes.erase("channel_names");
  }
  image.shape[axis] = extent;
  return image;
}

/// Makes the pixel size `name` (x, y or z) that many times as large, if it is known.
inline void scale_pixel_size(Spec& image, const std::string& name, double factor) {
  Attributes size = image.attributes["pixel_size"];
  if (size[name].is_number()) {
    image.attributes.set("pixel_size", size.set(name, size[name].real() * factor));
  }
}

inline Spec without_axis(const Spec& image, int dropped) {
  Spec rest = with_extent(image, dropped, 1);
  rest.shape = without_axis(image.shape, dropped);
  rest.axes.erase(static_cast<std::size_t>(dropped), 1);
  return rest;
}

inline Parameter dtype_parameter(std::string summary) {
  std::vector<std::string> names;
  for (std::size_t i = 1; i < dtype_traits.size(); ++i) names.emplace_back(dtype_traits[i].name);
  return Parameter::choice("dtype", std::move(summary), names).optional();
}

inline DType chosen_dtype(const plugin::Job& job, DType otherwise) {
  const Attributes& name = job.parameter("dtype");
  return name.is_none() ? otherwise : parse_dtype(name.text()).value_or(otherwise);
}

/// The values from `low` to `high`.
struct Range {
  double low = 0;
  double high = 0;
};

/// Of an integer type.
inline Range range_of(DType dtype) {
  const double values = std::ldexp(1, 8 * traits(dtype).bytes);
  return traits(dtype).is_signed ? Range{-values / 2, values / 2 - 1} : Range{0, values - 1};
}

/// A parameter of two different numbers.
inline Range range_parameter(const plugin::Job& job, const char* name) {
  const std::vector<double> ends = job.parameter(name).numbers();
  if (ends.size() != 2 || ends[0] == ends[1] || !std::isfinite(ends[1] - ends[0])) {
    refuse("--", name, " takes two different numbers, as in 0,255, not ", job.parameter(name));
  }
  return {ends[0], ends[1]};
}

/// 8- and 16-bit integers: few enough values to list, and small enough to sum exactly.
constexpr bool is_narrow(DType dtype) { return traits(dtype).bytes <= 2; }

/// The narrowest float type that holds every value of `dtype`, or else float64.
constexpr DType float_for(DType dtype) {
  return is_narrow(dtype) || dtype == DType::float32 ? DType::float32 : DType::float64;
}

}  // namespace plenor::improc
