// These see the scene in focus and flat, as its brightest layer at each point.
#include "simulate/experiments.hpp"

#include <numeric>

#include "simulate/camera.hpp"

namespace plenor::cpi {
namespace {

using namespace plugin;
using Picture = std::vector<float>;

Picture flattened(const Scene& scene) {
  Picture flat(sensor_side * sensor_side);
  for (std::size_t i = 0; i < scene.brightness.size(); ++i) {
    flat[i % flat.size()] = std::max(flat[i % flat.size()], scene.brightness[i]);
  }
  return flat;
}

Index pixel_on(Index sensor, Index y, Index x) { return (2 * y + sensor) * sensor_side + x; }
bool is_on_sensor(Index y, Index x) { return std::min(y, x) >= 0 && std::max(y, x) < sensor_side; }
double exponential(Random& random) { return -std::log(1 - random.uniform()); }

/// Draws a picture's points in proportion to their brightness.
class PointSampler {
 public:
  explicit PointSampler(const Picture& picture) : totals_(picture.begin(), picture.end()) {
    std::partial_sum(totals_.begin(), totals_.end(), totals_.begin());
  }

  /// As y, x.
  std::pair<Index, Index> draw(Random& random) const {
    const double share = random.uniform() * totals_.back();
    const Index point =
        std::upper_bound(totals_.begin(), totals_.end() - 1, share) - totals_.begin();
    return {point / sensor_side, point % sensor_side};
  }

 private:
  std::vector<double> totals_;
};

/// One photon of a pair comes through the scene to A. The other reaches B opposite to it, as in the
/// far field of down-conversion.
class PhotonPairs {
 public:
  PhotonPairs(const Picture& scene, const Attributes& parameters)
      : points_(scene), rate_(parameters.has("pairs") ? parameters["pairs"].real() : 20) {}

  void operator()(Index /*frame*/, double brightness, Random& random, std::uint8_t* bits) const {
    constexpr double efficiency = 0.5;
    constexpr double width = 1;
    const auto opposite = [&](Index place) {
      return sensor_side - 1 - place + std::lround(width * random.normal());
    };
    for (double time = exponential(random); time < rate_ * brightness;
         time += exponential(random)) {
      const auto [y, x] = points_.draw(random);
      const Index other_y = opposite(y);
      const Index other_x = opposite(x);
      if (random.uniform() < efficiency) fire(bits, pixel_on(0, y, x));
      if (random.uniform() < efficiency && is_on_sensor(other_y, other_x)) {
        fire(bits, pixel_on(1, other_y, other_x));
      }
    }
  }

 private:
  PointSampler points_;
  double rate_;
};

/// Thermal speckle in square grains. A sees it as it is, and B behind the scene.
class GhostLight {
 public:
  GhostLight(Picture scene, const Attributes& parameters)
      : scene_(std::move(scene)),
        flux_(parameters["flux"].real()),
        seed_(parameters["seed"].integer()) {}

  void operator()(Index frame, double brightness, Random& random, std::uint8_t* bits) const {
    for_each_grain([&](Index top, Index left) {
      const auto photons = static_cast<float>(brightness * photons_in(frame, top, left));
      const auto chance = static_cast<std::uint64_t>((1 - std::exp(-photons)) * 0x1p16F);
      std::uint64_t draws = random.bits();
      for (Index y = top; y < top + grain; ++y) {
        for (Index x = left; x < left + grain; ++x, draws >>= 16U) {
          if ((draws & 0xFFFFU) < chance) fire(bits, pixel_on(0, y, x));
          expose(bits, pixel_on(1, y, x), photons * scene_[y * sensor_side + x], random);
        }
      }
    });
  }

  /// The photons behind the scene in a frame of a steady source, without noise.
  double bucket(Index frame) const {
    double light = 0;
    for_each_grain([&](Index top, Index left) {
      const float* row = &scene_[top * sensor_side + left];
      const double area = row[0] + row[1] + row[sensor_side] + row[sensor_side + 1];
      if (area > 0) light += area * photons_in(frame, top, left);
    });
    return light;
  }

