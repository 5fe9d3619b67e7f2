// cpi.views: refocusing with only those rays that pass near one point of the aperture.
//
// A ray's place u in the aperture is how far it moves sideways from A's plane to B's.
#include "correlate/stored.hpp"
#include "operations.hpp"
#include "plenor/math/interpolation.hpp"
#include "quantile.hpp"
#include "render/canvas.hpp"
#include "render/font.hpp"

namespace plenor::cpi {
namespace {

using namespace plugin;

/// The input, and what is known of its pixels.
struct Source {
  Rays rays;
  std::array<Index, 2> bins;
  Aperture aperture;
  Attributes pixel_size;
};

Source source_of_frames(Job& job) {
  const Acquisition acquisition = read_acquisition(job);
  Correlation correlation = Correlation::read(job, acquisition);
  const std::vector<Value> frames = selected_frames(job, acquisition);
  if (job.parameter("differential").boolean()) {
    summarise(job, acquisition, frames, true).add_flicker(-1, correlation.flicker);
  }
  return {Rays::of(correlation, frames),
          {acquisition.a.bin, acquisition.b.bin},
          correlation.aperture(),
          acquisition.attributes["pixel_size"]};
}

Source source_of_gamma(Job& job, const Value& gamma) {
  check_gamma(gamma);
  const Attributes& given = job.parameters();
  const Attributes& recorded = gamma.spec().attributes;
  if (job.has_input("frames_b") || given["differential"].boolean() ||
      given["linearise"].boolean() || given.has("detrend") || given["bin_t"].integer() > 1 ||
      (given["rotate_b"].real() != 0 && given["rotate_b"] != recorded["rotate_b"])) {
    refuse(gamma.origin(), " is correlated already: a second input, --differential, --linearise, ",
           "--detrend, --bin-t and --rotate-b are for frames");
  }
  const auto bin = [&](const char* name) {
    const Index own = given[name].integer();
    return own > 1 && recorded[name].is_text() ? own : recorded_binning(gamma, name).value_or(own);
  };
  const std::array bins{bin("bin_a"), bin("bin_b")};
  const StoredGamma stored = read_gamma(job, gamma, bins, wanted_flips(job, recorded, false));
  return {{gamma.shape(), {stored.values}, windows_for(gamma.shape(), stored.aperture)},
          bins,
          stored.aperture,
          recorded["pixel_size"]};
}

/// The planes of A, of B and of the views.
using Geometry = std::vector<Plane>;

/// Calls `visit(j, k, u, i)` for each ray along an axis, with the output pixel i where it lands.
template <class Visit>
void for_each_ray(const Rays& rays, const Geometry& planes, char axis, Visit visit) {
  const Index size_a = rays.gamma[axis == 'y' ? 0 : 1];
  const Index size_b = rays.gamma[axis == 'y' ? 2 : 3];
  for (std::int32_t j = 0; j < size_a; ++j) {
    for (std::int32_t k = 0; k < size_b; ++k) {
      const auto crossing = [&](const Plane& plane) {
        return plane.p * (j - centre(size_a)) + plane.q * (k - centre(size_b)) +
               (axis == 'y' ? plane.shift_y : plane.shift_x);
      };
      visit(j, k, crossing(planes[1]) - crossing(planes[0]), crossing(planes[2]) + centre(size_a));
    }
  }
}

/// `count` points, `spacing` apart around the aperture's middle.
struct Viewpoints {
  Index count;
  double spacing;

