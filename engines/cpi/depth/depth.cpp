// cpi.depth: depth from focus, and what follows from it.
#include <limits>

#include "depth/peaks.hpp"
#include "floats.hpp"
#include "operations.hpp"
#include "plenor/math/interpolation.hpp"
#include "quantile.hpp"
#include "render/canvas.hpp"
#include "render/font.hpp"

namespace plenor::cpi {
namespace {

using namespace plugin;

constexpr float unknown = std::numeric_limits<float>::quiet_NaN();

std::vector<double> read_depths(const Job& job, const Value& stack) {
  const bool is_given = !job.parameter("z").is_none();
  const Attributes& found =
      is_given ? job.parameter("z") : stack.spec().attributes["coordinates"]["z"];
  if (found.type() != Attributes::Type::reals && found.type() != Attributes::Type::integers) {
    refuse(stack.origin(),
           " does not record its planes' depths: give --z, or keep stacks as HDF5 or TIFF");
  }
  std::vector<double> depths = found.numbers();
  const auto reject = [&](const auto&... cause) {
    if (is_given) refuse("--z: ", cause...);
    fail(stack.origin(), ": ", cause...);
  };
  if (static_cast<Index>(depths.size()) != stack.shape()[0]) {
    reject("there are ", depths.size(), " depths for ", stack.shape()[0], " planes");
  }
  for (std::size_t z = 1; z < depths.size(); ++z) {
    const double step = (depths[z] - depths[z - 1]) * (depths[1] > depths[0] ? 1 : -1);
    if (step > 0 && std::isfinite(step)) continue;
    reject("the depths must rise or fall throughout, but ", depths[z], " follows ", depths[z - 1]);
  }
  return depths;
}

/// Over (y, x): each pixel from between the two planes around its depth.
class AllInFocusPass : public Pass {
 public:
  AllInFocusPass(Spec image, std::vector<double> depths)
      : image_(std::move(image)), depths_(std::move(depths)) {}

  Layout layout() const override {
    Layout layout;
    layout.label = "joining the planes";
    layout.domain = image_.shape;
    layout.cost = static_cast<double>(depths_.size());
    layout.outputs = {{image_}};
    return layout;
  }

  void footprint(const Region& tile, const Device& /*device*/,
                 Footprint& footprint) const override {
    footprint.reads(0, {{0, tile.start[0], tile.start[1]},
                        {static_cast<Index>(depths_.size()), tile.size[0], tile.size[1]}});
  }

  void map_host(Tile& tile) const override {
    const Index pixels = tile.region().volume();
    const auto* stack = tile.input(0).data<float>();
    const auto* depth = tile.input(1).data<float>();
    auto* image = tile.output().data<float>();
    const bool rising = depths_[1] > depths_[0];
    for (Index i = 0; i < pixels; ++i) {
      const auto next = std::partition_point(depths_.begin() + 1, depths_.end() - 1,
                                             [&](double z) { return (z < depth[i]) == rising; });
      const double share = std::clamp((depth[i] - next[-1]) / (next[0] - next[-1]), 0.0, 1.0);
      const float* after = stack + (next - depths_.begin()) * pixels + i;
      image[i] = lerp(after[-pixels], *after, static_cast<float>(share));
    }
  }

