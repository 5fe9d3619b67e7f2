// Disparity maps as users store and see them.
#include "disparity.hpp"

#include <cmath>

#include "pair.hpp"
#include "plenor/math/interpolation.hpp"

namespace plenor::stereo {
namespace {

double stored_scale(const Job& job, const Value& map, const std::string& input,
                    const std::string& scale_name) {
  const Attributes& given = job.parameter(scale_name);
  if (given.is_text()) return given.text() == "kitti" ? 256 : 16;
  if (given.is_number()) return given.real();
  const Attributes& recorded = map.spec().attributes["disparity_scale"];
  if (recorded.is_number() && recorded.real() > 0) return recorded.real();
  if (traits(map.dtype()).is_float) return 1;
  std::string flag = "--" + scale_name;
  std::replace(flag.begin(), flag.end(), '_', '-');
  refuse(map.origin("the " + input), " holds ", map.dtype(), " numbers of unknown scale. Say with ",
         flag,
         " how many make one pixel: 256 for KITTI, 16 for OpenCV, 4 for Middlebury 2003, or 1");
}

template <class Stored>
void to_pixels(const Stored* stored, Index channels, Index count, double scale, float mark,
               float* map) {
  for (Index i = 0; i < count; ++i, stored += channels) {
    if (channels >= 3 && (stored[0] < stored[1] || stored[0] > stored[1])) {
      fail("it is a picture in colour, not a map of disparities");
    }
    const auto value = static_cast<float>(static_cast<double>(*stored) / scale);
    map[i] = std::isfinite(value) && value > mark ? value : unknown;
  }
}

constexpr float no_mark = -std::numeric_limits<float>::infinity();

/// The map in pixels, with all up to `mark` unknown.
Value in_pixels(Job& job, const Value& stored, const std::string& name, double scale, float mark) {
  const auto map = [=, channels = Window(stored.spec()).channels](Tile& tile, const Window& part) {
    about(name, [&] {
      visit_dtype(tile.input().dtype, [&](auto zero) {
        to_pixels(tile.input().data<decltype(zero)>(), channels, part.pixels(), scale, mark,
                  tile.output().data<float>());
      });
    });
  };
  return PixelPass::add(job, {stored},
                        {"reading disparities", with_pixels(stored.spec(), DType::float32), map});
}

/// OpenCV marks a hole with one pixel less than the least disparity that it tried. It leaves the
/// first column a hole, and finds the rest in sixteenths of a pixel.
struct Survey {
  Survey(Job& job, const Value& map) {
    const Window whole(map.spec());
    Region band = Region::whole(band_of(map.spec(), (1 << 22) / whole.columns));
    band.start[row_axis(map.spec())] = (whole.rows - band.size[row_axis(map.spec())]) / 2;
    const std::vector<float> values = job.read<float>(map, band);
    for (const float value : values) least = value < least ? value : least;
    float next = -no_mark;
    bool on_grid = true;
    bool uses_grid = false;
    bool fills_first_column = true;
    for (std::size_t i = 0; i < values.size() && on_grid; ++i) {
      const float value = values[i];
      if (value > least) next = std::min(next, value);
      on_grid = std::abs(value) < 1e6F && is_whole(value * 16);
      uses_grid = uses_grid || (on_grid && !is_whole(value * 8));
      fills_first_column = fills_first_column && (value == least || i % whole.columns != 0);
    }
    may_be_mark = on_grid && is_whole(least) && next >= least + 1 && std::isfinite(next);
    is_mark = may_be_mark && (least == -1 || (fills_first_column && uses_grid));
  }
  static bool is_whole(float value) {
    return static_cast<float>(static_cast<std::int32_t>(value)) == value;
  }

