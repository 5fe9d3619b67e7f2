// stereo.match: rectify, make grey, level the rows, match, and clean the map.
#include <cmath>
#include <numeric>

#include "alignment.hpp"
#include "calibration.hpp"
#include "denoise.hpp"
#include "disparity.hpp"
#include "matching.hpp"
#include "operations.hpp"
#include "range.hpp"

namespace plenor::stereo {
namespace {

constexpr Index largest_block = 255;

bool is_semi_global(const Job& job) { return job.parameter("method").text() == "sgm"; }
bool is_raw(const Job& job) { return job.parameter("raw").boolean(); }

std::int32_t small_parameter(const Job& job, std::string_view name) {
  return static_cast<std::int32_t>(job.parameter(name).integer());
}

std::int32_t window_radius(const Job& job, const Spec& picture) {
  const Index shorter_side = std::min(Window(picture).rows, Window(picture).columns);
  if (job.parameter("block").is_none()) {
    return static_cast<std::int32_t>(
        std::min<Index>(is_semi_global(job) ? 2 : 4, (shorter_side - 1) / 2));
  }
  const std::int32_t block = small_parameter(job, "block");
  if (block % 2 == 0) refuse("--block must be odd, so that it has a centre, but it is ", block);
  if (block > shorter_side) {
    refuse("--block ", block, " is larger than the pictures, which are ", size_text(picture));
  }
  if (block == 1 && is_semi_global(job)) refuse("--block must be at least 3 for --method sgm");
  return block / 2;
}

/// Candidates that no pixel can have are dropped.
void set_range(Search& search, Index first, Index count, Index width) {
  const Index begin = std::max(first, 1 - width);
  const Index end = std::min(first + count, width);
  if (begin >= end) {
    refuse("--min-disparity ", first, " with --disparities ", count,
           " finds no partner in pictures that are ", width, " pixels wide");
  }
  if (end - begin > most_disparities) refuse("--disparities is limited to ", most_disparities);
  search.first = static_cast<std::int32_t>(begin);
  search.count = static_cast<std::int32_t>(end - begin);
}

Search search_for(const Job& job, const Spec& picture, Index first, Index count) {
  Search search{};
  set_range(search, first, count, Window(picture).columns);
  search.radius = window_radius(job, picture);
  const auto check = [&](std::string_view name) {
    return is_raw(job) || job.parameter(name).is_text() ? -1 : small_parameter(job, name);
  };
  search.uniqueness = check("uniqueness");
  search.tolerance = check("left_right");
  search.step_penalty = small_parameter(job, "p1");
  search.jump_penalty = small_parameter(job, "p2");
  if (search.jump_penalty < search.step_penalty) {
    refuse("--p2 (", search.jump_penalty, ") must be at least --p1 (", search.step_penalty, ')');
  }
  // Large blocks take a lower cap, which keeps their sums in 16 bits, and so keeps their speed.
  const int area = (2 * search.radius + 1) * (2 * search.radius + 1);
  search.cap = job.parameter("prefilter").is_none() ? std::clamp(0x7FFF / area, 1, 15)
                                                    : small_parameter(job, "prefilter");
  if (is_raw(job)) search.cap = 0;
  return search;
}

/// Good pairs match in 70 to 95% of the columns that can see every candidate.
void warn_if_sparse(Job& job, const std::vector<std::int32_t>& known, const Search& search,
                    Index width) {
  constexpr double least_share = 0.4;
  const Index blind = std::max(search.first + search.count / 2, 0) + std::max(-search.first, 0) / 2;
  const auto matched = static_cast<double>(std::accumulate(known.begin(), known.end(), Index{0}));
  const auto rows = static_cast<double>(known.size());
  if (matched >= least_share * rows * static_cast<double>(std::max<Index>(width - blind, 1)))
    return;
  job.warn(
      concat("only ", std::lround(100 * matched / rows / static_cast<double>(width)),
             "% of the pixels matched. The views may be swapped or not rectified (see --calib), "
             "have little texture, or need disparities outside ",
             search.first, " to ", search.first + search.count - 1));
}

/// The vertical offset, if the pair has enough landmarks to tell and anything depends on them.
std::optional<VerticalOffset> measure_offset(Job& job, const GrayPair& gray) {
  const bool has_range =
      job.parameters().has("min_disparity") && job.parameters().has("disparities");
  if (is_raw(job) || (has_range && job.parameter("align").text() == "off")) return std::nullopt;
  return fit_offset(find_landmarks(job, gray.views, gray.shift), gray.views.left.spec());
}

/// Offsets of under a third of a pixel do less harm than resampling would.
Value levelled(Job& job, const Value& right, const std::optional<VerticalOffset>& offset) {
  if (!offset || job.parameter("align").text() == "off") return right;
  if (std::max(-offset->least, offset->most) < 1.0 / 3) return right;
  const auto tenths = [](double rows) { return std::round(rows * 10) / 10 + 0.0; };
  const double sign = offset->least + offset->most < 0 ? -1 : 1;
  const auto [from, to] = std::minmax({tenths(sign * offset->least), tenths(sign * offset->most)});
  job.note(concat("the right view lies ", from == to ? to_text(to) : concat(from, " to ", to),
                  " pixels ", sign > 0 ? "lower" : "higher", " than the left, as measured at ",
                  offset->support.size(),
                  " places. That is corrected, unless you give --align off"));
  return job.keep(remove_offset(job, right, *offset));
}

/// Runs the matcher and all that follows it. `left` is the left view in its own colours.
Value find_disparities(Job& job, const Value& left, const Pair& gray, const Search& search,
                       bool is_reversed) {
  const std::vector<Exposures> exposures =
      is_semi_global(job) ? measure_exposures(job, gray) : std::vector<Exposures>{};
  const Pair views = is_raw(job) ? gray : denoised(job, gray, exposures);
  Value disparity = is_semi_global(job)
                        ? match_semi_globally(job, views.left, views.right, search, exposures)
                        : match_blocks(job, views.left, views.right, search);
  if (!is_raw(job)) {
    const Index speckle_size = job.parameter("speckle_size").integer();
    if (speckle_size > 0) {
      disparity = remove_speckles(job, disparity, speckle_size,
                                  static_cast<float>(job.parameter("speckle_range").real()));
    }
    disparity = job.keep(disparity);
    warn_if_sparse(job, count_known(job, disparity), search, disparity.shape().back());
    if (is_semi_global(job) && job.parameter("median").text() == "on") {
      const bool has_colours = left.dtype() == DType::uint8 && Window(left.spec()).channels >= 3;
      disparity =
          take_medians(job, disparity, has_colours ? left : gray.left, exposures, is_reversed);
    }
  }
  if (!job.parameter("fill").boolean()) return disparity;
  disparity = job.keep(disparity);
  return fill_holes(job, disparity, count_known(job, disparity), is_reversed);
}

/// Rectifies the pair if it needs that, and gives the views that it is then in, if they are known.
std::optional<Views> put_in_views(Job& job, Pair& pair,
                                  const std::optional<Calibration>& calibration) {
  std::optional<Views> views = recorded_views(pair.left);
  if (!calibration) return views;
  if (views) {
    require_unchanged_size(pair.left, *views);
    require_same_views(pair.left, *views, calibration->views(false), "--calib and its options");
    return views;
  }
  if (!calibration->is_rectified()) pair = rectify_pair(job, pair, calibration->level_rig());
  views = calibration->views(false);
  pair.left = with_views(job, pair.left, *views);
  return views;
}

void plan_match(Job& job) {
  Pair pair = read_pair(job);
  const std::optional<Calibration> calibration = Calibration::read(job, pair.left, false);
  const std::optional<Views> views = put_in_views(job, pair, calibration);
  GrayPair gray = to_gray(job, pair);
  if (is_semi_global(job) || !is_raw(job)) {
    gray.views = {job.keep(gray.views.left), job.keep(gray.views.right)};
  }
  const std::optional<VerticalOffset> offset = measure_offset(job, gray);
  const Range range = range_for(job, calibration ? calibration->disparities() : 0, views,
                                offset ? offset->support : std::vector<Landmark>{});
  Search search = search_for(job, pair.left.spec(), range.first, range.count);
  search.shift = gray.shift;
  const int last = search.first + search.count - 1;
  if (job.wants("kitti") && (search.first < 0 || last > 255)) {
    refuse("KITTI's format holds disparities from 0 to 255, but these run from ", search.first,
           " to ", last, ": write TIFF, PFM, npy or HDF5");
  }
  job.set_output("left", pair.left);

  gray.views.right = levelled(job, gray.views.right, offset);
  const Value disparity =
      find_disparities(job, pair.left, gray.views, search, views && views->is_reversed());
  job.set_output("disparity", disparity);
  if (job.wants("picture")) {
    job.set_output("picture", colour_map(job, disparity, static_cast<float>(search.first),
                                         static_cast<float>(last)));
  }
  if (job.wants("kitti")) {
    job.set_output(
        "kitti", to_fixed_point(job, disparity, 256, Attributes::group({{"disparity_scale", 256}}),
                                "pixels", "Write TIFF, PFM, npy or HDF5"));
  }
}

std::vector<Parameter> parameters() {
  constexpr double far = 1 << 24;
  std::vector<Parameter> all{
      Parameter::choice("method",
                        "Semi-global matching on a census and gradient cost, or block matching",
                        {"sgm", "sad"}),
      Parameter::integer("min_disparity",
                         "The least disparity; may be negative. 0, or less if the scene needs it")
          .between(-far, far)
          .unit("pixels")
          .optional(),
      Parameter::integer(
          "disparities",
          "How many to try: the ndisp of --calib, or 64, or more if the scene needs them")
          .between(1, far)
          .optional(),
      Parameter::integer("block", "The odd side of the window: 9 for sad, 5 for sgm's census")
          .between(1, largest_block)
          .unit("pixels")
          .optional(),
      Parameter::flag(
          "raw", "The plain winners: no alignment, prefilter, checks, speckle removal or median"),
      Parameter::flag("fill", "Give each hole the smaller of its row's nearest disparities"),
      Parameter::choice("align", "Measure the vertical offset between the views, and remove it",
                        {"on", "off"}),
      Parameter::choice("median",
                        "sgm: a weighted median that follows edges and closes small holes",
                        {"on", "off"}),
      Parameter::integer("uniqueness", "How much more any other match must cost")
          .between(0, 1000)
          .unit("percent")
          .or_words({"off"})
          .by_default(10),
      Parameter::integer("left_right", "How far the right view's own match may differ")
          .between(0, most_disparities)
          .unit("pixels")
          .or_words({"off"})
          .by_default(1),
      Parameter::integer("speckle_size", "Remove patches of up to this size; 0 keeps all")
          .between(0, far)
          .unit("pixels")
          .by_default(50),
      Parameter::real("speckle_range", "The largest step between neighbours of one patch")
          .at_least(0)
          .unit("pixels")
          .by_default(1.0),
      Parameter::integer(
          "prefilter",
          "sad: the cap on the gradient, 15 or less in blocks over 45; 0 compares brightness")
          .between(0, 127)
          .optional(),
      Parameter::integer("p1", "sgm: the penalty for a step of one disparity")
          .between(0, 200)
          .by_default(12),
      Parameter::integer("p2", "sgm: the penalty for a larger jump; less across edges")
          .between(0, 200)
          .by_default(100),
      side_by_side_parameter()};
  const std::vector<Parameter> rig = Calibration::parameters();
  all.insert(all.end(), rig.begin(), rig.end());
  return all;
}

}  // namespace

plugin::Operation match() {
  OperationDescriptor descriptor;
  descriptor.name = "stereo.match";
  descriptor.summary = "Finds the disparity of each pixel in a stereo pair";
  descriptor.details =
      "The left pixel x matches the right pixel x - disparity. The pair must be rectified, or "
      "--calib rectifies it first. Two folders are paired by their files' names. Pixels that are "
      "hidden from one camera, or ambiguous, are NaN unless --fill is given.";
  descriptor.inputs = pair_inputs();
  descriptor.outputs = {
      {"disparity", "float32 pixels in the left view, NaN where unknown"},
      {"picture", "In colour: far is blue, near red and unknown black", Kind::array, "picture"},
      {"kitti", "uint16 of 256 times the disparity, 0 where unknown", Kind::array, "picture"},
      {"left", "The left view as it was matched, to colour a cloud with", Kind::array, "picture"}};
  descriptor.parameters = parameters();
  const Spec view = Spec::array(DType::uint8, {70, 61});
  descriptor.example = {"left.png right.png --disparities 20 --raw -o disparity.tif",
                        {view, view},
                        Attributes::group({{"disparities", 20}, {"raw", true}})};
  const Spec colour = Spec::array(DType::uint8, {21, 45, 3});
  descriptor.trials = {
      {"with checks",
       {colour, colour},
       Attributes::group({{"disparities", 12}, {"speckle_size", 0}, {"median", "off"}})},
      {"blocks",
       {colour, colour},
       Attributes::group(
           {{"method", "sad"}, {"block", 5}, {"disparities", 12}, {"speckle_size", 0}})}};
  // Semi-global paths are cut short in tiles that are narrower than the picture.
  descriptor.agreement = {Agreement::Rule::share, 0.02};
  return {descriptor, plan_match};
}

}  // namespace plenor::stereo
