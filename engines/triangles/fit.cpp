// triangles.fit: from the parameters to a fit, and from the fit to the outputs.
#include "fitter.hpp"
#include "operations.hpp"
#include "outputs.hpp"
#include "paint.hpp"
#include "plenor/math/metrics.hpp"
#include "target.hpp"

namespace plenor::triangles {
namespace {

using plugin::Job;
using plugin::Value;

constexpr Index usual_count = 200;
/// When a target or a time limit is to end the run.
constexpr Index open_count = 10000;

/// Turns the errors after each triangle into a table.
class Convergence : public plugin::Pass {
 public:
  explicit Convergence(Index elements) : elements_(static_cast<double>(elements)) {}

  plugin::Layout layout() const override {
    plugin::Layout layout;
    layout.label = "tabulating";
    layout.domain = {1};
    layout.outputs = {{Spec::table(), plugin::Combine::append, table_of(nullptr, 0)}};
    return layout;
  }

  void map_host(plugin::Tile& tile) const override {
    tile.append(0, table_of(tile.input().data<double>(), tile.input().region.volume()));
  }

 private:
  Attributes table_of(const double* errors, Index rows) const {
    std::vector<std::int64_t> counts;
    std::vector<double> decibels;
    for (Index row = 0; row < rows; ++row) {
      counts.push_back(row);
      decibels.push_back(psnr(errors[row] / elements_, 255));
    }
    return Attributes::group({{"triangles", counts}, {"psnr", decibels}});
  }

