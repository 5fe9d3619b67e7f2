// cpi.simulate: wave optics for objects that scatter chaotic light.
//
// In each frame, every lit point of the scene sends out a wave of random amplitude and phase. The
// lens has a Gaussian pupil, so a point's image at any defocus is a Gaussian beam, which factors
// into x and y. Each pixel fires with the probability 1 - exp(-flux · intensity).
#include <map>

#include "acquisition/acquisition.hpp"
#include "operations.hpp"
#include "simulate/beam.hpp"
#include "simulate/camera.hpp"
#include "simulate/experiments.hpp"

// Where the loader can choose between versions of a function, one uses wider vectors.
#if defined(__x86_64__) && defined(__GLIBC__) && !defined(__clang__) && \
    !defined(__SANITIZE_THREAD__)
#define ALSO_FOR_AVX2 __attribute__((target_clones("avx2", "default")))
#else
#define ALSO_FOR_AVX2
#endif

namespace plenor::cpi {
namespace {

using namespace plugin;

constexpr Index side = sensor_side;
constexpr double pi = 3.141592653589793;

/// A point's image on A and on B.
using Beams = std::array<Beam, 2>;

struct Source {
  const Beams* along_x;
  float amplitude;
};

/// The lit points in one row of one layer, from left to right.
struct SourceRow {
  const Beams* along_y;
  std::vector<Source> sources;
};

/// Over the frames.
class SimulatePass : public Pass {
 public:
  SimulatePass(const Scene& scene, Attributes parameters)
      : parameters_(std::move(parameters)), dark_(parameters_) {
    if (parameters_["dark"].boolean()) return;
    const float* brightness = scene.brightness.data();
    for (const double depth : scene.depths) {
      for (Index y = 0; y < side; ++y) {
        std::vector<Source> sources;
        for (Index x = 0; x < side; ++x, ++brightness) {
          if (*brightness > 0) sources.push_back({beams(depth, 'x', x), std::sqrt(*brightness)});
        }
        if (!sources.empty()) rows_.push_back({beams(depth, 'y', y), std::move(sources)});
      }
    }
  }

  Layout layout() const override {
    Layout layout;
    layout.label = "simulating";
    layout.domain = {parameters_["frames"].integer()};
    layout.cost = 1e6;
    layout.outputs = {{frames_spec(layout.domain[0])}};
    return layout;
  }

  Shape preferred_tile(const Device& /*device*/) const override { return {128}; }

  void footprint(const Region& frames, const Device& /*device*/,
                 Footprint& footprint) const override {
    footprint.writes(0, {{frames.start[0], 0, 0}, {frames.size[0], side, 2 * side}});
    footprint.allocates<float>(4 * side * side);
  }

  void map_host(Tile& tile) const override {
    const Region frames = tile.region();
    auto* bits = tile.output().data<std::uint8_t>();
    const std::uint64_t seed = parameters_["seed"].integer();
    const Index lag = parameters_["lag"].integer();
    Wave field(2 * side * side);  // [y][sensor][x], as a frame is stored
    for (Index done = 0; done < frames.size[0]; ++done, bits += 2 * side * side / 8) {
      const Index frame = frames.start[0] + done;
      Random random(seed, frame);
      Random earlier(seed, frame - lag);
      for (const SourceRow& row : rows_) {
        shine(row, random, {0, lag == 0 ? 2 : 1}, field);
        if (lag != 0) shine(row, earlier, {1, 2}, field);
      }
      detect(field, {flux_at(frame), flux_at(frame - lag)}, random, bits);
      tile.report(static_cast<double>(done + 1) / frames.size[0]);
    }
  }

 private:
  /// Of the scene's points with that x or y.
  const Beams* beams(double depth, char axis, Index point) {
    const auto known = beams_.find({depth, axis, point});
    if (known != beams_.end()) return &known->second;
    const double middle = static_cast<double>(side - 1) / 2;
    const double magnification = parameters_["mag_b"].real();
    const double sign = parameters_["mirror_b"].text().find(axis) == std::string::npos ? 1 : -1;
    const double on_b = magnification * (static_cast<double>(point) - middle) +
                        parameters_["axis_b"].numbers()[axis == 'x' ? 0 : 1];
    Beams made{Beam(parameters_["z_a"].real() - depth, static_cast<double>(point), 1),
               Beam(parameters_["z_b"].real() - depth, middle + sign * on_b, magnification)};
    return &beams_.emplace(std::tuple(depth, axis, point), std::move(made)).first->second;
  }

  float flux_at(Index frame) const {
    return static_cast<float>(parameters_["flux"].real() * flicker_at(parameters_, frame));
  }

  /// Adds the light of a row of sources to a range of the sensors: spread along x, then along y.
  ALSO_FOR_AVX2 static void shine(const SourceRow& row, Random& random,
                                  std::array<Index, 2> sensors, Wave& field) {
    Wave line(2 * side);
    for (const Source& source : row.sources) {
      const auto intensity = static_cast<float>(-std::log(1 - random.uniform()));
      const auto phase = static_cast<float>(random.uniform(0, 2 * pi));
      const auto amplitude = std::polar(source.amplitude * std::sqrt(intensity), phase);
      for (Index sensor = sensors[0]; sensor < sensors[1]; ++sensor) {
        const Beam& beam = (*source.along_x)[sensor];
        line.add(sensor * side + beam.first, amplitude, beam.wave, 0, beam.end - beam.first);
      }
    }
    for (Index sensor = sensors[0]; sensor < sensors[1]; ++sensor) {
      const Beam& first = (*row.sources.front().along_x)[sensor];
      const Beam& last = (*row.sources.back().along_x)[sensor];
      const Index left = sensor * side + std::min(first.first, last.first);
      const Index right = sensor * side + std::max(first.end, last.end);
      const Beam& beam = (*row.along_y)[sensor];
      for (Index y = beam.first; y < beam.end; ++y) {
        field.add(y * 2 * side + left, beam.wave[y - beam.first], line, left, right - left);
      }
    }
  }

