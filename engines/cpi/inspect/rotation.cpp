#include "inspect/rotation.hpp"

#include <cmath>
#include <numeric>

#include "correlate/rays.hpp"

namespace plenor::cpi {
namespace {

using namespace plugin;

constexpr Index batches = 8;
constexpr Index most_frames = 16384;

/// A rotation needs no fine pixels, and coarse ones make far fewer pairs.
void bin_further(Acquisition& acquisition, Aperture& aperture) {
  const Shape gamma = acquisition.gamma_shape();
  const Index common = std::gcd(std::gcd(gamma[0], gamma[1]), std::gcd(gamma[2], gamma[3]));
  Index factor = std::max<Index>(std::min(gamma[0], gamma[1]) / 64, 1);
  const double largest = std::max(acquisition.a.most(), acquisition.b.most());
  while (factor > 1 && (common % factor != 0 || largest * factor * factor >= 0x1p24)) --factor;
  for (Sensor* sensor : {&acquisition.a, &acquisition.b}) {
    sensor->bin *= factor;
    sensor->rows /= factor;
    sensor->columns /= factor;
  }
  for (double* in_pixels : {&aperture.mag_a, &aperture.mag_b, aperture.axis_a.data(),
                            &aperture.axis_a[1], aperture.axis_b.data(), &aperture.axis_b[1]}) {
    *in_pixels /= static_cast<double>(factor);
  }
}

/// As x and y, in pixels from the centre.
std::array<double, 2> middle_of(const SensorSummary& sensor) {
  std::array<double, 2> middle{};
  const double all = std::accumulate(sensor.mean.begin(), sensor.mean.end(), 1e-300);
  for_each_position(Region::whole(sensor.shape), 2, [&](const Shape& at) {
    const double share = sensor.mean[at[0] * sensor.shape[1] + at[1]] / all;
    middle[0] += share * (static_cast<double>(at[1]) - centre(sensor.shape[1]));
    middle[1] += share * (static_cast<double>(at[0]) - centre(sensor.shape[0]));
  });
  return middle;
}

enum Moment : std::size_t { one, place, offset, both, moments };

/// A Gaussian on A is round and factors by axis, and keeps the regions' corners from counting.
AxisWeights moment_weights(const Aperture& aperture, const Shape& gamma, std::size_t axis,
                           double pivot) {
  const Index size_a = gamma[axis == 0 ? 1 : 0];
  const Index size_b = gamma[axis == 0 ? 3 : 2];
  const double width = static_cast<double>(std::min(gamma[0], gamma[1])) / 4.5;
  AxisWeights weights{1, std::vector<std::vector<Tap>>(moments)};
  for (std::int32_t j = 0; j < size_a; ++j) {
    const double a = j - centre(size_a) - pivot;
    const double weight = std::exp(-a * a / (2 * width * width));
    for (std::int32_t k = 0; k < size_b; ++k) {
      const double u =
          (aperture.place_b(axis, k, size_b) - aperture.place_a(axis, j, size_a)) * aperture.mag_a;
      const std::array factors{1.0, a, u, a * (a + u)};
      for (std::size_t m = 0; m < moments; ++m) {
        weights.taps[m].push_back({j, k, static_cast<float>(weight * factors.at(m))});
      }
    }
  }
  return weights;
}

}  // namespace

Rotation measure_rotation(Job& job, Correlation correlation, Aperture aperture) {
  Acquisition& acquisition = correlation.acquisition;
  const std::vector<Value> frames = selected_frames(job, acquisition);
  bin_further(acquisition, aperture);
  const Shape gamma = acquisition.gamma_shape();
  // A tight disc would hold the rays in place.
  correlation.use(aperture.with_radius(1.5 * aperture.radius + 2 / std::abs(aperture.mag_b)));
  acquisition.frames = std::min(acquisition.frames, most_frames);
  const std::array pivot = middle_of(summarise(job, acquisition, frames, false).a);
  const AxisWeights x = moment_weights(aperture, gamma, 0, pivot[0]);
  const AxisWeights y = moment_weights(aperture, gamma, 1, pivot[1]);

  acquisition.frames /= batches;
  std::array<double, batches> crosses{};
  double dot = 0;
  for (double& cross : crosses) {
    const std::vector<float> sums = job.read<float>(Rays::of(correlation, frames).fold(job, y, x));
    cross = sums[offset * moments + place] - sums[place * moments + offset];
    dot += (sums[one * moments + both] + sums[both * moments + one]) / batches;
    acquisition.a.first_frame += acquisition.frames;
    acquisition.b.first_frame += acquisition.frames;
  }
  const double cross = std::accumulate(crosses.begin(), crosses.end(), 0.0) / batches;
  double squares = 0;
  for (const double own : crosses) squares += (own - cross) * (own - cross);
  const double error = std::sqrt(squares / (batches * (batches - 1)));
  const double degrees = 180 / std::acos(-1.0);
  const auto bin = static_cast<double>(acquisition.a.bin);
  return {{std::atan2(cross, dot) * degrees, std::atan2(error, dot) * degrees},
          {pivot[0] * bin, pivot[1] * bin}};
}

}  // namespace plenor::cpi
