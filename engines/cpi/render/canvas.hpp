// A small colour picture in memory, with text, lines and images.
#pragma once

#include <string_view>
#include <vector>

#include "plenor/plugin/drawing.hpp"
#include "plenor/plugin/job.hpp"

namespace plenor::cpi {

struct Point {
  double x = 0;
  double y = 0;
};

struct Rectangle {
  Index left = 0;
  Index top = 0;
  Index width = 0;
  Index height = 0;

  /// At these shares of its width and height.
  Point at(double across, double down) const {
    return {static_cast<double>(left) + across * static_cast<double>(width),
            static_cast<double>(top) + down * static_cast<double>(height)};
  }
};

/// Whatever falls outside is clipped.
class Canvas {
 public:
  static constexpr Index letter_width = 12;
  static constexpr Index line_height = 20;
  static constexpr Rgb paper{32, 32, 36};
  static constexpr Rgb ink{235, 235, 235};
  static constexpr Rgb faint{150, 150, 158};

  Canvas(Index width, Index height);

  void fill(const Rectangle& area, Rgb colour);
  /// Returns the column after it.
  Index write(Index left, Index top, std::string_view text, Rgb colour = ink);
  /// Draws only inside `clip`, and with `dash` only every other stretch of that many pixels.
  void line(Point from, Point to, Rgb colour, const Rectangle& clip, Index dash = 0);
  void ring(Point centre, double radius, Rgb colour);
  /// Stretches (rows, columns) of colours over the area.
  void image(const Rectangle& area, const std::vector<Rgb>& colours, Index columns);

  plugin::Value as_picture(plugin::Job& job) const;

 private:
  Index width_;
  Index height_;
  std::vector<Rgb> pixels_;
};

/// The largest part of `room`, at its top left, with the proportions of an image.
Rectangle fitted(const Rectangle& room, Index rows, Index columns);

/// From dark blue over green to yellow, with rising lightness, for a share from 0 to 1.
Rgb ramp(double share);
Rgb grey(double share);

}  // namespace plenor::cpi