  /// Turns the field into a frame, and leaves it dark.
  void detect(Wave& field, std::array<float, 2> fluxes, Random& random, std::uint8_t* bits) const {
    std::fill_n(bits, 2 * side * side / 8, 0);
    for (Index i = 0; i < 2 * side * side; ++i) {
      expose(bits, i, fluxes[i / side % 2] * std::norm(field[i]), random);
    }
    dark_.add(bits, random);
    std::fill(field.real.begin(), field.real.end(), 0.0F);
    std::fill(field.imaginary.begin(), field.imaginary.end(), 0.0F);
  }

  Attributes parameters_;
  DarkCounts dark_;
  std::map<std::tuple<double, char, Index>, Beams> beams_;
  std::vector<SourceRow> rows_;  ///< which point into `beams_`
};

void plan(Job& job) {
  if (job.parameter("z_a").real() == job.parameter("z_b").real()) {
    refuse("--z-a and --z-b are equal: the sensors must be focused on different depths");
  }
  if (job.parameter("axis_b").size() != 2) refuse("--axis-b takes two numbers, x,y");
  check_experiment(job);
  const Scene scene = read_scene(job);
  if (job.parameters().has("experiment")) {
    simulate_experiment(job, scene);
  } else {
    job.set_output("frames", job.add<SimulatePass>({}, scene, job.parameters()));
  }
  const Attributes depths = Attributes::group({{"z", scene.depths}});
  const Spec truth =
      Spec::array(DType::float32, {static_cast<Index>(depths["z"].size()), side, side}, "ZYX",
                  Attributes::group({{"coordinates", depths}}));
  job.set_output("scene", job.make_array(truth, scene.brightness.data()));
}

}  // namespace

Operation simulate() {
  OperationDescriptor about;
  about.name = "cpi.simulate";
  about.summary = "Simulates SwissSPAD2 frames of objects at several depths, by wave optics";
  about.details =
      "Flat objects scatter chaotic light through one lens onto two photon-counting sensors of "
      "256 x 256 pixels. Lengths are in pixels, A's magnification is 1, and the wavelength is "
      "0.4. The default scene is the letters C, P and I, at depths of 100, 200 and 300. The time "
      "grows with the lit area and with the blur. The same --mirror-b, --axis-b, --mag-b and --lag "
      "make cpi.reconstruct undo what they do here. With --experiment, the scene is flat and in "
      "focus. In pairs, one photon of each comes through it to A, its partner reaches B opposite "
      "to it, and half of them are detected. In ghost, A sees a speckle and B the same behind the "
      "scene. In sofi, both see emitters that are on in a tenth of the frames, for 8 at a time.";
  about.inputs = {{"scene", "Brightness: a grey image, or a stack with a layer for each depth",
                   Input::Use::named}};
  about.outputs = {{"frames", "A folder of sensor files", Kind::array, "frames"},
                   {"scene", "The true scene, float32 (z, y, x)", Kind::array, "", "scene.tif"},
                   {"bucket", "For the experiment ghost: the light behind the scene in each frame",
                    Kind::table}};
  about.parameters = {
      Parameter::integer("frames", "How many frames").between(1, 1e9).by_default(16384),
      Parameter::real("flux", "Photons per frame on a pixel that is focused on full brightness")
          .above(0)
          .by_default(2.0),
      Parameter::integer("seed", "The same seed gives the same frames").by_default(0),
      Parameter::real("z_a", "The depth that sensor A is focused on").by_default(0.0),
      Parameter::real("z_b", "The depth that sensor B is focused on").by_default(400.0),
      Parameter::of(Parameter::Type::reals, "depths",
                    "Of the layers; by default evenly spaced between the sensors' depths")
          .optional(),
      mirror_parameter('b'),
      Parameter::of(Parameter::Type::reals, "axis_b",
                    "How far B's image is shifted before it is mirrored, as x,y")
          .between(-1e4, 1e4)
          .unit("pixels")
          .by_default("0,0"),
      Parameter::real("mag_b", "B's pixels for each of A's").between(0.1, 10).by_default(1.0),
      Parameter::integer("lag", "B sees the light this much later than A")
          .between(-1e9, 1e9)
          .unit("frames")
          .by_default(0),
      Parameter::real("flicker",
                      "The source's relative deviation, as a sine with a period of 250 frames")
          .between(0, 0.7)
          .by_default(0.0),
      Parameter::real("dark_rate", "The chance that a pixel fires without light")
          .between(0, 0.25)
          .by_default(0.0),
      Parameter::integer("hot_pixels",
                         "How many fire in 30% to 90% of the frames; the same ones in every run")
          .between(0, 65536)
          .by_default(0),
      Parameter::flag("dark", "Leave the light off, for the --dark of cpi.reconstruct"),
  };
  for (const Parameter& one : simulated_experiment_parameters()) about.parameters.push_back(one);
  about.example = {"--frames 4096 -o frames/", {}, Attributes::group({{"frames", 3}})};
  return {about, plan};
}

}  // namespace plenor::cpi