  float least = -no_mark;
  bool may_be_mark = false, is_mark = false;
};

float hole_mark(Job& job, const Value& stored, const std::string& name, double scale) {
  if (job.parameters().has("min_disparity")) {
    return static_cast<float>(job.parameter("min_disparity").integer() - 1);
  }
  const bool is_float = traits(stored.dtype()).is_float;
  const float usual = is_float ? no_mark : 0;
  if (stored.spec().attributes["made_by"]["operation"] == "stereo.match") return usual;
  if (!is_float && scale != 16) return usual;
  const Survey survey(job, in_pixels(job, stored, name, scale, no_mark));
  if (survey.is_mark) {
    if (survey.least != -1) {
      job.note(concat(name, ": ", survey.least * scale,
                      " is OpenCV's mark for a hole, with --min-disparity ", survey.least + 1));
    }
    return survey.least;
  }
  if (scale == 16 && (survey.least < -1 || (survey.least > 0 && survey.may_be_mark))) {
    refuse(
        name, ": its least number, ", survey.least * scale,
        ", may be OpenCV's mark for a hole. Give the matcher's minDisparity as --min-disparity: ",
        std::floor(survey.least) + 1, " if it is that mark, and ", std::floor(survey.least),
        " if it is a disparity");
  }
  return usual;
}

using Colour = std::array<std::uint8_t, 3>;

std::array<Colour, 256> palette() {
  constexpr std::array<std::array<float, 3>, 6> stops{{{45, 30, 130},
                                                       {30, 120, 235},
                                                       {35, 205, 175},
                                                       {175, 230, 60},
                                                       {250, 160, 35},
                                                       {190, 25, 20}}};
  std::array<Colour, 256> colours{};
  for (std::size_t i = 0; i < colours.size(); ++i) {
    const float place = static_cast<float>(i * (stops.size() - 1)) / colours.size();
    const auto stop = static_cast<std::size_t>(place);
    for (std::size_t c = 0; c < 3; ++c) {
      colours[i][c] = saturate<std::uint8_t>(
          lerp(stops[stop][c], stops[stop + 1][c], place - static_cast<float>(stop)));
    }
  }
  return colours;
}

}  // namespace

Parameter scale_parameter(const std::string& name, const std::string& of_what) {
  return Parameter::real(name, "The stored number that means one pixel in " + of_what +
                                   "; needed for integers (kitti is 256, opencv 16)")
      .above(0)
      .or_words({"kitti", "opencv"})
      .optional();
}

Parameter min_disparity_parameter() {
  return Parameter::integer("min_disparity", "OpenCV's minDisparity, one below which marks a hole")
      .between(-(1 << 24), 1 << 24)
      .unit("pixels")
      .optional();
}

Value read_disparity(Job& job, const std::string& input, const std::string& scale_name) {
  const std::string name = job.input(input).origin("the " + input);
  const Value stored = as_pictures(job, job.input(input), name);
  const double scale = stored_scale(job, job.input(input), input, scale_name);
  const float mark = input == "disparity"              ? hole_mark(job, stored, name, scale)
                     : traits(stored.dtype()).is_float ? no_mark
                                                       : 0;
  return in_pixels(job, stored, name, scale, mark);
}

Value to_fixed_point(Job& job, const Value& map, float factor, const Attributes& attributes,
                     const std::string& unit, const std::string& advice) {
  Spec spec = with_pixels(map.spec(), DType::uint16);
  for (const auto& [name, value] : attributes.members()) spec.attributes.set(name, value);
  const auto convert = [=](Tile& tile, const Window& part) {
    const auto* values = tile.input().data<float>();
    std::transform(values, values + part.pixels(), tile.output().data<std::uint16_t>(),
                   [&](float value) -> std::uint16_t {
                     const float scaled = value * factor;
                     if (scaled >= 65535.5F) {
                       fail("16 bits hold up to ", 65535 / factor, ' ', unit, ", but the map has ",
                            value, ". ", advice);
                     }
                     return scaled >= 0 ? saturate<std::uint16_t>(std::max(scaled, 1.0F)) : 0;
                   });
  };
  return PixelPass::add(job, {map}, {"rounding", spec, convert});
}

Value colour_map(Job& job, const Value& disparity, float least, float most) {
  const auto paint = [least, gain = 255 / std::max(most - least, 1.0F), colours = palette()](
                         Tile& tile, const Window& part) {
    const auto* values = tile.input().data<float>();
    std::transform(values, values + part.pixels(), tile.output().data<Colour>(), [&](float value) {
      return std::isnan(value) ? Colour{} : colours[saturate<std::uint8_t>((value - least) * gain)];
    });
  };
  return PixelPass::add(job, {disparity},
                        {"colouring", with_pixels(disparity.spec(), DType::uint8, 3), paint});
}

}  // namespace plenor::stereo
