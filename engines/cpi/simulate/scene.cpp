#include "simulate/scene.hpp"

#include <cmath>

namespace plenor::cpi {
namespace {

using namespace plugin;

/// The letters C, P and I side by side, a layer for each.
std::vector<float> three_letters() {
  constexpr Index height = 32;
  constexpr Index width = 26;
  constexpr Index gap = 10;
  constexpr double stroke = 6;
  const auto on_ring = [](double x, double y, double radius) {
    return std::abs(std::hypot(x, y) - radius + stroke / 2) < stroke / 2;
  };
  const auto is_lit = [&](Index letter, double x, double y) {
    if (letter == 0) return on_ring(x - 16, y - 16, 16);
    if (letter == 1) return x < stroke || on_ring(std::max(x - 14, 0.0), y - 11, 11);
    return std::abs(x - 11) < (y < stroke || y > height - stroke ? 11 : stroke / 2);
  };
  std::vector<float> layers(3 * sensor_side * sensor_side);
  for_each_position(Region::whole({3, height, width}), 3, [&](const Shape& at) {
    const Index y = (sensor_side - height) / 2 + at[1];
    const Index x = (sensor_side - width) / 2 + (at[0] - 1) * (width + gap) + at[2];
    if (is_lit(at[0], at[2] + 0.5, at[1] + 0.5))
      layers[(at[0] * sensor_side + y) * sensor_side + x] = 1;
  });
  return layers;
}

/// Centres a user's layers on the sensor, with their brightest point as 1.
std::vector<float> read_layers(Job& job, const Value& scene) {
  const Shape& shape = scene.shape();
  const int rank = shape.rank();
  if (rank < 2 || rank > 3 || scene.spec().axis('C') >= 0 || shape.volume() == 0 ||
      std::max(shape[rank - 2], shape[rank - 1]) > sensor_side) {
    fail(scene.origin("the scene"), ": a scene is one grey image or a stack of them, of at most ",
         sensor_side, " x ", sensor_side, " pixels, but this is a ", scene.spec());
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
  std::vector<float> layers(size[0] * sensor_side * sensor_side);
  const double* value = values.data();
  for_each_position({{0, (sensor_side - size[1]) / 2, (sensor_side - size[2]) / 2}, size}, 3,
                    [&](const Shape& at) {
                      layers[(at[0] * sensor_side + at[1]) * sensor_side + at[2]] =
                          static_cast<float>(*value++ / brightest);
                    });
  return layers;
}

}  // namespace

Scene read_scene(Job& job) {
  Scene scene;
  scene.brightness =
      job.has_input("scene") ? read_layers(job, job.input("scene")) : three_letters();
  const std::size_t layers = scene.brightness.size() / (sensor_side * sensor_side);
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

}  // namespace plenor::cpi
