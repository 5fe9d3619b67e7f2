// Operations that keep some connected sets of pixels: objects by size and place, holes, and maxima.
#include "objects/objects.hpp"
#include "operations.hpp"
#include "plenor/plugin/point.hpp"

namespace plenor::improc {
namespace {

using namespace plugin;

Parameter area_parameter(const char* name, const char* summary) {
  return Parameter::real(name, summary).at_least(0).unit("pixels").optional();
}

Parameter physical_flag() {
  return Parameter::flag("physical", "Areas and volumes are in the unit of the pixel size");
}

/// The areas, in pixels, that --min-area and --max-area allow.
Range allowed_areas(const Job& job, const Value& image, int z) {
  double pixel = 1;
  if (job.parameter("physical").boolean()) {
    if (!image.spec().attributes.has("pixel_size") && !job.parameters().has("spacing")) {
      refuse("--physical: ", image.origin(), " has no pixel size; give one with --spacing");
    }
    for (const double side : spacing_of(job, image, z)) pixel *= side;
  }
  const auto bound = [&](const char* name, double otherwise) {
    return job.parameters().has(name) ? job.parameter(name).real() / pixel : otherwise;
  };
  // Rounding must not drop an object whose area is just the bound.
  const Range areas{bound("min_area", 0) * (1 - 1e-12), bound("max_area", HUGE_VAL) * (1 + 1e-12)};
  if (areas.low > areas.high) refuse("--min-area is larger than --max-area");
  return areas;
}

void plan_select(Job& job) {
  const Value input = image_input(job, "labels");
  if (traits(input.dtype()).is_float) {
    fail(input.origin(), " is ", input.dtype(), ", but labels and masks are integers");
  }
  const int z = depth_axis(job, input);
  require_labels_of_volume(input, z);
  const Range areas = allowed_areas(job, input, z);
  const std::string& border = job.parameter("border").text();

  Value labels = input;
  std::vector<Object> objects = objects_of(job, {labels}, z);
  const std::uint64_t first = objects.empty() ? 0 : objects.front().label;
  const bool is_mask = !holds_labels(input.spec()) &&
                       std::all_of(objects.begin(), objects.end(),
                                   [&](const Object& object) { return object.label == first; });
  if (is_mask) {
    labels = labelled(job, input, z, z < 0 ? 2 : 3);
    objects = objects_of(job, {labels}, z);
  }
  LabelMap map(groups_of(input.spec(), z));
  for (const Object& object : objects) {
    const bool touches =
        object.touches_border(input.spec(), z < 0 || border == "clear-sides" ? 2 : 3);
    if (border != "keep" && touches != (border == "only")) continue;
    if (object.area < areas.low || object.area > areas.high) continue;
    map.add(object.group, object.label, is_mask ? first : object.label);
  }
  job.set_output("labels", std::move(map).apply(job, labels, input.spec()));
}

void plan_fill(Job& job) {
  const Value mask = image_input(job, "mask");
  const int z = depth_axis(job, mask);
  const Range areas = allowed_areas(job, mask, z);
  const PointStep inverting{"a == 0 || a != a ? 255 : 0",
                            on_host([](auto a) { return a == 0 || std::isnan(a) ? 255 : 0; }),
                            {},
                            DType::uint8};
  const Value gaps = labelled(job, add_point(job, inverting, {{"a", mask}}), z, 1);
  LabelMap stays(groups_of(mask.spec(), z));
  for (const Object& gap : objects_of(job, {gaps}, z)) {
    if (gap.touches_border(mask.spec(), z < 0 ? 2 : 3) || gap.area > areas.high) {
      stays.add(gap.group, gap.label, 1);
    }
  }
  const Value background = std::move(stays).apply(job, gaps, derived(mask.spec(), DType::uint8));
  job.set_output("mask", add_point(job, inverting, {{"a", background}}));
}

/// The greatest value among the neighbours of each pixel, and itself. NaN is passed over.
Value greatest(Job& job, const Value& image, int z, Attributes window = {}) {
  return job.call("improc.dilate", {{"image", image}}, window.set("3d", z >= 0));
}

/// 1 where no neighbour is higher, and nothing within --radius, above --level.
Value candidates_for_maxima(Job& job, const Value& image, int z) {
  const Value near = greatest(job, image, z);
  Attributes ball;
  for (const char* name : {"radius", "spacing"}) {
    if (job.parameters().has(name)) ball.set(name, job.parameter(name));
  }
  const Attributes& level = job.parameter("level");
  const PointStep topping{
      "a >= b && a >= c && !(a <= level) ? 1 : 0", on_host([](auto a, auto b, auto c, auto low) {
        return a >= b && a >= c && !(a <= low) ? 1 : 0;
      }),
      Attributes::group({{"level", level.is_none() ? std::nan("") : level.real()}}), DType::uint8};
  const Value within = ball.has("radius") ? greatest(job, image, z, ball) : image;
  return job.keep(add_point(job, topping, {{"a", image}, {"b", near}, {"c", within}}));
}

void plan_maxima(Job& job) {
  const Value image = job.keep(intensity_input(job));
  const int z = depth_axis(job, image);
  const Value candidates = candidates_for_maxima(job, image, z);
  // A level top is no maximum if it goes on, at the same height, into pixels that are no
  // candidates.
  const PointStep hiding{"b != 0 ? NAN : a",
                         on_host([](auto a, auto b) { return b != 0 ? NAN : a; }),
                         {},
                         float_for(image.dtype())};
  const Value others = greatest(job, add_point(job, hiding, {{"a", image}, {"b", candidates}}), z);
  const PointStep reaching{
      "b >= a ? 1 : 0", on_host([](auto a, auto b) { return b >= a ? 1 : 0; }), {}, DType::uint8};
  const Value goes_on = add_point(job, reaching, {{"a", image}, {"b", others}});

  const Value tops = labelled(job, candidates, z, z < 0 ? 2 : 3);
  const Groups groups = groups_of(image.spec(), z);
  const Index everything = image.shape().volume() / groups.count();
  std::vector<std::uint64_t> counts(groups.count());
  LabelMap numbers(groups);
  for (const Object& top : objects_of(job, {tops, goes_on}, z)) {
    if (top.high > 0 || top.area == static_cast<double>(everything)) continue;
    numbers.add(top.group, top.label, ++counts[top.group]);
  }
  job.set_output("labels", std::move(numbers).apply(job, tops, labels_like(image.spec(), z)));
}

}  // namespace

Operation selecting() {
  OperationDescriptor about;
  about.name = "improc.select";
  about.summary = "Keeps the objects of some sizes, or those that are clear of the border";
  about.details =
      "The objects that stay keep their labels, and the rest become 0. In a mask, which has one "
      "value beside 0, an object is a connected set of pixels.";
  about.inputs = {{"labels", "Labels, or a mask"}};
  about.outputs = {{"labels", "The same, without the other objects"}};
  about.parameters = {
      area_parameter("min_area", "The least area or volume to keep"),
      area_parameter("max_area", "The greatest to keep"),
      physical_flag(),
      Parameter::choice("border",
                        "What becomes of objects that touch the border. clear-sides spares those "
                        "that touch just the first or last plane; only drops all the others",
                        {"keep", "clear", "clear-sides", "only"}),
      spacing_parameter(),
      volume_flag("Objects reach through the volume")};
  about.example = {"labels.tif --min-area 30 --border clear -o kept.tif",
                   {Spec::array(DType::uint8, {37, 53})},
                   Attributes::group({{"min_area", 8}})};
  return {about, plan_select};
}

Operation filling() {
  OperationDescriptor about;
  about.name = "improc.fill";
  about.summary = "Fills the holes in a mask";
  about.details =
      "A hole is background from which no path across pixels' sides leads to the border.";
  about.inputs = {{"mask", "Objects are not 0"}};
  about.outputs = {{"mask", "uint8: 255 in the objects and their holes"}};
  about.parameters = {area_parameter("max_area", "Leave holes that are larger than this"),
                      physical_flag(), spacing_parameter(),
                      volume_flag("Fill only the holes that are closed across planes too")};
  about.example = {"mask.tif -o filled.tif", {Spec::array(DType::uint8, {37, 53})}};
  return {about, plan_fill};
}

Operation maxima() {
  OperationDescriptor about;
  about.name = "improc.maxima";
  about.summary = "Labels the local maxima, as spots to measure or as seeds for a watershed";
  about.details =
      "A maximum is a connected set of equal pixels whose neighbours, corners included, are all "
      "lower. NaN is passed over, and a blank image has none.";
  about.inputs = {{"image", "An image or stack"}};
  about.outputs = {{"labels", "int32: a label for each maximum, and 0 elsewhere"}};
  about.parameters = {
      Parameter::real("radius",
                      "Nothing within this distance may be higher, in the unit of the pixel size")
          .above(0)
          .optional(),
      Parameter::real("level", "Maxima must be above this value").optional(), spacing_parameter(),
      volume_flag("Compare across planes too")};
  about.example = {"spots.tif --radius 3 --level 100 -o peaks.tif",
                   {Spec::array(DType::uint8, {37, 53})}};
  return {about, plan_maxima};
}

}  // namespace plenor::improc
