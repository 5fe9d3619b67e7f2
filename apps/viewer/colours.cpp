#include "colours.hpp"

#include <QRegularExpression>
#include <cmath>

#include "plenor/math/interpolation.hpp"
#include "qt_helpers.hpp"

namespace plenor::viewer {
namespace {

struct ColourMap {
  const char* name;
  std::vector<QRgb> stops;  ///< evenly spaced
};

std::vector<ColourMap> colour_maps() {
  return {
      {"grey", {0x000000, 0xFFFFFF}},
      {"inverted", {0xFFFFFF, 0x000000}},
      {"viridis",
       {0x440154, 0x472D7B, 0x3B528B, 0x2C728E, 0x21918C, 0x28AE80, 0x5EC962, 0xADDC30, 0xFDE725}},
      {"heat", {0x000000, 0x5A1070, 0xC03A50, 0xF98E10, 0xFFFFB0}},
      {"blue-red", {0x2050C0, 0xFFFFFF, 0xC02020}}};
}

std::array<QRgb, 256> colour_table(const QString& name) {
  std::vector<QRgb> stops = colour_maps().front().stops;
  for (const ColourMap& map : colour_maps()) {
    if (name == map.name) stops = map.stops;
  }
  std::array<QRgb, 256> table{};
  for (std::size_t level = 0; level < table.size(); ++level) {
    const double place = static_cast<double>(level * (stops.size() - 1)) / 255;
    const std::size_t stop = std::min(static_cast<std::size_t>(place), stops.size() - 2);
    const auto mix = [&](int (*channel)(QRgb)) {
      return saturate<std::uint8_t>(lerp<double>(channel(stops[stop]), channel(stops[stop + 1]),
                                                 place - static_cast<double>(stop)));
    };
    table[level] = qRgb(mix(qRed), mix(qGreen), mix(qBlue));
  }
  return table;
}

/// Calls `colour_at(x, y, the pixel's values)`.
template <class Colouring>
QImage image_of(const Patch& patch, const Colouring& colour_at) {
  const auto values = patch.pixels.reader<double>();
  const int channels = patch.channels();
  QImage image(static_cast<int>(patch.pixels.width()), static_cast<int>(patch.pixels.height()),
               QImage::Format_ARGB32);
  const double* pixel = values.begin();
  for (int y = 0; y < image.height(); ++y) {
    auto* line = reinterpret_cast<QRgb*>(image.scanLine(y));
    for (int x = 0; x < image.width(); ++x, pixel += channels) line[x] = colour_at(x, y, pixel);
  }
  return image;
}

std::uint8_t level_of(double value, Contrast contrast) {
  return saturate<std::uint8_t>((value - contrast.black) *
                                (255 / (contrast.white - contrast.black)));
}

QColor colour_named(const QString& name) {
  const std::array<std::pair<const char*, QRgb>, 5> dyes{{{"dapi|hoechst|blue", 0x2060FF},
                                                          {"gfp|fitc|488|green", 0x00FF00},
                                                          {"cy5|647|far.?red|magenta", 0xFF00FF},
                                                          {"rfp|cherry|tritc|cy3|\\bred", 0xFF0000},
                                                          {"bright|phase|\\bdic\\b", 0xFFFFFF}}};
  for (const auto& [words, colour] : dyes) {
    if (name.toLower().contains(QRegularExpression(words))) return {colour};
  }
  return {};
}

}  // namespace

std::vector<double> finite_values(const Patch& patch, int channel) {
  std::vector<double> finite;
  const auto values = patch.pixels.reader<double>();
  const int channels = patch.channels();
  for (Index i = 0, count = values.end() - values.begin(); i < count; ++i) {
    const auto own = static_cast<int>(i % channels);
    const bool counts = channel < 0 ? own != 3 : own == channel;
    if (counts && std::isfinite(values.begin()[i])) finite.push_back(values.begin()[i]);
  }
  return finite;
}

Contrast automatic_contrast(std::vector<double> finite) {
  if (finite.empty()) return {};
  const auto ranked = [&](std::size_t rank) {
    std::nth_element(finite.begin(), finite.begin() + static_cast<std::ptrdiff_t>(rank),
                     finite.end());
    return finite[rank];
  };
  // In a nearly blank plane, the few pixels that differ are the picture.
  for (const std::size_t margin : {finite.size() / 1000, std::size_t{0}}) {
    const Contrast contrast{ranked(margin), ranked(finite.size() - 1 - margin)};
    if (contrast.black < contrast.white) return contrast;
  }
  return {std::min(0.0, finite[0]), std::max(1.0, finite[0])};
}

QStringList colour_map_names() {
  QStringList names;
  for (const ColourMap& map : colour_maps()) names << map.name;
  return names;
}

QImage paint(const Patch& patch, Contrast contrast, const QString& colour_map) {
  const std::array<QRgb, 256> table = colour_table(colour_map);
  const auto level = [&](double value) { return level_of(value, contrast); };
  // Alpha is relative to the most opaque pixel, since its range depends on the type.
  double opaque = 0;
  const auto values = patch.pixels.reader<double>();
  const int channels = patch.channels();
  for (Index i = 3; channels == 4 && i < values.end() - values.begin(); i += 4) {
    opaque = std::max(opaque, values.begin()[i]);
  }
  return image_of(patch, [&](int /*x*/, int /*y*/, const double* pixel) -> QRgb {
    if (std::isnan(pixel[0])) return 0;
    if (channels == 1) return table[level(pixel[0])];
    const int alpha = channels == 4 ? saturate<std::uint8_t>(255 * pixel[3] / opaque) : 255;
    return qRgba(level(pixel[0]), level(pixel[1]), level(pixel[2]), alpha);
  });
}

std::vector<Channel> channels_of(const Spec& spec) {
  const Attributes& names = spec.attributes["channel_names"];
  std::vector<Channel> channels(spec.extent('C'));
  const bool has_names = names.type() == Attributes::Type::texts && names.size() == channels.size();
  // Green and magenta can be told apart with any colour vision.
  QList<QRgb> spare{0x00FF00, 0xFF00FF, 0x2060FF, 0xFFFF00, 0x00FFFF, 0xFF0000, 0xFF8000, 0xFFFFFF};
  if (channels.size() == 3 && !has_names) spare = {0xFF0000, 0x00FF00, 0x0000FF};
  for (std::size_t c = 0; c < channels.size(); ++c) {
    channels[c].name = qt(has_names ? names.texts()[c] : concat("channel ", c + 1));
    const QColor colour = colour_named(channels[c].name);
    if (colour.isValid() && spare.removeOne(colour.rgb() & 0xFFFFFFU)) channels[c].colour = colour;
  }
  for (Channel& channel : channels) {
    if (!channel.colour.isValid()) channel.colour = spare.takeFirst();
  }
  return channels;
}

QImage paint_composite(const Patch& patch, const std::vector<Channel>& channels) {
  std::vector<QRgb> tints(channels.size());
  std::transform(channels.begin(), channels.end(), tints.begin(), [](const Channel& channel) {
    return channel.is_shown ? channel.colour.rgb() : 0;
  });
  return image_of(patch, [&](int /*x*/, int /*y*/, const double* pixel) {
    std::array<int, 3> light{};
    for (std::size_t c = 0; c < channels.size(); ++c) {
      const int level = std::isnan(pixel[c]) ? 0 : level_of(pixel[c], channels[c].contrast);
      light = {light[0] + level * qRed(tints[c]), light[1] + level * qGreen(tints[c]),
               light[2] + level * qBlue(tints[c])};
    }
    const auto held = [&](std::size_t i) { return std::min(light[i] / 255, 255); };
    return qRgb(held(0), held(1), held(2));
  });
}

QColor label_colour(double label) {
  constexpr double golden = 0.6180339887498949;
  const auto number = static_cast<std::int64_t>(std::fmod(std::abs(label), 1e9));
  const double hue = std::fmod(static_cast<double>(number) * golden, 1.0);
  return QColor::fromHsv(static_cast<int>(360 * hue), number % 3 == 0 ? 150 : 235,
                         number % 4 == 3 ? 200 : 255);
}

QImage paint_labels(const Patch& patch, bool is_over_picture) {
  const Index width = patch.pixels.width();
  const Index height = patch.pixels.height();
  double last = 0;
  QRgb colour = 0;
  return image_of(patch, [&](int x, int y, const double* pixel) -> QRgb {
    if (*pixel == 0 || !std::isfinite(*pixel)) return is_over_picture ? 0 : qRgb(0, 0, 0);
    if (*pixel != last) colour = label_colour(last = *pixel).rgb();
    const bool is_edge = (x > 0 && pixel[-1] != last) || (x + 1 < width && pixel[1] != last) ||
                         (y > 0 && pixel[-width] != last) ||
                         (y + 1 < height && pixel[width] != last);
    return is_edge || !is_over_picture ? colour : (colour & 0xFFFFFFU) | 70U << 24U;
  });
}

}  // namespace plenor::viewer
