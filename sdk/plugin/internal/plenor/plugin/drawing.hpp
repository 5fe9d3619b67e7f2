// A drawing: translucent triangles on a plain background, and its form as a tree.
// Engines make it, and vector formats write it.
#pragma once

#include <array>
#include <cmath>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "plenor/abi/attributes.hpp"
#include "plenor/math/region.hpp"

namespace plenor {

using Rgb = std::array<std::uint8_t, 3>;

/// "#rrggbb"
inline std::string hex_text(Rgb colour) {
  constexpr std::string_view digits = "0123456789abcdef";
  std::string text = "#";
  for (const std::uint8_t level : colour) text += concat(digits[level / 16], digits[level % 16]);
  return text;
}

/// Reads "#rrggbb" or "#rgb". The "#" may be left out, since a shell takes it for a comment.
inline std::optional<Rgb> parse_hex_colour(std::string_view text) {
  if (text.substr(0, 1) == "#") text.remove_prefix(1);
  if (text.size() != 3 && text.size() != 6) return std::nullopt;
  const std::size_t digits = text.size() / 3;
  Rgb colour{};
  for (std::size_t c = 0; c < 3; ++c) {
    const char* first = text.data() + c * digits;
    if (std::from_chars(first, first + digits, colour[c], 16).ptr != first + digits) return {};
    if (digits == 1) colour[c] *= 17;
  }
  return colour;
}

struct Triangle {
  /// x, y, x, y, x, y in pixels. The top left pixel is the square from (0, 0) to (1, 1).
  std::array<double, 6> points{};
  Rgb colour{};
  std::uint8_t alpha = 255;

  /// From 0 to 1, with just enough decimals to give `alpha` back in any renderer.
  double opacity() const { return std::round(alpha / 255.0 * 1e4) / 1e4; }
};

struct Drawing {
  static constexpr const char* format = "plenor.drawing";
  static constexpr int version = 1;
  /// Of a side, and of any coordinate.
  static constexpr Index largest_extent = Index{1} << 24;

  Index width = 0;
  Index height = 0;
  Rgb background{};
  std::vector<Triangle> triangles;  ///< from the bottom up
};

/// The members of the group `notes` go in before the triangles.
inline Attributes to_tree(const Drawing& drawing, const Attributes& notes = {}) {
  Attributes tree = Attributes::group({{"format", Drawing::format},
                                       {"version", Drawing::version},
                                       {"width", drawing.width},
                                       {"height", drawing.height},
                                       {"background", hex_text(drawing.background)}});
  for (const auto& [name, note] : notes.members()) tree.set(name, note);
  Attributes triangles = Attributes::list();
  for (const Triangle& triangle : drawing.triangles) {
    triangles.push_back(Attributes::group(
        {{"points", std::vector<double>(triangle.points.begin(), triangle.points.end())},
         {"color", hex_text(triangle.colour)},
         {"opacity", triangle.opacity()}}));
  }
  return std::move(tree.set("triangles", std::move(triangles)));
}

namespace detail {

inline Rgb colour_member(const Attributes& group, const char* name) {
  const auto colour = group[name].is_text() ? parse_hex_colour(group[name].text()) : std::nullopt;
  if (!colour) fail("'", name, "' must be a colour such as \"#ff8000\", not '", group[name], "'");
  return *colour;
}

inline Index side_member(const Attributes& group, const char* name) {
  const double side = group[name].is_number() ? group[name].real() : 0;
  if (!(side >= 1 && side <= Drawing::largest_extent) || side != std::floor(side)) {
    fail("'", name, "' must be a whole number from 1 to ", Drawing::largest_extent);
  }
  return static_cast<Index>(side);
}

inline Triangle read_triangle(const Attributes& item) {
  const Attributes::Type type = item["points"].type();
  const bool numeric = type == Attributes::Type::reals || type == Attributes::Type::integers;
  const std::vector<double> points = numeric ? item["points"].numbers() : std::vector<double>();
  const auto usable = [](double point) { return std::abs(point) <= Drawing::largest_extent; };
  if (points.size() != 6 || !std::all_of(points.begin(), points.end(), usable)) {
    fail("'points' must be six numbers, none beyond ", Drawing::largest_extent);
  }
  const double opacity = item["opacity"].is_number() ? item["opacity"].real() : -1;
  if (!(opacity >= 0 && opacity <= 1)) fail("'opacity' must be a number from 0 to 1");
  Triangle triangle;
  std::copy(points.begin(), points.end(), triangle.points.begin());
  triangle.colour = colour_member(item, "color");
  triangle.alpha = static_cast<std::uint8_t>(std::lround(opacity * 255));
  return triangle;
}

}  // namespace detail

/// Throws Error, naming the member at fault, unless `tree` is a drawing.
inline Drawing read_drawing(const Attributes& tree) {
  if (tree["format"] != Drawing::format) {
    fail("it is not a drawing: its 'format' should be \"", Drawing::format, "\"");
  }
  if (!tree["version"].is_number()) fail("'version' must be a number");
  if (tree["version"].real() != Drawing::version) {
    fail("the drawing is of version '", tree["version"], "', and this plenor reads version ",
         Drawing::version);
  }
  if (tree["triangles"].type() != Attributes::Type::list) fail("'triangles' must be a list");
  Drawing drawing;
  drawing.width = detail::side_member(tree, "width");
  drawing.height = detail::side_member(tree, "height");
  drawing.background = detail::colour_member(tree, "background");
  for (const Attributes::Member& item : tree["triangles"].members()) {
    drawing.triangles.push_back(about(concat("triangle ", drawing.triangles.size() + 1),
                                      [&] { return detail::read_triangle(item.value); }));
  }
  return drawing;
}

}  // namespace plenor