 private:
  Spec image_;
  std::vector<double> depths_;
};

/// The length of a pixel in the scene: as given, or as the stack was made.
double pitch_of(const Job& job, const Attributes& stack) {
  if (!job.parameter("pitch").is_none()) return job.parameter("pitch").real();
  const Attributes& magnification = stack["made_by"]["parameters"]["mag_a"];
  const double bin = stack["bin_a"].is_number() ? stack["bin_a"].real() : 1;
  return magnification.is_number() && magnification.real() != 0
             ? bin / std::abs(magnification.real())
             : bin;
}

Value cloud_of(Job& job, const Peaks& peaks, const std::vector<float>& image, double pitch) {
  const float white = white_of(image);
  const double least_confidence = job.parameter("min_confidence").real();
  const double least_brightness = job.parameter("min_brightness").real();
  std::vector<float> points;
  for_each_position(Region::whole({peaks.rows, peaks.columns}), 2, [&](const Shape& at) {
    const Index i = at[0] * peaks.columns + at[1];
    const bool exists = peaks.confidence[i] >= least_confidence &&
                        std::max(image[i] / white, 0.0F) >= least_brightness;
    const auto place = [&](Index pixel, Index extent) {
      return exists ? static_cast<float>(static_cast<double>(2 * pixel + 1 - extent) / 2 * pitch)
                    : unknown;
    };
    const float level = saturate<std::uint8_t>(255 * image[i] / white);
    points.insert(points.end(), {place(at[1], peaks.columns), place(at[0], peaks.rows),
                                 exists ? peaks.depth[i] : unknown, level, level, level});
  });
  return job.make_array(Spec::array(DType::float32, {peaks.rows, peaks.columns, 6}, "YXC"),
                        points.data());
}

Value picture_of(Job& job, const Peaks& peaks, const std::vector<float>& image,
                 const std::vector<double>& depths) {
  constexpr Index gap = 24;
  constexpr Index side = 384;
  const auto [near, far] = std::minmax(depths.front(), depths.back());
  const float white = white_of(image);
  std::array<std::vector<Rgb>, 3> panels;
  for (std::size_t i = 0; i < image.size(); ++i) {
    const bool is_sure = peaks.confidence[i] >= job.parameter("min_confidence").real();
    panels[0].push_back(grey(image[i] / white));
    panels[1].push_back(is_sure ? ramp((peaks.depth[i] - near) / (far - near)) : Rgb{});
    panels[2].push_back(grey(peaks.confidence[i]));
  }
  Rectangle area = fitted({gap, gap + Canvas::line_height, side, side}, peaks.rows, peaks.columns);
  const Index below = area.top + area.height + 8;
  Canvas canvas(3 * side + 4 * gap, below + Canvas::line_height + gap + 10);
  const std::array<std::array<std::string, 3>, 3> labels{
      {{"all in focus", "0", short_text(white, 3)},
       {"depth; black where unsure", short_text(near, 5), short_text(far, 5)},
       {"confidence", "0", "1"}}};
  for (std::size_t p = 0; p < panels.size(); ++p, area.left += side + gap) {
    const auto& [title, low, high] = labels[p];
    canvas.write(area.left, gap, title);
    canvas.image(area, panels[p], peaks.columns);
    for (Index x = 0; x < side; ++x) {
      canvas.fill({area.left + x, below, 1, 10},
                  (p == 1 ? ramp : grey)(static_cast<double>(x) / side));
    }
    canvas.write(area.left, below + 16, low, Canvas::faint);
    canvas.write(area.left + side - Canvas::letter_width * static_cast<Index>(high.size()),
                 below + 16, high, Canvas::faint);
  }
  return canvas.as_picture(job);
}

Value read_stack(Job& job) {
  Value stack = job.input("stack");
  const Shape& shape = stack.shape();
  if (shape.rank() != 3 || stack.dtype() == DType::bit || shape.volume() == 0) {
    fail(stack.origin(),
         ": expected a stack (z, y, x), as cpi.reconstruct makes it, but this is a ", stack.spec());
  }
  if (shape[0] < 3)
    fail(stack.origin(), ": a focus shows only among 3 planes or more, and this has ", shape[0]);
  return stack;
}

Peaks measure(Job& job, const Value& planes, const std::vector<double>& depths) {
  FocusScales scales{job.parameter("sigma").real(), job.parameter("window").real()};
  const Value details = details_of(job, planes, scales.detail);
  const Attributes& given = job.parameter("sigma_z");
  scales.planes = given.is_none() ? fitting_width(job, details) : given.real();
  std::vector<double> measured;
  for (const Index z : measured_planes(planes.shape()[0], scales.planes))
    measured.push_back(depths[z]);
  return find_peaks(job, sharpness_of(job, details, scales), measured);
}

void plan(Job& job) {
  const Value stack = read_stack(job);
  const std::vector<double> depths = read_depths(job, stack);
  const Value planes =
      as_floats(job, job.relabel(stack, Spec::array(stack.dtype(), stack.shape(), "ZYX")));
  Peaks peaks = measure(job, planes, depths);
  const double least = job.parameter("min_confidence").real();
  const auto is_sure = [&](float confidence) { return confidence >= least; };
  if (std::none_of(peaks.confidence.begin(), peaks.confidence.end(), is_sure)) {
    job.warn(concat("no pixel reaches a confidence of ", least,
                    ": nothing comes into focus in this stack, or it needs more frames"));
  }
  // A faint object's own peak is still a better guess than another object's depth.
  fill_from_neighbours(peaks, least / 2);

  Spec image = Spec::array(DType::float32, {peaks.rows, peaks.columns}, "YX");
  if (Attributes size = stack.spec().attributes["pixel_size"]; size.is_group()) {
    size.erase("z");
    image.attributes.set("pixel_size", size);
  }
  const Value focused = job.keep(
      job.add<AllInFocusPass>({planes, job.make_array(image, peaks.depth.data())}, image, depths));
  job.set_output("all_in_focus", focused);
  job.set_output("confidence", job.make_array(image, peaks.confidence.data()));
  if (job.wants("cloud")) {
    job.set_output("cloud", cloud_of(job, peaks, job.read<float>(focused),
                                     pitch_of(job, stack.spec().attributes)));
  }
  if (job.wants("picture"))
    job.set_output("picture", picture_of(job, peaks, job.read<float>(focused), depths));
  for (std::size_t i = 0; i < peaks.depth.size() && job.parameter("sparse").boolean(); ++i) {
    if (!is_sure(peaks.confidence[i])) peaks.depth[i] = unknown;
  }
  job.set_output("depth", job.make_array(image, peaks.depth.data()));
}

}  // namespace

Operation depth() {
  OperationDescriptor about;
  about.name = "cpi.depth";
  about.summary = "Finds each pixel's depth in a stack, and an image that is sharp everywhere";
  about.details =
      "A pixel's depth is where its surroundings are sharpest, between planes too. Only edges and "
      "texture show a focus, so a pixel without any takes the depth of the nearest that has; its "
      "confidence stays low. The cloud's x and y count from the middle of the image.";
  about.inputs = {{"stack", "Planes (z, y, x) in the order of their depths"}};
  about.outputs = {
      {"depth", "float32 (y, x), in the unit of z"},
      {"confidence", "float32 from 0 to 1: how far the focus stands above noise and any rival"},
      {"all_in_focus", "float32: each pixel from the plane at its depth"},
      {"cloud", "x, y, z and grey of the confident, bright pixels; NaN elsewhere", Kind::array,
       "cloud"},
      {"picture", "The three images side by side, labelled", Kind::array, "picture"}};
  about.outputs[2].is_score = about.outputs[1].is_score = true;
  about.parameters = {
      Parameter::of(
          Parameter::Type::reals, "z",
          "The planes' depths, as first:last:count or a list; by default as the file records")
          .optional(),
      Parameter::real("sigma", "Smooths the planes; larger for noisy stacks")
          .between(0.3, 64)
          .unit("pixels")
          .by_default(1.5),
      Parameter::real("window", "The Gaussian width over which sharpness is pooled")
          .between(0.3, 256)
          .unit("pixels")
          .by_default(4.5),
      Parameter::real("sigma_z", "Smooths along z; by default from how quickly the planes change")
          .between(0, 1000)
          .unit("planes")
          .optional(),
      Parameter::real("min_confidence", "What a pixel needs to count as measured")
          .between(0, 1)
          .by_default(0.3),
      Parameter::flag("sparse", "Leave the depth NaN below --min-confidence"),
      Parameter::real("min_brightness", "The share of white that a pixel needs to enter the cloud")
          .between(0, 1)
          .by_default(0.2),
      Parameter::real("pitch", "A pixel's length in the cloud; by default bin_a / |mag_a|")
          .above(0)
          .optional()};
  about.example = {"stack.h5 -o depth.tif -o all_in_focus=sharp.tif -o depth.png -o cloud.ply",
                   {Spec::array(DType::float32, {9, 21, 19}, "ZYX")},
                   Attributes::group({{"z", "0:80:9"}, {"min_confidence", 0.0}, {"window", 1.5}})};
  about.agreement = {Agreement::Rule::score, 1e-3};
  return {about, plan};
}

}  // namespace plenor::cpi
