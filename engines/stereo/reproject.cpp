// stereo.cloud and stereo.depth: from disparities to points in the left camera's axes.
#include <cmath>

#include "calibration.hpp"
#include "disparity.hpp"
#include "kernels.hpp"
#include "operations.hpp"
#include "plenor/math/interpolation.hpp"

namespace plenor::stereo {
namespace {

using Point = std::array<float, 3>;

constexpr std::array geometry_flags{"focal", "baseline", "cx", "cy", "doffs"};

/// What the flags leave out is as in `recorded`, if there is that.
Views views_from_flags(const Attributes& given, const Window& size,
                       const std::optional<Views>& recorded) {
  for (const char* needed : {"focal", "baseline"}) {
    if (!given.has(needed) && !recorded) {
      refuse("--", needed,
             " is missing, and the map does not record its views: give --calib, or --focal and "
             "--baseline");
    }
  }
  Matrix4 q = Matrix4::identity();
  q[0][3] = -static_cast<double>(size.columns - 1) / 2;
  q[1][3] = -static_cast<double>(size.rows - 1) / 2;
  q[2][2] = q[3][3] = 0;
  q[3][2] = 1;
  if (recorded) q = recorded->q;
  if (given.has("focal")) q[2][3] = given["focal"].real();
  if (given.has("cx")) q[0][3] = -given["cx"].real();
  if (given.has("cy")) q[1][3] = -given["cy"].real() * q[1][1];
  if (given.has("doffs")) q[3][3] = given["doffs"].real() * q[3][2];
  if (!given.has("baseline")) return {q, {}, recorded->unit};
  q[3] = q[3] * (1 / std::abs(q[3][2]) / given["baseline"].real());
  return {q};
}

/// A map that records its views is taken in no others.
Views views_for(const Job& job, const Value& map) {
  const Attributes& given = job.parameters();
  for (const char* flag : geometry_flags) {
    if (given.has(flag) && given.has("calib")) refuse("give --calib or --", flag, ", not both");
  }
  std::optional<Views> recorded = recorded_views(map);
  const bool is_resized =
      recorded && concat(recorded->size[0], 'x', recorded->size[1]) != size_text(map.spec());
  if (is_resized && given.has("focal")) recorded.reset();
  if (recorded) require_unchanged_size(map, *recorded);

  const std::optional<Calibration> calibration = Calibration::read(job, map, true);
  const Attributes& maker = map.spec().attributes["made_by"];
  const bool was_rectified_here =
      recorded || (maker["operation"] == "stereo.match" && maker["parameters"].has("calib"));
  Views views = calibration ? calibration->views(!was_rectified_here)
                            : views_from_flags(given, Window(map.spec()), recorded);
  if (recorded) {
    require_same_views(map, *recorded, views,
                       calibration ? "--calib and its options" : "the flags");
  } else if (calibration && !was_rectified_here && calibration->assumes_zoom()) {
    refuse(map.origin("the map"),
           " does not record its views, and those of --calib depend on --alpha. Give the one that "
           "it was matched with, or --alpha none. A map in TIFF or HDF5 keeps that record");
  }
  if (given.has("baseline_unit")) views.unit = given["baseline_unit"].text();
  return views;
}

/// A baseline of no stated unit can only be metres if it is at most 1. A longer one may as well be
/// centimetres, millimetres or the squares of a chessboard.
void convert(Views& views, const std::string& unit) {
  if (views.unit.empty() && views.baseline() > 1 + 1e-6) {
    refuse("the baseline is ", static_cast<float>(views.baseline()),
           " in no stated unit. Give --baseline-unit m, cm or mm. If it counts a chessboard's "
           "squares, give the --baseline in metres in place of --calib");
  }
  const auto per_metre = [](const std::string& name) {
    return name == "mm" ? 1000.0 : name == "cm" ? 100.0 : 1.0;
  };
  views.q[3] = views.q[3] * (per_metre(views.unit) / per_metre(unit));
  views.unit = unit;
}

/// NaN where the disparity is 0 or unknown, or puts the point at or beyond infinity.
Value reproject(Job& job, const Value& disparity, const Views& views) {
  std::array<float, 16> q{};
  for (std::size_t i = 0; i < q.size(); ++i) q[i] = static_cast<float>(views.q[i % 4][i / 4]);
  // Another program's Q may be made to look along -z.
  const bool keeps_behind = views.is_reversed();
  PixelPass::Steps steps{"reprojecting", with_pixels(disparity.spec(), DType::float32, 3), {}};
  steps.output.attributes.erase("pixel_size");
  if (!views.unit.empty()) steps.output.attributes.set("unit", views.unit);
  steps.on_host = [=](Tile& tile, const Window& part) {
    const auto* d = tile.input().data<float>();
    auto* points = tile.output().data<Point>();
    for (Index row = 0; row < part.frames * part.rows; ++row) {
      const auto y = static_cast<float>(part.top + row % part.rows);
      for (Index column = 0; column < part.columns; ++column, ++d) {
        const auto x = static_cast<float>(part.left + column);
        const auto scaled = [&](int i) {
          return q[i] * x + q[4 + i] * y + q[8 + i] * *d + q[12 + i];
        };
        const Point point{scaled(0) / scaled(3), scaled(1) / scaled(3), scaled(2) / scaled(3)};
        const bool finite =
            std::isfinite(point[0]) && std::isfinite(point[1]) && std::isfinite(point[2]);
        const bool known = *d != 0 && finite && (keeps_behind || point[2] > 0);
        *points++ = known ? point : Point{unknown, unknown, unknown};
      }
    }
  };
  steps.on_device = [=](Tile& tile, const Window& part) {
    tile.build(kernels::reproject)
        .launch("reproject", {part.columns, part.rows, part.frames}, {64, 2}, tile.input(),
                tile.output(), part.as_int4(), q, std::int32_t{keeps_behind ? 1 : 0});
  };
  return PixelPass::add(job, {disparity}, steps);
}

/// x, y and z, then red, green and blue from 0 to 255.
Value with_colour(Job& job, const Value& points, const Value& picture) {
  Spec spec = points.spec();
  spec.shape.back() = 6;
  const double gain = 255 / white_level(job, picture);
  const auto join = [gain, channels = Window(picture.spec()).channels](Tile& tile,
                                                                       const Window& part) {
    visit_dtype(tile.input(1).dtype, [&](auto zero) {
      const auto* colour = tile.input(1).data<decltype(zero)>();
      const auto* places = tile.input(0).data<float>();
      auto* output = tile.output().data<float>();
      for (Index i = 0; i < part.pixels(); ++i, colour += channels) {
        output = std::copy_n(places + 3 * i, 3, output);
        for (Index c = 0; c < 3; ++c) {
          *output++ =
              saturate<std::uint8_t>(gain * static_cast<double>(colour[channels < 3 ? 0 : c]));
        }
      }
    });
  };
  return PixelPass::add(job, {points, picture}, {"colouring", spec, join});
}

void plan_cloud(Job& job) {
  const Value disparity = read_disparity(job, "disparity", "scale");
  Views views = views_for(job, as_pictures(job, job.input("disparity"), "the disparity"));
  if (job.parameters().has("unit")) convert(views, job.parameter("unit").text());
  const Value points = reproject(job, disparity, views);
  job.set_output("points", points);
  if (!job.has_input("color")) return job.set_output("cloud", points);
  const Value picture = as_pictures(job, job.input("color"), "--color");
  require_same_pixels(disparity.spec(), job.input("disparity").origin("the disparity"),
                      picture.spec(), job.input("color").origin("--color"));
  job.set_output("cloud", with_colour(job, points, picture));
}

void plan_depth(Job& job) {
  const Value disparity = read_disparity(job, "disparity", "scale");
  Views views = views_for(job, as_pictures(job, job.input("disparity"), "the disparity"));
  convert(views, "m");
  Spec spec = with_pixels(disparity.spec(), DType::float32);
  spec.attributes.set("unit", "m");
  const float farthest = job.parameters().has("max_depth")
                             ? static_cast<float>(job.parameter("max_depth").real())
                             : std::numeric_limits<float>::infinity();
  const auto distance_ahead = [farthest](Tile& tile, const Window& part) {
    const auto* points = tile.input().data<Point>();
    std::transform(points, points + part.pixels(), tile.output().data<float>(),
                   [&](const Point& point) {
                     return std::abs(point[2]) <= farthest ? std::abs(point[2]) : unknown;
                   });
  };
  const Value metres = PixelPass::add(job, {reproject(job, disparity, views)},
                                      {"taking depth", spec, distance_ahead});
  job.set_output("metres", metres);
  job.set_output(
      "millimetres",
      to_fixed_point(
          job, metres, 1000, Attributes::group({{"unit", "mm"}}), "m",
          "Write TIFF, PFM, npy or HDF5, or leave out what is further with --max-depth 65"));
}

OperationDescriptor common_descriptor(const std::string& example_output) {
  const auto in_pixels = [](const char* name, const char* summary) {
    return Parameter::real(name, summary).unit("pixels").optional();
  };
  OperationDescriptor descriptor;
  descriptor.inputs = {
      {"disparity",
       "A map in the left view, or a stack of them. One that records its views needs no --calib"}};
  descriptor.parameters = Calibration::parameters();
  descriptor.parameters.insert(
      descriptor.parameters.end(),
      {in_pixels("focal", "The focal length, in place of --calib").above(0),
       Parameter::real("baseline", "The distance between the cameras").above(0).optional(),
       in_pixels("cx", "The principal point's column; the centre by default"),
       in_pixels("cy", "The principal point's row; the centre by default"),
       in_pixels("doffs", "The right principal point's column less the left's"),
       Parameter::choice("baseline_unit",
                         "Of the baseline or T, if --calib does not fix it and it is over 1",
                         {"m", "cm", "mm"})
           .optional(),
       scale_parameter("scale", "the map"), min_disparity_parameter()});
  descriptor.example = {"disparity.tif --focal 700 --baseline 0.12 " + example_output,
                        {Spec::array(DType::float32, {37, 45})},
                        Attributes::group({{"focal", 700.0}, {"baseline", 0.12}})};
  descriptor.agreement = {Agreement::Rule::relative, 1e-5};
  return descriptor;
}

}  // namespace

plugin::Operation cloud() {
  OperationDescriptor descriptor = common_descriptor("-o cloud.ply");
  descriptor.name = "stereo.cloud";
  descriptor.summary = "Turns disparities into an ordered point cloud";
  descriptor.details =
      "x runs right, y down and z away from the left camera, in the baseline's unit unless --unit "
      "is given. A disparity of 0 or NaN has no point: PLY leaves it out, and the rest hold NaN.";
  descriptor.inputs.push_back({"color", "The rectified left picture", Input::Use::named});
  descriptor.outputs = {
      {"points", "float32 (rows, columns, 3)"},
      {"cloud", "The points, and with --color their red, green and blue", Kind::array, "cloud"}};
  descriptor.parameters.push_back(
      Parameter::choice("unit", "Convert the points to this unit", {"m", "cm", "mm"}).optional());
  return {descriptor, plan_cloud};
}

plugin::Operation depth() {
  OperationDescriptor descriptor = common_descriptor("--max-depth 20 -o depth.png");
  descriptor.example.parameters.set("max_depth", 20.0);
  descriptor.name = "stereo.depth";
  descriptor.summary = "Turns disparities into distances along the left camera's axis";
  descriptor.details = "A PNG or PGM file takes the millimetres, and other formats the metres.";
  descriptor.outputs = {{"metres", "float32, NaN where unknown"},
                        {"millimetres", "uint16, 0 where unknown", Kind::array, "picture"}};
  descriptor.parameters.push_back(
      Parameter::real("max_depth", "What is further becomes unknown; millimetres hold up to 65.535")
          .above(0)
          .unit("m")
          .optional());
  return {descriptor, plan_depth};
}

}  // namespace plenor::stereo
