#include "target.hpp"

#include <map>

namespace plenor::triangles {
namespace {

using plugin::Layout;
using plugin::Tile;

/// The value of white, and of an opaque alpha.
double top_of(DType dtype) {
  if (dtype == DType::bit || traits(dtype).is_float) return 1;
  return std::ldexp(1.0, 8 * traits(dtype).bytes - (traits(dtype).is_signed ? 1 : 0)) - 1;
}

std::uint8_t to_byte(double level) { return static_cast<std::uint8_t>(std::lrint(level)); }

/// Resampling leaves values a little beyond black and white, which lose nothing when clipped.
constexpr double overshoot = 64;

class Flatten : public plugin::Pass {
 public:
  /// What the second output counts, after the sums of red, green and blue.
  enum Tally { transparent = 3, clipped, tallies };

  Flatten(const plugin::Value& image, std::array<double, 2> levels, Rgb background)
      : shape_(image.shape()),
        axes_(PictureAxes::of(image)),
        black_(levels[0]),
        gain_(255 / (levels[1] - levels[0])),
        per_alpha_(1 / top_of(image.dtype())),
        background_(background) {}

  Layout layout() const override {
    Layout layout;
    layout.label = "reading the picture";
    layout.domain = {axes_.height, axes_.width, 3};
    layout.grain = {axes_.y == shape_.rank() - 1 ? 8 : 1, axes_.width, 3};
    layout.cost = 8;
    layout.outputs = {{Spec::array(DType::uint8, layout.domain, "YXC")},
                      {Spec::array(DType::float64, {tallies}), plugin::Combine::add}};
    return layout;
  }

  void footprint(const Region& region, const plugin::Device& /*device*/,
                 plugin::Footprint& footprint) const override {
    footprint.reads(0, Region::whole(shape_).with(axes_.y, region.start[0], region.end(0)));
  }

  void map_host(Tile& tile) const override {
    const plugin::Block input = tile.input();
    if (input.dtype == DType::bit) {
      Shape padded = input.region.size;
      padded.back() = round_up(padded.back(), 8);
      const auto* bytes = input.data<std::uint8_t>();
      return convert(tile, padded.strides(), [=](Index i) { return bytes[i / 8] >> (i % 8) & 1; });
    }
    visit_dtype(input.dtype, [&](auto element) {
      const auto* elements = input.data<decltype(element)>();
      convert(tile, input.region.size.strides(), [=](Index i) { return elements[i]; });
    });
  }

 private:
  template <class Read>
  void convert(Tile& tile, const Shape& strides, Read read) const {
    const Index channel_stride = axes_.channel < 0 ? 0 : strides[axes_.channel];
    auto* out = tile.output(0).data<Rgb>();
    auto* tally = tile.output(1).data<double>();
    for (Index y = 0, rows = tile.region().size[0]; y < rows; ++y) {
      for (Index x = 0; x < axes_.width; ++x) {
        std::array<double, 4> values{};
        for (Index c = 0; c < axes_.channels; ++c) {
          values[c] = static_cast<double>(
              read(y * strides[axes_.y] + x * strides[axes_.x] + c * channel_stride));
        }
        *out++ = blend(values, tally);
      }
    }
  }

  Rgb blend(const std::array<double, 4>& values, double* tally) const {
    double alpha = axes_.channels % 2 == 0 ? values[axes_.channels - 1] * per_alpha_ : 1;
    if (std::isnan(values[0]) || std::isnan(values[1]) || std::isnan(values[2])) alpha = 0;
    if (!(alpha > 0.999)) ++tally[transparent];
    Rgb pixel = background_;
    for (int c = 0; c < 3; ++c) {
      if (alpha > 0) {
        const double level = (values[axes_.channels < 3 ? 0 : c] - black_) * gain_;
        if (std::isfinite(level) && (level < -overshoot || level > 255 + overshoot))
          ++tally[clipped];
        const double change = std::clamp(level, 0.0, 255.0) - pixel[c];
        pixel[c] = to_byte(pixel[c] + std::min(alpha, 1.0) * change);
      }
      tally[c] += pixel[c];
    }
    return pixel;
  }

  Shape shape_;
  PictureAxes axes_;
  double black_;
  double gain_;
  double per_alpha_;
  Rgb background_;
};

class Reduce : public plugin::Pass {
 public:
  Reduce(const Shape& from, const Shape& to) : from_(from), to_(to) {}

  Layout layout() const override {
    Layout layout;
    layout.label = "reducing the picture";
    layout.domain = to_;
    layout.grain = {1, to_[1], 3};
    layout.cost = static_cast<double>(from_.volume()) / static_cast<double>(to_.volume());
    layout.outputs = {{Spec::array(DType::uint8, to_, "YXC")}};
    return layout;
  }

  void footprint(const Region& region, const plugin::Device& /*device*/,
                 plugin::Footprint& footprint) const override {
    footprint.reads(0, Region::whole(from_).with(0, region.start[0] * from_[0] / to_[0],
                                                 divide_up(region.end(0) * from_[0], to_[0])));
    footprint.allocates<float>(from_[1] * 3);
  }

