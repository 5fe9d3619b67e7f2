// cpi.simulate: wave optics for objects that scatter chaotic light.
//
// In each frame, every lit point of the scene sends out a wave of random amplitude and phase. The
// lens has a Gaussian pupil, so a point's image at any defocus is a Gaussian beam, which factors
// into x and y. Each pixel fires with the probability 1 - exp(-flux · intensity).
#include <complex>

#include "operations.hpp"
#include "plenor/math/random.hpp"
#include "scene.hpp"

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
constexpr double wavelength = 0.4;
/// The standard deviation of a focused point's amplitude, in pixels.
constexpr double waist = 0.7;

/// Complex values with their parts apart, which compilers vectorise.
struct Wave {
  explicit Wave(Index size) : real(size), imaginary(size) {}

  /// Adds `factor` times `count` values of another wave.
  void add(Index to, std::complex<float> factor, const Wave& other, Index from, Index count) {
    float* __restrict sum_real = real.data() + to;
    float* __restrict sum_imaginary = imaginary.data() + to;
    const float* __restrict x = other.real.data() + from;
    const float* __restrict y = other.imaginary.data() + from;
    for (Index i = 0; i < count; ++i) {
      sum_real[i] += factor.real() * x[i] - factor.imag() * y[i];
      sum_imaginary[i] += factor.real() * y[i] + factor.imag() * x[i];
    }
  }
  std::complex<float> operator[](Index i) const { return {real[i], imaginary[i]}; }

  std::vector<float> real;
  std::vector<float> imaginary;
};

/// The image of a point along one axis, with a power of 1, out to where its intensity is 0.2%.
struct Beam {
  explicit Beam(double defocus) {
    const std::complex<double> variance(waist * waist, wavelength * defocus / (2 * M_PI));
    const double width = std::abs(variance) / waist;
    radius = static_cast<Index>(std::min<double>(std::ceil(2.5 * width), side));
    const std::complex<double> peak = std::sqrt(waist / std::sqrt(M_PI) / variance);
    wave = Wave(2 * radius + 1);
    for (Index x = -radius; x <= radius; ++x) {
      const auto value = peak * std::exp(-static_cast<double>(x * x) / (2.0 * variance));
      wave.real[x + radius] = static_cast<float>(value.real());
      wave.imaginary[x + radius] = static_cast<float>(value.imag());
    }
  }

  /// The first pixel that a point reaches, and the one after the last.
  Index first(Index point) const { return std::max<Index>(point - radius, 0); }
  Index end(Index point) const { return std::min(point + radius + 1, side); }

  Index radius = 0;
  Wave wave{0};
};

struct Source {
  Index x;
  float amplitude;
};

/// The lit points in one row of one layer, from left to right.
struct SourceRow {
  std::size_t layer;
  Index y;
  std::vector<Source> sources;
};

/// Over the frames.
class SimulatePass : public Pass {
 public:
  SimulatePass(const Scene& scene, const Attributes& parameters)
      : frames_(parameters["frames"].integer()),
        seed_(parameters["seed"].integer()),
        flux_(static_cast<float>(parameters["flux"].real())) {
    const float* brightness = scene.brightness.data();
    for (std::size_t layer = 0; layer < scene.depths.size(); ++layer) {
      beams_.push_back({Beam(parameters["z_a"].real() - scene.depths[layer]),
                        Beam(parameters["z_b"].real() - scene.depths[layer])});
      for (Index y = 0; y < side; ++y) {
        SourceRow row{layer, y, {}};
        for (Index x = 0; x < side; ++x, ++brightness) {
          if (*brightness > 0) row.sources.push_back({x, std::sqrt(*brightness)});
        }
        if (!row.sources.empty()) rows_.push_back(std::move(row));
      }
    }
  }

  Layout layout() const override {
    Layout layout;
    layout.label = "simulating";
    layout.domain = {frames_};
    layout.cost = 1e6;
    layout.outputs = {{Spec::array(DType::bit, {frames_, side, 2 * side}, "TYX",
                                   Attributes::group({{"layout", "swissspad2"}}))}};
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
    Wave field(2 * side * side);  // [y][sensor][x], as a frame is stored
    for (Index done = 0; done < frames.size[0]; ++done, bits += 2 * side * side / 8) {
      Random random(seed_, frames.start[0] + done);
      for (const SourceRow& row : rows_) shine(row, random, field);
      detect(field, random, bits);
      tile.report(static_cast<double>(done + 1) / frames.size[0]);
    }
  }