 private:
  /// Its four pixels each take 16 bits of one random number.
  static constexpr Index grain = 2;

  template <class Visit>
  static void for_each_grain(Visit visit) {
    for (Index top = 0; top < sensor_side; top += grain) {
      for (Index left = 0; left < sensor_side; left += grain) visit(top, left);
    }
  }

  double photons_in(Index frame, Index top, Index left) const {
    Random random(~seed_, (frame * sensor_side + top) * sensor_side + left);
    return flux_ * exponential(random);
  }

  Picture scene_;
  double flux_;
  std::uint64_t seed_;
};

/// Points of the scene that switch on and off by themselves. Both sensors see them through one
/// lens.
class BlinkingEmitters {
 public:
  BlinkingEmitters(const Picture& scene, const Attributes& parameters)
      : flux_(parameters["flux"].real()), seed_(parameters["seed"].integer()) {
    const PointSampler points(scene);
    Random random(0);  // One sample, whatever the seed.
    const Index count = parameters.has("emitters") ? parameters["emitters"].integer() : 400;
    for (Index i = 0; i < count; ++i) places_.push_back(points.draw(random));
    for (Index i = -reach; i <= reach; ++i) {
      spread_.push_back(
          static_cast<float>(std::exp(-static_cast<double>(i * i) / (2 * width * width))));
    }
  }

  void operator()(Index frame, double brightness, Random& random, std::uint8_t* bits) const {
    Picture light(sensor_side * sensor_side);
    const auto count = static_cast<Index>(places_.size());
    for (Index i = 0; i < count; ++i) {
      // Each emitter draws its state anew every few frames, out of step with the others.
      if (Random(~seed_, (frame + i) / duration * count + i).uniform() >= share_on) continue;
      const auto [y, x] = places_[i];
      for (Index dy = -reach; dy <= reach; ++dy) {
        for (Index dx = -reach; dx <= reach; ++dx) {
          if (!is_on_sensor(y + dy, x + dx)) continue;
          light[(y + dy) * sensor_side + x + dx] += spread_[reach + dy] * spread_[reach + dx];
        }
      }
    }
    const auto flux = static_cast<float>(flux_ * brightness);
    for (Index i = 0; i < sensor_side * sensor_side; ++i) {
      if (light[i] == 0) continue;
      for (const Index sensor : {0, 1}) {
        expose(bits, pixel_on(sensor, i / sensor_side, i % sensor_side), flux * light[i], random);
      }
    }
  }

 private:
  static constexpr double width = 2.5;
  static constexpr Index reach = 9;
  static constexpr Index duration = 8;
  static constexpr double share_on = 0.1;

  double flux_;
  std::uint64_t seed_;
  std::vector<std::pair<Index, Index>> places_;
  std::vector<float> spread_;
};

/// Over the frames.
class ExperimentPass : public Pass {
 public:
  /// Fires the pixels of a dark frame, for a source of that relative brightness.
  using Light = std::function<void(Index frame, double brightness, Random&, std::uint8_t* bits)>;

  ExperimentPass(Light light, Attributes parameters)
      : light_(std::move(light)), parameters_(std::move(parameters)), dark_(parameters_) {}

  Layout layout() const override {
    Layout layout;
    layout.label = "simulating";
    layout.domain = {parameters_["frames"].integer()};
    layout.cost = 2e5;
    layout.outputs = {{frames_spec(layout.domain[0])}};
    return layout;
  }

  Shape preferred_tile(const Device& /*device*/) const override { return {128}; }

  void footprint(const Region& frames, const Device& /*device*/,
                 Footprint& footprint) const override {
    footprint.writes(0, {{frames.start[0], 0, 0}, {frames.size[0], sensor_side, 2 * sensor_side}});
    footprint.allocates<float>(sensor_side * sensor_side);
  }

