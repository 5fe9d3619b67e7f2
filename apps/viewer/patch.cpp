#include "patch.hpp"

#include <climits>
#include <cmath>

#include "plenor/acc/numbers.hpp"
#include "plenor/math/interpolation.hpp"

namespace plenor::viewer {
namespace {

constexpr int longest_side = 2048;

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

/// Writes the rows of `patch` that lie in `band`, which spans its columns and channels, from `next`
/// on. Returns where they end.
double* append_band(double* next, const Patch& patch, const PlaneAxes& axes, const Region& band,
                    const std::vector<double>& numbers) {
  const Index channels = patch.pixels.channels();
  const Shape strides = band.size.strides();
  const auto stride = [&](int axis) { return axis < 0 ? 0 : strides[axis]; };
  const Index first = axes.columns < 0 ? 0 : patch.area.x() - band.start[axes.columns];
  for (Index row = 0; row < (axes.rows < 0 ? 1 : band.size[axes.rows]); row += patch.step) {
    for (Index column = 0; column < patch.area.width(); column += patch.step) {
      const Index pixel = row * stride(axes.rows) + (first + column) * stride(axes.columns);
      for (int channel = 0; channel < channels; ++channel) {
        *next++ = numbers[pixel + channel * stride(axes.channels)];
      }
    }
  }
  return next;
}

}  // namespace

PlaneAxes::PlaneAxes(const Spec& spec) : rows(spec.axis('Y')), columns(spec.axis('X')) {
  const int rank = spec.shape.rank();
  if (rows < 0 || columns < 0) {
    rows = std::max(rank - 2, -1);
    columns = rank - 1;
  } else if (spec.extent('C') == 3 || (spec.extent('C') == 4 && spec.axis('C') == rank - 1)) {
    channels = spec.axis('C');
  }
  const auto side = [&](int axis) {
    return axis < 0 ? 1 : static_cast<int>(std::min<Index>(spec.shape[axis], INT_MAX / 2));
  };
  size = {side(columns), side(rows)};
}

std::optional<std::vector<double>> Patch::pixel(QPoint at) const {
  if (step != 1 || !area.contains(at)) return std::nullopt;
  at -= area.topLeft();
  const Region all = Region::whole(pixels.shape());
  const auto one =
      pixels.reader<double>(all.with(0, at.y(), at.y() + 1).with(1, at.x(), at.x() + 1));
  return std::vector<double>(one.begin(), one.end());
}

Patch read_patch(const Analyser& analyser, const Value& array, const Shape& position, QRect area,
                 Observer& observer) {
  if (array.shape().volume() == 0) return {};
  const PlaneAxes axes(array.spec());
  Patch patch;
  patch.area = area;
  patch.step = static_cast<int>(divide_up(std::max(area.width(), area.height()), longest_side));
  const Index channels = axes.channels < 0 ? 1 : array.shape()[axes.channels];
  patch.pixels = Image2D(DType::float64, divide_up(area.height(), patch.step),
                         divide_up(area.width(), patch.step), channels);
  const auto pixels = patch.pixels.writer<double>();
  double* next = pixels.begin();

  Region band{position, Shape::filled(position.rank(), 1)};
  if (axes.channels >= 0) band = band.with(axes.channels, 0, channels);
  if (axes.columns >= 0) {
    const int first = array.dtype() == DType::bit ? area.x() / 8 * 8 : area.x();
    band = band.with(axes.columns, first, area.x() + area.width());
  }
  const int thickness = patch.step == 1 ? 128 : 1;
  for (int row = area.y(); row <= area.bottom(); row += thickness * patch.step) {
    observer.throw_if_cancelled();
    if (axes.rows >= 0)
      band = band.with(axes.rows, row, std::min(row + thickness, area.bottom() + 1));
    std::vector<std::uint8_t> bytes(byte_size(array.dtype(), band.size));
    analyser.read(array, band, bytes.data(), observer);
    next = append_band(next, patch, axes, band, to_numbers(array.dtype(), band.size, bytes.data()));
  }
  return patch;
}

Contrast automatic_contrast(const Patch& patch) {
  const auto values = patch.pixels.reader<double>();
  const Index channels = patch.pixels.channels();
  std::vector<double> finite;
  for (Index i = 0; i < values.region().volume(); ++i) {
    const bool alpha = i % channels == 3;
    if (!alpha && std::isfinite(values.begin()[i])) finite.push_back(values.begin()[i]);
  }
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
  const double gain = 255 / (contrast.white - contrast.black);
  const auto level = [&](double value) {
    return saturate<std::uint8_t>((value - contrast.black) * gain);
  };
  const auto values = patch.pixels.reader<double>();
  const Index channels = patch.pixels.channels();
  // Alpha is relative to the most opaque pixel, since its range depends on the type.
  double opaque = 0;
  for (Index i = 3; channels == 4 && i < values.region().volume(); i += 4) {
    opaque = std::max(opaque, values.begin()[i]);
  }

  QImage image(static_cast<int>(patch.pixels.width()), static_cast<int>(patch.pixels.height()),
               QImage::Format_ARGB32);
  const double* pixel = values.begin();
  for (int y = 0; y < image.height(); ++y) {
    auto* line = reinterpret_cast<QRgb*>(image.scanLine(y));
    for (int x = 0; x < image.width(); ++x, pixel += channels) {
      if (std::isnan(pixel[0])) {
        line[x] = 0;
      } else if (channels == 1) {
        line[x] = table[level(pixel[0])];
      } else {
        const int alpha = channels == 4 ? saturate<std::uint8_t>(255 * pixel[3] / opaque) : 255;
        line[x] = qRgba(level(pixel[0]), level(pixel[1]), level(pixel[2]), alpha);
      }
    }
  }
  return image;
}

}  // namespace plenor::viewer
