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
void to_pixels(const Stored* stored, Index channels, Index count, double scale, float* map) {
  for (Index i = 0; i < count; ++i, stored += channels) {
    if (channels >= 3 && (stored[0] < stored[1] || stored[0] > stored[1])) {
      fail("it is a picture in colour, not a map of disparities");
    }
    const auto value = static_cast<float>(static_cast<double>(*stored) / scale);
    const bool known = std::is_integral_v<Stored> ? value > 0 : std::isfinite(value);
    map[i] = known ? value : unknown;
  }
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

Value read_disparity(Job& job, const std::string& input, const std::string& scale_name) {
  const Value stored = as_pictures(job, job.input(input), "the " + input);
  const double scale = stored_scale(job, job.input(input), input, scale_name);
  const auto map = [scale, channels = Window(stored.spec()).channels,
                    name = job.input(input).origin("the " + input)](Tile& tile,
                                                                    const Window& part) {
    about(name, [&] {
      visit_dtype(tile.input().dtype, [&](auto zero) {
        to_pixels(tile.input().data<decltype(zero)>(), channels, part.pixels(), scale,
                  tile.output().data<float>());
      });
    });
  };
  return PixelPass::add(job, {stored},
                        {"reading disparities", with_pixels(stored.spec(), DType::float32), map});
}

Value to_fixed_point(Job& job, const Value& map, float factor, const Attributes& attributes) {
  Spec spec = with_pixels(map.spec(), DType::uint16);
  for (const auto& [name, value] : attributes.members()) spec.attributes.set(name, value);
  const auto convert = [factor](Tile& tile, const Window& part) {
    const auto* values = tile.input().data<float>();
    std::transform(values, values + part.pixels(), tile.output().data<std::uint16_t>(),
                   [factor](float value) -> std::uint16_t {
                     const float scaled = value * factor;
                     const bool fits = scaled >= 0 && scaled < 65535.5F;
                     return fits ? saturate<std::uint16_t>(std::max(scaled, 1.0F)) : 0;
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