  void map_host(Tile& tile) const override {
    const Region frames = tile.region();
    tile.clear(tile.output());
    auto* bits = tile.output().data<std::uint8_t>();
    for (Index frame = frames.start[0]; frame < frames.end(0); ++frame, bits += frame_pixels / 8) {
      Random random(parameters_["seed"].integer(), frame);
      if (!parameters_["dark"].boolean())
        light_(frame, flicker_at(parameters_, frame), random, bits);
      dark_.add(bits, random);
      tile.report(static_cast<double>(frame + 1 - frames.start[0]) / frames.size[0]);
    }
  }

 private:
  Light light_;
  Attributes parameters_;
  DarkCounts dark_;
};

/// Over the frames, with a row for each.
class BucketPass : public Pass {
 public:
  BucketPass(GhostLight light, Attributes parameters)
      : light_(std::move(light)), parameters_(std::move(parameters)) {}

  Layout layout() const override {
    Layout layout;
    layout.label = "simulating the bucket";
    layout.domain = {parameters_["frames"].integer()};
    layout.cost = 3e4;
    layout.outputs = {{Spec::table(), Combine::append, rows({})}};
    return layout;
  }

  void map_host(Tile& tile) const override {
    std::vector<double> values;
    for (Index frame = tile.region().start[0]; frame < tile.region().end(0); ++frame) {
      const bool dark = parameters_["dark"].boolean();
      values.push_back(dark ? 0 : flicker_at(parameters_, frame) * light_.bucket(frame));
    }
    tile.append(0, rows(std::move(values)));
  }

 private:
  static Attributes rows(std::vector<double> values) {
    return Attributes::group({{"bucket", std::move(values)}});
  }

  GhostLight light_;
  Attributes parameters_;
};

}  // namespace

std::vector<Parameter> simulated_experiment_parameters() {
  return {Parameter::choice("experiment",
                            "Make the frames for cpi.pairs, cpi.ghost or cpi.sofi instead",
                            {"pairs", "ghost", "sofi"})
              .optional(),
          Parameter::real("pairs",
                          "For the experiment pairs: their mean number in a frame; by default 20")
              .between(0, 1e5)
              .optional(),
          Parameter::integer("emitters", "For the experiment sofi: how many; by default 400")
              .between(1, 1e5)
              .optional()};
}

void check_experiment(const Job& job) {
  const Attributes& given = job.parameters();
  const Attributes& experiment = given["experiment"];
  if (given.has("pairs") && experiment != "pairs") refuse("--pairs needs --experiment pairs");
  if (given.has("emitters") && experiment != "sofi") refuse("--emitters needs --experiment sofi");
  if (job.wants("bucket") && experiment != "ghost") {
    refuse("the output 'bucket' needs --experiment ghost");
  }
  if (experiment.is_none()) return;
  for (const auto& [flag, is_given] :
       {std::pair("--depths", given.has("depths")),
        {"--mirror-b", given["mirror_b"] != "none"},
        {"--axis-b", given["axis_b"].numbers() != std::vector<double>(2)},
        {"--mag-b", given["mag_b"].real() != 1},
        {"--lag", given["lag"].integer() != 0}}) {
    if (is_given) refuse(flag, " is for plenoptic imaging, and does not go with --experiment");
  }
}

void simulate_experiment(Job& job, const Scene& scene) {
  const Attributes& parameters = job.parameters();
  const Picture flat = flattened(scene);
  ExperimentPass::Light light;
  if (parameters["experiment"] == "pairs") {
    light = PhotonPairs(flat, parameters);
  } else if (parameters["experiment"] == "sofi") {
    light = BlinkingEmitters(flat, parameters);
  } else {
    const GhostLight ghost(flat, parameters);
    job.set_output("bucket", job.add<BucketPass>({}, ghost, parameters));
    light = ghost;
  }
  job.set_output("frames", job.add<ExperimentPass>({}, std::move(light), parameters));
}

}  // namespace plenor::cpi
