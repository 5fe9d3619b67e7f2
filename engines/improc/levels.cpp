// Point operations whose levels may come from the image itself: threshold and rescale.
#include <numeric>

#include "distribution.hpp"
#include "operations.hpp"
#include "plenor/plugin/point.hpp"

namespace plenor::improc {
namespace {

using namespace plugin;

constexpr Index fine_bins = 65536;

/// Bins of whole values for each group of an integer image: one value to a bin, if there are few
/// enough.
std::vector<Bins> integer_bins(Job& job, const Value& image, const Groups& groups) {
  if (is_narrow(image.dtype())) return std::vector(groups.count(), bin_per_value(image.dtype()));
  const std::vector<Moments> moments = moments_of(job, image, groups);
  double count = 1;
  for (const Moments& group : moments) count = std::max(count, group.max - group.min + 1);
  count = std::min<double>(count, fine_bins);
  std::vector<Bins> bins;
  bins.reserve(moments.size());
  for (const Moments& group : moments) {
    const double width = std::ceil((group.max - group.min + 1) / count);
    bins.push_back({static_cast<Index>(count), {group.min, group.min + count * width}});
  }
  return bins;
}

/// `count` bins from each group's least finite value to its greatest.
std::vector<Bins> real_bins(Job& job, const Value& image, const Groups& groups, Index count) {
  std::vector<Bins> bins;
  for (const Moments& group : moments_of(job, image, groups)) {
    bins.push_back({count, group.count > 0 ? Range{group.min, group.max} : Range{}});
  }
  return bins;
}

/// NaN for a group without a finite value.
std::vector<double> otsu_levels(Job& job, const Value& image, const Groups& groups) {
  const bool real = traits(image.dtype()).is_float;
  const std::vector<Bins> bins =
      real ? real_bins(job, image, groups, 256) : integer_bins(job, image, groups);
  std::vector<double> levels(bins.size(), std::nan(""));
  for_each_histogram(job, image, groups, bins, [&](Index group, const Counts& counts) {
    if (const std::optional<std::size_t> bin = otsu_bin(counts)) {
      const double top = bins[group].edge(static_cast<Index>(*bin) + 1);
      levels[group] = top - (real ? bins[group].width() / 2 : 1);
    }
  });
  return levels;
}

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

void plan_threshold(Job& job) {
  const Value image = image_input(job);
  const bool otsu = job.parameter("level").is_text();
  const Groups groups(image.spec(), otsu ? axes_between_planes(job, image) : "");
  const std::vector<double> levels =
      otsu ? otsu_levels(job, image, groups) : std::vector{job.parameter("level").real()};
  if (otsu && levels.size() == 1) job.note(concat("Otsu's level is ", levels.front()));

  PointStep step =
      masking(job.parameter("invert").boolean(), narrowing_cast(image.dtype(), levels));
  std::vector<Argument> operands{{"image", image}};
  if (levels.size() == 1) {
    // Rounding to float32 must not carry a level such as 99.9999999 up to a pixel's value.
    step.numbers.set("level", traits(image.dtype()).is_float ? levels[0] : std::floor(levels[0]));
  } else if (fits_float32(image.dtype())) {
    const Spec spec = Spec::array(DType::float32, groups.shape(), image.spec().axes);
    const std::vector<float> singles(levels.begin(), levels.end());
    operands.push_back({"level", job.make_array(spec, singles.data())});
  } else {
    const Spec spec = Spec::array(DType::float64, groups.shape(), image.spec().axes);
    operands.push_back({"level", job.make_array(spec, levels.data())});
  }
  job.set_output("mask", add_point(job, step, operands));

  std::vector<Index> numbers(levels.size());
  std::iota(numbers.begin(), numbers.end(), 0);
  Attributes table = position_columns(image.spec(), groups, numbers);
  job.set_output("levels", job.make_content(Spec::table(), table.set("level", levels)));
}

/// The image's range without the share `clipped` of its pixels at each end.
Range range_in(Job& job, const Value& image, double clipped) {
  const Groups all(image.spec(), "");
  if (clipped == 0) return real_bins(job, image, all, 1).front().range;
  const bool real = traits(image.dtype()).is_float;
  const std::vector<Bins> bins =
      real ? real_bins(job, image, all, fine_bins) : integer_bins(job, image, all);
  Range range;
  for_each_histogram(job, image, all, bins, [&](Index /*group*/, const Counts& counts) {
    const auto low = static_cast<Index>(quantile_bin(counts, clipped).value_or(0));
    const auto high = static_cast<Index>(quantile_bin(counts, 1 - clipped).value_or(0));
    range = {bins[0].edge(low), bins[0].edge(high + 1) - (real ? 0 : 1)};
  });
  return range;
}

void plan_rescale(Job& job) {
  const Value image = image_input(job);
  const DType dtype = chosen_dtype(job, DType::uint8);
  const Range to = !job.parameter("to").is_none() ? range_parameter(job, "to")
                   : traits(dtype).is_float       ? Range{0, 1}
                                                  : range_of(dtype);
  const double clipped = job.parameter("clip").real() / 100;
  const bool symmetric = job.parameter("symmetric").boolean();
  const bool given = !job.parameter("range").is_none();
  if (given && (clipped > 0 || symmetric)) refuse("--range rules out --clip and --symmetric");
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
      "Otsu's method finds a level for each plane and channel. It leaves out NaN and infinite "
      "pixels, and gives a blank plane an empty mask. A NaN pixel is always 0.";
  about.inputs = {{"image", "An image or stack"}};
  about.outputs = {{"mask", "uint8"}, {"levels", "The level used for each plane", Kind::table}};
  about.parameters = {
      Parameter::real("level", "A number, or otsu to find the one that best splits the values")
          .or_words({"otsu"})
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
