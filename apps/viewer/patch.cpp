#include "patch.hpp"

#include <climits>
#include <cmath>

#include "plenor/acc/numbers.hpp"
#include "qt_helpers.hpp"

namespace plenor::viewer {
namespace {

constexpr int longest_side = 2048;

/// From the array's pixel size or, failing that, from its coordinates. 0 if it has neither.
double step_along(const Spec& spec, int axis) {
  if (axis < 0) return 0;
  const std::string letter = lower_case(spec.axes.substr(axis, 1));
  const Attributes& size = spec.attributes["pixel_size"][letter];
  const Attributes& places = spec.attributes["coordinates"][letter];
  double step = size.is_number() ? size.real() : 0;
  if (step == 0 && places.type() == Attributes::Type::reals && places.size() > 1) {
    step =
        (places.reals().back() - places.reals().front()) / static_cast<double>(places.size() - 1);
  }
  return std::isnormal(step) ? std::abs(step) : 0;
}

/// Writes the rows of `patch` that lie in `band`, from its number `first` on, to `next`. Returns
/// where they end.
double* append_band(double* next, const Patch& patch, const PlaneAxes& axes, const Region& band,
                    Index first, const std::vector<double>& numbers) {
  const int channels = patch.channels();
  const Shape strides = band.size.strides();
  const auto stride = [&](int axis) { return axis < 0 ? 0 : strides[axis]; };
  for (Index row = 0; row < (axes.rows < 0 ? 1 : band.size[axes.rows]); row += patch.step) {
    for (Index column = 0; column < patch.area.width(); column += patch.step) {
      const Index pixel = first + row * stride(axes.rows) + column * stride(axes.columns);
      for (int channel = 0; channel < channels; ++channel) {
        *next++ = numbers[pixel + channel * stride(axes.channels)];
      }
    }
  }
  return next;
}

}  // namespace

bool is_colour_picture(const Spec& spec) {
  return !spec.axes.empty() && spec.axes.back() == 'C' && !spec.attributes.has("channel_names") &&
         (spec.shape.back() == 3 || spec.shape.back() == 4);
}

bool may_be_composite(const Spec& spec) {
  return spec.axis('C') >= 0 && spec.axis('Y') >= 0 && spec.axis('X') >= 0 &&
         spec.extent('C') >= 2 && spec.extent('C') <= 8 && !is_colour_picture(spec) &&
         !spec.attributes.has("alpha");
}

PlaneAxes::PlaneAxes(const Spec& spec, std::string_view plane, bool mixes_channels)
    : rows(spec.axis(plane[1])), columns(spec.axis(plane[0])) {
  const int rank = spec.shape.rank();
  if (rows < 0 || columns < 0) {
    rows = std::max(rank - 2, -1);
    columns = rank - 1;
  } else {
    is_composite = mixes_channels && may_be_composite(spec);
    if (is_composite || is_colour_picture(spec)) channels = spec.axis('C');
  }
  if (const double across = step_along(spec, columns); across > 0) {
    const double down = step_along(spec, rows);
    const Attributes& unit = spec.attributes["pixel_size"]["unit"];
    spacing = {across, down > 0 ? std::clamp(down, across / 1e4, across * 1e4) : across,
               unit == "um" ? "µm" : qt(to_string(unit))};
  }
  const auto side = [&](int axis) {
    return axis < 0 ? 1 : static_cast<int>(std::min<Index>(spec.shape[axis], INT_MAX / 2));
  };
  size = {side(columns), side(rows)};
}

std::optional<std::vector<double>> Patch::pixel(QPoint at) const {
  if (step != 1 || !area.contains(at)) return std::nullopt;
  return near(at);
}

std::vector<double> Patch::near(QPoint at) const {
  at -= area.topLeft();
  const Region one{{at.y() / step, at.x() / step}, {1, 1}};
  const Region all = Region::whole(pixels.shape());
  const auto values = pixels.reader<double>(
      all.with(0, one.start[0], one.end(0)).with(1, one.start[1], one.end(1)));
  return {values.begin(), values.end()};
}

Patch read_patch(const Analyser& analyser, const Value& array, const PlaneAxes& axes,
                 const Shape& position, QRect area, Observer& observer) {
  if (array.shape().volume() == 0) return {};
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
  if (axes.columns >= 0) band = band.with(axes.columns, area.x(), area.x() + area.width());
  // Packed bits are read from the start of a byte.
  const int last = band.rank() - 1;
  const Index first = array.dtype() == DType::bit && last >= 0 ? band.start[last] % 8 : 0;
  if (first > 0) band = band.with(last, band.start[last] - first, band.end(last));
  const int thickness = patch.step == 1 ? 128 : 1;
  for (int row = area.y(); row <= area.bottom(); row += thickness * patch.step) {
    observer.throw_if_cancelled();
    if (axes.rows >= 0)
      band = band.with(axes.rows, row, std::min(row + thickness, area.bottom() + 1));
    std::vector<std::uint8_t> bytes(byte_size(array.dtype(), band.size));
    analyser.read(array, band, bytes.data(), observer);
    next = append_band(next, patch, axes, band, first,
                       to_numbers(array.dtype(), band.size, bytes.data()));
  }
  return patch;
}

}  // namespace plenor::viewer
