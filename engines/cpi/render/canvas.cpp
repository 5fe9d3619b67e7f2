#include "render/canvas.hpp"

#include "plenor/math/interpolation.hpp"
#include "render/font.hpp"

namespace plenor::cpi {

Canvas::Canvas(Index width, Index height)
    : width_(width), height_(height), pixels_(width * height, paper) {}

void Canvas::fill(const Rectangle& area, Rgb colour) {
  for (Index y = std::max<Index>(area.top, 0); y < std::min(area.top + area.height, height_); ++y) {
    for (Index x = std::max<Index>(area.left, 0); x < std::min(area.left + area.width, width_);
         ++x) {
      pixels_[y * width_ + x] = colour;
    }
  }
}

Index Canvas::write(Index left, Index top, std::string_view text, Rgb colour) {
  return left + for_each_dot(text, letter_width / glyph_pitch, [&](Index y, Index x) {
           fill({left + x, top + y, 1, 1}, colour);
         });
}

void Canvas::line(Point from, Point to, Rgb colour, const Rectangle& clip, Index dash) {
  const double length = std::hypot(to.x - from.x, to.y - from.y);
  if (!(length < 1e5)) return;
  const Index steps = static_cast<Index>(length) + 1;
  for (Index step = 0; step <= steps; ++step) {
    const double share = static_cast<double>(step) / static_cast<double>(steps);
    const auto x = saturate<Index>(lerp(from.x, to.x, share));
    const auto y = saturate<Index>(lerp(from.y, to.y, share));
    const bool inside = x >= clip.left && x <= clip.left + clip.width && y >= clip.top &&
                        y <= clip.top + clip.height;
    if (inside && (dash == 0 || step / dash % 2 == 0)) fill({x - 1, y - 1, 2, 2}, colour);
  }
}

void Canvas::ring(Point centre, double radius, Rgb colour) {
  const auto steps = static_cast<Index>(8 * radius);
  for (Index step = 0; step < steps; ++step) {
    const double angle = 0.8 * static_cast<double>(step) / radius;
    fill({saturate<Index>(centre.x + radius * std::cos(angle)) - 1,
          saturate<Index>(centre.y + radius * std::sin(angle)) - 1, 2, 2},
         colour);
  }
}

void Canvas::image(const Rectangle& area, const std::vector<Rgb>& colours, Index columns) {
  const Index rows = static_cast<Index>(colours.size()) / columns;
  for (Index y = 0; y < area.height; ++y) {
    for (Index x = 0; x < area.width; ++x) {
      fill({area.left + x, area.top + y, 1, 1},
           colours[y * rows / area.height * columns + x * columns / area.width]);
    }
  }
}

plugin::Value Canvas::as_picture(plugin::Job& job) const {
  return job.make_array(Spec::array(DType::uint8, {height_, width_, 3}, "YXC"), pixels_.data());
}

Rectangle fitted(const Rectangle& room, Index rows, Index columns) {
  return {room.left, room.top, std::clamp<Index>(room.height * columns / rows, 1, room.width),
          std::clamp<Index>(room.width * rows / columns, 1, room.height)};
}

Rgb ramp(double share) {
  constexpr std::array<Rgb, 5> stops{
      {{24, 16, 72}, {40, 84, 170}, {24, 160, 150}, {140, 206, 70}, {255, 240, 110}}};
  const double place = share > 0 ? std::min(share * 4, 3.999) : 0;
  const auto stop = static_cast<std::size_t>(place);
  Rgb colour{};
  for (std::size_t c = 0; c < colour.size(); ++c) {
    colour[c] = saturate<std::uint8_t>(
        lerp<double>(stops[stop][c], stops[stop + 1][c], place - std::floor(place)));
  }
  return colour;
}

Rgb grey(double share) {
  const auto level = saturate<std::uint8_t>(255 * share);
  return {level, level, level};
}

}  // namespace plenor::cpi