  void map_host(Tile& tile) const override {
    const plugin::Block input = tile.input();
    auto* out = tile.output().data<std::uint8_t>();
    std::vector<float> sums(from_[1] * 3);
    for (Index y = tile.region().start[0]; y < tile.region().end(0); ++y) {
      std::fill(sums.begin(), sums.end(), 0.0F);
      for_each_source(0, y, [&](Index source, float share) {
        const auto* row =
            input.data<std::uint8_t>() + (source - input.region.start[0]) * from_[1] * 3;
        for (std::size_t i = 0; i < sums.size(); ++i) sums[i] += share * static_cast<float>(row[i]);
      });
      for (Index i = 0; i < to_[1] * 3; ++i) {
        double mean = 0;
        for_each_source(1, i / 3,
                        [&](Index x, float share) { mean += share * sums[3 * x + i % 3]; });
        *out++ = to_byte(mean);
      }
    }
  }

 private:
  /// Calls `visit(source, share)` for the rows or columns that make up number `index`.
  template <class Visit>
  void for_each_source(int axis, Index index, Visit&& visit) const {
    const Index from = from_[axis];
    const Index to = to_[axis];
    for (Index source = index * from / to; source * to < (index + 1) * from; ++source) {
      const Index overlap =
          std::min((source + 1) * to, (index + 1) * from) - std::max(source * to, index * from);
      visit(source, static_cast<float>(overlap) / static_cast<float>(from));
    }
  }

  Shape from_;
  Shape to_;
};

/// The colour of a third of the picture or more, as the paper of a diagram is.
std::optional<Rgb> dominant_colour(plugin::Job& job, const plugin::Value& picture) {
  constexpr Index side = 64;
  const Shape& shape = picture.shape();
  const std::vector<std::uint8_t> levels = job.read<std::uint8_t>(
      reduce(job, picture, std::min(shape[1], side), std::min(shape[0], side)));
  std::map<Rgb, std::size_t> counts;
  for (std::size_t i = 0; i < levels.size(); i += 3)
    ++counts[{levels[i], levels[i + 1], levels[i + 2]}];
  const auto rarer = [](const auto& a, const auto& b) { return a.second < b.second; };
  const auto& [colour, count] = *std::max_element(counts.begin(), counts.end(), rarer);
  return 3 * count >= levels.size() / 3 ? std::optional(colour) : std::nullopt;
}

}  // namespace

PictureAxes PictureAxes::of(const plugin::Value& image) {
  Spec spec = image.spec();
  // Files without axis names give grey, and grey with alpha, as a stack of very narrow planes.
  if (spec.axes == "ZYX" && spec.shape[0] > 1 && spec.shape[2] <= 2) spec.axes = "YXC";
  const PictureAxes axes{spec.axis('Y'),   spec.axis('X'),   spec.axis('C'),
                         spec.extent('Y'), spec.extent('X'), spec.extent('C')};
  if (axes.y < 0 || axes.x < 0 || spec.shape.volume() == 0) {
    fail(image.origin(), " is a ", spec, ", not a picture");
  }
  if (axes.channels > 4) {
    fail(image.origin(), " has ", axes.channels,
         " channels; pick one or three, as with --select c=0:3");
  }
  for (int axis = 0; axis < spec.shape.rank(); ++axis) {
    if (axis == axes.y || axis == axes.x || axis == axes.channel || spec.shape[axis] == 1) continue;
    fail(image.origin(), " is a ", spec, ", not one picture; pick one with --select ",
         lower_case(spec.axes.substr(axis, 1)), "=0");
  }
  return axes;
}

Target flatten(plugin::Job& job, const plugin::Value& image,
               std::optional<std::array<double, 2>> levels, Rgb background) {
  const std::array<double, 2> range = levels.value_or(std::array{0.0, top_of(image.dtype())});
  if (!levels && !traits(image.dtype()).is_float && traits(image.dtype()).bytes > 2) {
    refuse(
        image.origin(), " is ", image.dtype(),
        ", which has no usual white; give the values of black and white, as with --levels 0,255");
  }
  const std::vector<plugin::Value> outputs =
      job.add_pass(std::make_unique<Flatten>(image, range, background), {image});
  Target target{job.keep(outputs[0]), {}, false};
  const std::vector<double> tally = job.read<double>(outputs[1]);
  const auto elements = static_cast<double>(target.picture.shape().volume());
  for (int c = 0; c < 3; ++c) target.ground[c] = to_byte(3 * tally[c] / elements);
  target.ground = dominant_colour(job, target.picture).value_or(target.ground);
  target.had_transparency = tally[Flatten::transparent] > 0;
  if (!levels && tally[Flatten::clipped] > 0) {
    refuse(image.origin(), ": ", std::ceil(100 * tally[Flatten::clipped] / elements),
           "% of the values lie far outside 0 to ", range[1],
           "; give the values of black and white, as with --levels 0,255");
  }
  return target;
}

plugin::Value reduce(plugin::Job& job, const plugin::Value& picture, Index width, Index height) {
  const Shape shape{height, width, 3};
  if (shape == picture.shape()) return picture;
  return job.keep(job.add<Reduce>({picture}, picture.shape(), shape));
}

}  // namespace plenor::triangles
