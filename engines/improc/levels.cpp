// Point operations whose levels may come from the image itself: threshold and rescale.
#include <numeric>

#include "distribution.hpp"
#include "operations.hpp"
#include "plenor/plugin/point.hpp"
#include "thresholds.hpp"
#include "wide.hpp"

namespace plenor::improc {
namespace {

using namespace plugin;

/// The step that compares the operand `image` with `level`, each after the given cast.
PointStep masking(bool inverted, const std::string& cast) {
  const std::string text =
      concat(cast, "image ", inverted ? "<=" : ">", ' ', cast, "level ? 255 : 0");
  const auto above = [](auto pixel, auto level) { return pixel > level ? 255 : 0; };
  const auto rest = [](auto pixel, auto level) { return pixel <= level ? 255 : 0; };
  return {text, inverted ? on_host(rest) : on_host(above), {}, DType::uint8};
}

/// A cast back to the pixels' narrow type, if that holds the level, lets a compiler drop the
/// floats.
std::string narrowing_cast(DType pixel, const std::vector<double>& levels) {
  if (!is_narrow(pixel) || levels.size() > 1) return "";
  const Range range = range_of(pixel);
  const bool holds = levels[0] >= range.low && levels[0] <= range.high;
  return holds ? concat('(', traits(pixel).opencl, ')') : "";
}

/// The greatest float32 that is not above `level`, which splits float32 values as `level` does.
float float_below(double level) {
  const auto single = static_cast<float>(level);
  return single > level ? std::nextafter(single, -HUGE_VALF) : single;
}

/// What is taken from 64-bit integers, so that float64 tells those near the level apart.
double offset_for(Job& job, const Value& image, const Attributes& level) {
  if (level.is_text()) return large_offset(job, image);
  const double size = std::abs(level.real());
  return is_wide_integer(image.dtype()) && size >= largest_exact && size <= 0x1p64 ? level.real()
                                                                                   : 0;
}

void plan_threshold(Job& job) {
  const Value input = intensity_input(job);
  const Attributes& given = job.parameter("level");
  const Groups groups(input.spec(), given.is_text() ? axes_between_planes(job, input) : "");
  const double offset = offset_for(job, input, given);
  const Value image = minus_offset(job, input, offset);
  std::vector<double> levels = given.is_text() ? find_levels(job, image, groups, given.text())
                                               : std::vector{given.real() - offset};
  if (given.is_text() && levels.size() == 1) {
    const char* whose = given == "otsu" ? "Otsu's" : given == "li" ? "Li's" : "the triangle";
    job.note(concat(whose, " level is ", levels.front() + offset));
  }

  PointStep step =
      masking(job.parameter("invert").boolean(), narrowing_cast(image.dtype(), levels));
  std::vector<Argument> operands{{"image", image}};
  if (levels.size() == 1) {
    // Rounding to float32 must not carry a level such as 99.9999999 up to a pixel's value.
    const bool real = traits(image.dtype()).is_float;
    const bool found = given.is_text() && image.dtype() == DType::float32;
    step.numbers.set("level", found  ? float_below(levels[0])
                              : real ? levels[0]
                                     : std::floor(levels[0]));
  } else if (fits_float32(image.dtype())) {
    const Spec spec = Spec::array(DType::float32, groups.shape(), image.spec().axes);
    std::vector<float> singles(levels.size());
    std::transform(levels.begin(), levels.end(), singles.begin(), float_below);
    operands.push_back({"level", job.make_array(spec, singles.data())});
  } else {
    const Spec spec = Spec::array(DType::float64, groups.shape(), image.spec().axes);
    operands.push_back({"level", job.make_array(spec, levels.data())});
  }
  job.set_output("mask", add_point(job, step, operands));

  for (double& level : levels) level += offset;
  std::vector<Index> numbers(levels.size());
  std::iota(numbers.begin(), numbers.end(), 0);
  Attributes table = position_columns(image.spec(), groups, numbers);
  job.set_output("levels", job.make_content(Spec::table(), table.set("level", levels)));
}

/// The image's range without the share `clipped` of its pixels at each end.
Range range_in(Job& job, const Value& image, double clipped) {
  if (clipped > 0) return percentiles_of(job, image, clipped, 1 - clipped);
  const Moments values = moments_of(job, image);
  return values.count > 0 ? Range{values.min, values.max} : Range{};
}

void plan_rescale(Job& job) {
  Value image = intensity_input(job);
  const DType dtype = chosen_dtype(job, DType::uint8);
  const Range to = !job.parameter("to").is_none() ? range_parameter(job, "to")
                   : traits(dtype).is_float       ? Range{0, 1}
                                                  : range_of(dtype);
  const double clipped = job.parameter("clip").real() / 100;
  const bool symmetric = job.parameter("symmetric").boolean();
  const bool given = !job.parameter("range").is_none();
  if (given && (clipped > 0 || symmetric)) refuse("--range rules out --clip and --symmetric");
  if (!given && !symmetric) image = minus_offset(job, image, large_offset(job, image));
  Range from = given ? range_parameter(job, "range") : range_in(job, image, clipped);
  if (symmetric) {
    const double reach = std::max(std::abs(from.low), std::abs(from.high));
    from = reach > 0 ? Range{-reach, reach} : Range{-1, 1};
  }
  if (from.low == from.high) from.high += std::max(1.0, std::abs(from.low) * 1e-6);

  const auto stretch = [](auto pixel, auto start, auto scale, auto base, auto low, auto high) {
    const auto value = (pixel - start) * scale + base;
    return std::isnan(pixel) ? pixel : std::fmin(std::fmax(value, low), high);
  };
  const Attributes numbers =
      Attributes::group({{"start", from.low},
                         {"scale", (to.high - to.low) / (from.high - from.low)},
                         {"base", to.low},
                         {"low", std::min(to.low, to.high)},
                         {"high", std::max(to.low, to.high)}});
  const char* text =
      "image != image ? image : fmin(fmax((image - start) * scale + base, low), high)";
  job.set_output("image",
                 add_point(job, {text, on_host(stretch), numbers, dtype}, {{"image", image}}));
}

}  // namespace

Operation threshold() {
  OperationDescriptor about;
  about.name = "improc.threshold";
  about.summary = "Makes a mask: 255 above a level, and 0 elsewhere";
  about.details =
      "A method finds a level for each plane and channel: otsu where objects and background are "
      "both common, li for objects of unequal brightness, and triangle for a few faint ones. They "
      "leave out NaN and infinite pixels, and give a blank plane an empty mask. A NaN pixel is "
      "always 0.";
  about.inputs = {{"image", "An image or stack"}};
  about.outputs = {{"mask", "uint8"}, {"levels", "The level used for each plane", Kind::table}};
  about.parameters = {Parameter::real("level", "A number, or a method that finds one")
                          .or_words({"otsu", "li", "triangle"})
                          .by_default("otsu"),
                      Parameter::flag("invert", "Give 255 at or below the level, for dark objects"),
                      volume_flag("Find one level for each volume, not for each plane")};
  about.example = {"cells.tif --level otsu -o mask.png", {Spec::array(DType::uint8, {37, 53})}};
  return {about, plan_threshold};
}

Operation rescale() {
  const auto ends = [](const char* name, const char* summary) {
    return Parameter::of(Parameter::Type::reals, name, summary).optional();
  };
  OperationDescriptor about;
  about.name = "improc.rescale";
  about.summary = "Stretches the values over a new range, to view a signed or float result";
  about.details =
      "One range serves all planes and channels, so they stay comparable. Values beyond it are "
      "clamped. NaN stays NaN in a float type, and gives 0 in an integer one.";
  about.inputs = {{"image", "An image or stack"}};
  about.outputs = {{"image", "The stretched values"}};
  about.parameters = {
      ends("range",
           "low,high: the values to stretch. By default the least and greatest finite ones"),
      ends("to", "low,high: what they become. By default an integer type's range, or 0,1"),
      Parameter::real("clip", "The share of pixels at each end to leave outside the range")
          .between(0, 49)
          .unit("percent")
          .by_default(0),
      Parameter::flag("symmetric", "Widen the range so that zero lands in its middle"),
      dtype_parameter("The result's type; by default uint8")};
  about.example = {"edges.tif --symmetric -o edges.png", {Spec::array(DType::int16, {37, 53})}};
  about.agreement = {Agreement::Rule::relative, 1e-6};
  return {about, plan_rescale};
}

}  // namespace plenor::improc