  double elements_;
};

double effort_of(const Attributes& effort) {
  if (!effort.is_text()) return effort.real();
  if (effort.text() == "medium") return 5;
  return effort.text() == "low" ? 1 : 8;
}

/// Each step of effort takes about 1.7 times as long.
FitSettings settings_of(const Job& job) {
  const auto integer_or = [&](const char* name, double otherwise) {
    return job.parameter(name).is_none() ? std::llround(otherwise) : job.parameter(name).integer();
  };
  const auto real = [&](const char* name) {
    return job.parameter(name).is_none() ? std::nullopt : std::optional(job.parameter(name).real());
  };
  const double effort = effort_of(job.parameter("effort"));
  const double work = std::pow(1.7, effort - 5);

  FitSettings settings;
  settings.target_psnr = real("target_psnr");
  settings.time_limit = real("time_limit");
  const bool open_ended = settings.target_psnr || settings.time_limit;
  settings.count = integer_or("count", open_ended ? open_count : usual_count);
  settings.structural = job.parameter("metric").text() == "ssim";
  settings.seed = job.parameter("seed").integer();
  const double expected = integer_or("count", open_ended ? 500 : usual_count);
  settings.search_side =
      integer_or("search_size", std::clamp(16 * std::sqrt(expected), 256.0, 768.0));
  // An odd number, which PoCL shares out more evenly.
  settings.swarms = integer_or("swarms", 2 * std::ceil(5 * std::pow(work, 0.7)) + 1);
  settings.swarm.particles = static_cast<std::int32_t>(job.parameter("particles").integer());
  settings.swarm.iterations = static_cast<std::int32_t>(integer_or("iterations", 20 + 2 * effort));
  settings.polish = integer_or("polish", 48 * std::pow(work, effort < 5 ? 1.3 : 0.65));
  settings.steps = static_cast<std::int32_t>(std::lround(32 * std::pow(work, 0.4)));
  settings.growth = std::clamp(0.1 / std::sqrt(work), 0.04, 0.5);
  if (settings.structural && settings.polish == 0) {
    refuse("--metric ssim works by refitting triangles, which --polish 0 forbids");
  }
  if (settings.structural && settings.target_psnr) {
    refuse("--metric ssim gives up PSNR for SSIM, so it cannot take --target-psnr");
  }
  return settings;
}

std::optional<Rgb> background_of(const Job& job) {
  const std::string text = lower_case(job.parameter("background").text());
  if (text == "auto") return std::nullopt;
  if (text == "white") return Rgb{255, 255, 255};
  if (text == "black") return Rgb{0, 0, 0};
  const std::optional<Rgb> colour = parse_hex_colour(text);
  if (!colour)
    refuse("--background takes auto, white, black or a colour such as ff8000, not '", text, "'");
  return colour;
}

std::optional<std::array<double, 2>> levels_of(const Job& job) {
  if (job.parameter("levels").is_none()) return std::nullopt;
  const std::vector<double> levels = job.parameter("levels").numbers();
  if (levels.size() != 2 || !std::isnormal(255 / (levels[1] - levels[0]))) {
    refuse("--levels takes two different values, those of black and white, such as 0,4095");
  }
  return std::array{levels[0], levels[1]};
}

/// The drawing to go on from, at the picture's size.
std::optional<Drawing> resumed(Job& job, const PictureAxes& axes, Index count) {
  if (!job.has_input("resume")) return std::nullopt;
  const Drawing drawing = load_drawing(job, job.input("resume"));
  if (static_cast<Index>(drawing.triangles.size()) > count) {
    refuse(job.input("resume").origin("the drawing"), " has ", drawing.triangles.size(),
           " triangles already, but --count, which is the total, is ", count);
  }
  return resized(drawing, axes.width, axes.height);
}

void announce(Job& job, const FitSettings& settings, const Fit& fit, double decibels) {
  const std::size_t count = fit.drawing.triangles.size();
  std::string text =
      concat(count, count == 1 ? " triangle on " : " triangles on ",
             hex_text(fit.drawing.background), ", PSNR ", std::round(decibels * 100) / 100, " dB");
  if (fit.end == Fit::End::time) text += "; the time limit was reached";
  if (fit.end == Fit::End::no_gain) text += "; no further triangle lowers the error";
  job.note(text);
  if (settings.target_psnr && fit.end != Fit::End::target) {
    job.warn(concat("--target-psnr ", *settings.target_psnr, " was not reached"));
  }
}

void plan_fit(Job& job) {
  const Value image = job.input("image");
  const PictureAxes axes = PictureAxes::of(image);
  const FitSettings settings = settings_of(job);
  const Attributes& pixel_size = image.spec().attributes["pixel_size"];
  const Presenter presenter(
      job, axes.width, axes.height,
      pixel_size.is_none() ? Attributes() : Attributes::group({{"pixel_size", pixel_size}}));
  const std::optional<Rgb> given = background_of(job);
  Drawing start = resumed(job, axes, settings.count)
                      .value_or(Drawing{axes.width, axes.height, {255, 255, 255}, {}});
  start.background = given.value_or(start.background);
  const Target target = flatten(job, image, levels_of(job), start.background);
  if (!given && !job.has_input("resume") && !target.had_transparency)
    start.background = target.ground;

  const Index elements = target.picture.shape().volume();
  const auto preview = [&](const Drawing& drawing) {
    for (const auto& [name, value] : presenter.present(drawing)) job.publish(name, value);
    if (!job.wants("convergence")) return;
    job.publish("convergence",
                job.add<Convergence>({errors_of(job, drawing, target.picture)}, elements));
  };
  const Fit fit = Fitter(job, settings, target.picture, preview).run(start);

  const double decibels = psnr(fit.errors.back() / static_cast<double>(elements), 255);
  for (const auto& [name, value] :
       presenter.present(fit.drawing, Attributes::group({{"psnr", decibels}}))) {
    job.set_output(name, value);
  }
  const Spec errors = Spec::array(DType::float64, {static_cast<Index>(fit.errors.size())});
  job.set_output("convergence",
                 job.add<Convergence>({job.make_array(errors, fit.errors.data())}, elements));
  announce(job, settings, fit, decibels);
}

std::vector<Parameter> parameters() {
  return {
      Parameter::integer(
          "count", "The number of triangles: 200, or up to 10000 with a target or a time limit")
          .between(1, 100000)
          .optional(),
      Parameter::real("effort", "From fast to good; each step takes about 1.7 times as long")
          .between(0, 10)
          .or_words({"low", "medium", "high"})
          .by_default(5),
      Parameter::integer("seed", "The same seed on the same device gives the same triangles")
          .by_default(0),
      Parameter::choice("metric", "What to improve: square error, or structural similarity",
                        {"mse", "ssim"}),
      Parameter::real("target_psnr", "Stop at the first triangle that reaches it")
          .above(0)
          .unit("dB")
          .optional(),
      Parameter::real("time_limit", "Stop searching after this long").above(0).unit("s").optional(),
      Parameter::of(
          Parameter::Type::text, "background",
          "The colour under the triangles and behind transparent areas: white, black or "
          "hex such as ff8000. auto is white if any area is transparent, else from the picture")
          .by_default("auto"),
      Parameter::of(
          Parameter::Type::reals, "levels",
          "The input's values for black and white; by default its type's range, or 0,1 for floats")
          .optional(),
      Parameter::integer("swarms",
                         "The swarms that compete for each triangle; by default from the effort")
          .between(1, 1024)
          .optional(),
      Parameter::integer("particles", "The particles of a swarm, scored 16 at a time")
          .between(1, Swarm::most_particles)
          .by_default(16),
      Parameter::integer("iterations", "The moves of a particle; by default from the effort")
          .between(1, 500)
          .optional(),
      Parameter::integer(
          "polish",
          "The sweeps that refit every triangle at the end; by default from the effort. "
          "With 0, a triangle never changes once placed")
          .between(0, 100000)
          .optional(),
      Parameter::integer("search_size",
                         "Search a larger picture at about this size squared; by default "
                         "256 to 768, from the count")
          .between(8, 2048)
          .unit("pixels")
          .optional()};
}

}  // namespace

plugin::Operation fit() {
  OperationDescriptor descriptor;
  descriptor.name = "triangles.fit";
  descriptor.summary = "Approximates a picture by translucent triangles";
  descriptor.details =
      "Particle swarms place the triangles one at a time, and earlier ones are refitted as the "
      "drawing grows. PSNR is over 8-bit RGB at the input's size, and rises with every triangle. "
      "A .png or other picture file takes the picture, .svg and .json the drawing, .gif the "
      "animation and .csv the convergence.";
  descriptor.inputs = {
      {"image", "Grey or RGB, with or without alpha"},
      {"resume", "The JSON of an earlier run, to go on from", Input::Use::named, Kind::tree}};
  descriptor.parameters = parameters();
  Presenter::describe(descriptor);
  descriptor.outputs.push_back(
      {"convergence", "The PSNR after each triangle, for CSV", Kind::table});
  descriptor.outputs.back().is_score = true;
  descriptor.example = {"portrait.png -o portrait.svg --count 200",
                        {Spec::array(DType::uint8, {37, 45, 3})},
                        Attributes::group({{"count", 8}, {"effort", 1}})};
  descriptor.agreement = {Agreement::Rule::score, 0.02};
  return {descriptor, plan_fit};
}

}  // namespace plenor::triangles