  double place(Index number) const {
    return (static_cast<double>(number) - centre(count)) * spacing;
  }
};

AxisWeights view_weights(const Rays& rays, const Geometry& planes, char axis, Viewpoints points) {
  const Index size = rays.gamma[axis == 'y' ? 0 : 1];
  const double reach = planes[2].reach();
  AxisWeights weights{points.count, std::vector<std::vector<Tap>>(points.count * size)};
  for_each_ray(rays, planes, axis, [&](std::int32_t j, std::int32_t k, double u, double crossing) {
    const auto first = static_cast<Index>(std::max(0.0, crossing - reach + 1));
    const auto end = static_cast<Index>(std::min(static_cast<double>(size), crossing + reach + 1));
    for (Index view = 0; view < points.count; ++view) {
      const double share = tent((u - points.place(view)) / points.spacing);
      for (Index i = first; i < end && share > 0; ++i) {
        const double weight = share * tent(static_cast<double>(i) - crossing, reach);
        weights.taps[view * size + i].push_back({j, k, static_cast<float>(weight)});
      }
    }
  });
  return weights;
}

/// Where the mean of Γ over a ring of the aperture falls to a third of its height over the floor.
double aperture_radius(Job& job, const Rays& rays, const Geometry& planes) {
  constexpr Index rings = 32;
  const double step =
      std::max(1.0, 0.75 * static_cast<double>(std::max(rays.gamma[0], rays.gamma[1])) / rings);
  std::array<AxisWeights, 2> axes;
  for (const std::size_t axis : {0, 1}) {
    axes[axis].taps.resize(2 * rings + 1);
    for_each_ray(rays, planes, "yx"[axis], [&](std::int32_t j, std::int32_t k, double u, double) {
      if (std::abs(u) < step * rings)
        axes[axis].taps[rings + std::lround(u / step)].push_back({j, k, 1});
    });
  }
  const std::vector<float> image = job.read<float>(rays.fold(job, axes[0], axes[1]));
  std::vector<double> sums(rings);
  std::vector<double> areas(rings);
  for_each_position(Region::whole({2 * rings + 1, 2 * rings + 1}), 2, [&](const Shape& at) {
    const Index ring = std::lround(std::hypot(at[0] - rings, at[1] - rings));
    // Each ring takes in its neighbours, against the noise of the small ones.
    for (Index near = std::max<Index>(ring - 1, 0); near < std::min(ring + 2, rings); ++near) {
      sums[near] += image[at[0] * (2 * rings + 1) + at[1]];
      areas[near] += static_cast<double>(axes[0].taps[at[0]].size() * axes[1].taps[at[1]].size());
    }
  });
  std::vector<double> means;
  for (Index ring = 0; ring < rings && areas[ring] > 0; ++ring)
    means.push_back(sums[ring] / areas[ring]);
  const double level = lerp(std::max(0.0, quantile(means, 0.1)), quantile(means, 1), 1.0 / 3);
  const auto edge = std::find_if(std::max_element(means.begin(), means.end()), means.end(),
                                 [&](double mean) { return mean < level; });
  return step * std::max(1.0, static_cast<double>(edge - means.begin()) - 0.5);
}

/// All views to one scale, each where its point lies in the aperture.
Value sheet_of(Job& job, const Value& views, const std::array<Viewpoints, 2>& points) {
  constexpr Index gap = 8;
  const Shape& shape = views.shape();
  const std::vector<float> values = job.read<float>(views);
  const std::pair<float, float> range = range_of(values);
  const Index side = std::clamp<Index>(1400 / std::max(shape[0], shape[1]), 180, 280);
  const Rectangle image = fitted({0, 0, side, side}, shape[2], shape[3]);
  const Shape cell{image.height + Canvas::line_height + gap,
                   std::max<Index>(image.width, 180) + gap};
  Canvas canvas(shape[1] * cell[1] + gap, shape[0] * cell[0] + gap);
  const float* value = values.data();
  for_each_position(Region::whole(shape), 2, [&](const Shape& at) {
    std::vector<Rgb> colours(shape[2] * shape[3]);
    for (Rgb& colour : colours)
      colour = grey((*value++ - range.first) / (range.second - range.first));
    const Index left = gap + at[1] * cell[1];
    const Index top = gap + at[0] * cell[0];
    canvas.write(left, top,
                 concat("u = ", short_text(points[1].place(at[1]), 3), ", ",
                        short_text(points[0].place(at[0]), 3)));
    canvas.image({left, top + Canvas::line_height, image.width, image.height}, colours, shape[3]);
  });
  return canvas.as_picture(job);
}

void plan(Job& job) {
  const auto [z_a, z_b] = sensor_depths(job);
  const double z =
      job.parameter("focus").is_none() ? (z_a + z_b) / 2 : job.parameter("focus").real();
  const Value input = job.input("frames");
  const Source source =
      input.shape().rank() == 4 ? source_of_gamma(job, input) : source_of_frames(job);
  const Rays& rays = source.rays;
  const Geometry planes = planes_at(job, {z_a, z_b, z}, source.bins[0], source.bins[1]);
  const std::vector<std::int64_t> grid = job.parameter("grid").integers();
  const Shape shape{grid[1], grid[0], rays.gamma[0], rays.gamma[1]};
  job.promise("views", Spec::array(DType::float32, shape, "QQYX"));
  const auto bin = static_cast<double>(source.bins[0]);
  const bool is_given = !source.aperture.is_open();
  const double radius = is_given ? source.aperture.radius_on_b() * std::abs(planes[1].q)
                                 : aperture_radius(job, rays, planes);
  if (!is_given)
    job.note(concat("the aperture's radius is about ", short_text(radius * bin, 3),
                    " pixels; --aperture sets it, and leaves out the noise beyond it"));

  std::array<Viewpoints, 2> points{};  // along y and x
  Attributes attributes = Attributes::group({{"focus", z}, {"aperture", radius * bin}});
  for (const std::size_t axis : {0, 1}) {
    const Index count = grid[1 - axis];
    points[axis] = {count, 2 * radius / static_cast<double>(count)};
    std::vector<double> places;
    for (Index view = 0; view < count; ++view) places.push_back(points[axis].place(view));
    attributes.set(axis == 0 ? "u_y" : "u_x", places);
  }
  if (!source.pixel_size.is_none()) attributes.set("pixel_size", source.pixel_size);
  Value views = rays.fold(job, view_weights(rays, planes, 'y', points[0]),
                          view_weights(rays, planes, 'x', points[1]));
  views = job.relabel(views, Spec::array(DType::float32, views.shape(), "QQYX", attributes));
  job.set_output("views", views);
  if (job.wants("sheet")) job.set_output("sheet", sheet_of(job, views, points));
}

}  // namespace

Operation views() {
  OperationDescriptor about;
  about.name = "cpi.views";
  about.summary = "Shows the scene from a grid of points in the aperture";
  about.details =
      "A view is the plane --focus, made only of the rays near one point u of the aperture. An "
      "object at the depth z moves in it by u (focus - z) / (z_b - z_a) pixels. The input is "
      "frames, or the covariances of cpi.correlate. It takes the parameter file of cpi.inspect, "
      "in which --z has no effect. The grid covers --aperture. Without one, the grid's size is "
      "measured, which doubles the time.";
  about.inputs = acquisition_inputs();
  about.inputs[0].summary = "Frames as for cpi.reconstruct, or covariances (ya, xa, yb, xb)";
  about.outputs = {
      {"views", "float32 (point along y, point along x, y, x)"},
      {"sheet", "All views in one labelled picture, to one scale", Kind::array, "picture"}};
  about.parameters = acquisition_parameters();
  for (const Parameter& parameter : plane_parameters()) {
    if (parameter.name != "area") about.parameters.push_back(parameter);
  }
  about.parameters.insert(
      about.parameters.end(),
      {Parameter::of(Parameter::Type::size, "grid", "The points of view, across and down")
           .between(1, 31)
           .by_default("3"),
       Parameter::real("focus",
                       "The depth that stands still; by default midway between the sensors'")
           .optional()});
  for (const Parameter& parameter : Correlation::estimator_parameters()) {
    about.parameters.push_back(parameter);
  }
  const Attributes optics =
      Attributes::group({{"z_a", 0.0}, {"z_b", 100.0}, {"aperture", 5.0}, {"grid", "3x2"}});
  about.example = {"frames/ --z-a 0 --z-b 400 --grid 5 -o views.h5 -o views.png",
                   {Spec::array(DType::bit, {700, 9, 22}, "TYX")},
                   optics};
  about.trials = {{"covariances", {Spec::array(DType::float32, {9, 19, 7, 35}, "YXyx")}, optics}};
  about.agreement = {Agreement::Rule::relative, 1e-5};
  return {about, plan};
}

}  // namespace plenor::cpi