 private:
  /// Adds the light of a row of sources: spread along x, then the result along y.
  ALSO_FOR_AVX2 void shine(const SourceRow& row, Random& random, Wave& field) const {
    Wave line(2 * side);
    for (const Source& source : row.sources) {
      const auto intensity = static_cast<float>(-std::log(1 - random.uniform()));
      const auto phase = static_cast<float>(random.uniform(0, 2 * M_PI));
      const auto amplitude = std::polar(source.amplitude * std::sqrt(intensity), phase);
      for (const Index sensor : {0, 1}) {
        const Beam& beam = beams_[row.layer][sensor];
        const Index left = beam.first(source.x);
        line.add(sensor * side + left, amplitude, beam.wave, left - source.x + beam.radius,
                 beam.end(source.x) - left);
      }
    }
    for (const Index sensor : {0, 1}) {
      const Beam& beam = beams_[row.layer][sensor];
      const Index left = sensor * side + beam.first(row.sources.front().x);
      const Index right = sensor * side + beam.end(row.sources.back().x);
      for (Index y = beam.first(row.y); y < beam.end(row.y); ++y) {
        field.add(y * 2 * side + left, beam.wave[y - row.y + beam.radius], line, left,
                  right - left);
      }
    }
  }

  /// Turns the field into a frame, and leaves it dark.
  void detect(Wave& field, Random& random, std::uint8_t* bits) const {
    std::fill_n(bits, 2 * side * side / 8, 0);
    for (Index i = 0; i < 2 * side * side; ++i) {
      const float photons = flux_ * std::norm(field[i]);
      if (photons == 0) continue;
      // The first test, which the second implies, spares most pixels the exponential.
      const auto chance = static_cast<float>(random.uniform());
      if (chance < photons && chance < 1 - std::exp(-photons)) bits[i / 8] |= 1U << i % 8;
    }
    std::fill(field.real.begin(), field.real.end(), 0.0F);
    std::fill(field.imaginary.begin(), field.imaginary.end(), 0.0F);
  }

  Index frames_;
  std::uint64_t seed_;
  float flux_;
  std::vector<std::array<Beam, 2>> beams_;  ///< for each layer and sensor
  std::vector<SourceRow> rows_;
};

/// Centres a user's layers on the sensor, with their brightest point as 1.
std::vector<float> read_layers(Job& job, const Value& scene) {
  const Shape& shape = scene.shape();
  const int rank = shape.rank();
  if (rank < 2 || rank > 3 || scene.spec().axis('C') >= 0 || shape.volume() == 0 ||
      std::max(shape[rank - 2], shape[rank - 1]) > side) {
    fail(scene.origin("the scene"), ": a scene is one grey image or a stack of them, of at most ",
         side, " x ", side, " pixels, but this is a ", scene.spec());
  }
  const std::vector<double> values = visit_dtype(scene.dtype(), [&](auto zero) {
    const auto stored = job.read<decltype(zero)>(scene);
    return std::vector<double>(stored.begin(), stored.end());
  });
  const double brightest = *std::max_element(values.begin(), values.end());
  const auto is_brightness = [](double value) { return value >= 0 && std::isfinite(value); };
  if (!std::all_of(values.begin(), values.end(), is_brightness) || brightest == 0) {
    fail(scene.origin("the scene"), ": brightness must be finite, not negative, and not all 0");
  }
  const Shape size{rank == 3 ? shape[0] : 1, shape[rank - 2], shape[rank - 1]};
  std::vector<float> layers(size[0] * side * side);
  const double* value = values.data();
  for_each_position(
      {{0, (side - size[1]) / 2, (side - size[2]) / 2}, size}, 3, [&](const Shape& at) {
        layers[(at[0] * side + at[1]) * side + at[2]] = static_cast<float>(*value++ / brightest);
      });
  return layers;
}

Scene read_scene(Job& job) {
  Scene scene;
  scene.brightness =
      job.has_input("scene") ? read_layers(job, job.input("scene")) : three_letters();
  const std::size_t layers = scene.brightness.size() / (side * side);
  if (job.parameter("depths").is_none()) {
    const double z_a = job.parameter("z_a").real();
    const double step = (job.parameter("z_b").real() - z_a) / static_cast<double>(layers + 1);
    for (std::size_t i = 1; i <= layers; ++i) scene.depths.push_back(z_a + step * i);
    return scene;
  }
  scene.depths = job.parameter("depths").numbers();
  if (scene.depths.size() != layers) {
    refuse("--depths has ", scene.depths.size(), " values, but the scene has ", layers, " layers");
  }
  return scene;
}

void plan(Job& job) {
  if (job.parameter("z_a").real() == job.parameter("z_b").real()) {
    refuse("--z-a and --z-b are equal: the sensors must be focused on different depths");
  }
  const Scene scene = read_scene(job);
  job.set_output("frames", job.add<SimulatePass>({}, scene, job.parameters()));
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
      "256 x 256 pixels. Lengths are in pixels, both magnifications are 1, and the wavelength is "
      "0.4. The default scene is the letters C, P and I, at depths of 100, 200 and 300. The time "
      "grows with the lit area and with the blur.";
  about.inputs = {{"scene", "Brightness: a grey image, or a stack with a layer for each depth",
                   Input::Use::named}};
  about.outputs = {{"frames", "A folder of sensor files", Kind::array, "frames"},
                   {"scene", "The true scene, float32 (z, y, x)", Kind::array, "", "scene.tif"}};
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
  };
  about.example = {"--frames 4096 -o frames/", {}, Attributes::group({{"frames", 3}})};
  return {about, plan};
}

}  // namespace plenor::cpi
