#include "aperture/measure.hpp"

#include <cmath>
#include <numeric>

#include "render/font.hpp"

namespace plenor::cpi {
namespace {

using namespace plugin;
using Profile = std::vector<double>;

constexpr double least_significance = 6;
/// With this, the radius is known well enough to stop reading frames.
constexpr double ample_significance = 25;

/// The light of each column (0) or row (1) of a band, or ones if the means are not known.
Profile profile_of(const std::vector<double>& mean, const Shape& sensor, const Band& band,
                   std::size_t axis) {
  Profile light(sensor[1 - static_cast<int>(axis)]);
  for (Index y = band.first_row; y < band.first_row + band.rows; ++y) {
    for (Index x = 0; x < band.columns; ++x) {
      light[axis == 0 ? x : y] += mean.empty() ? 1 : mean[y * band.columns + x];
    }
  }
  return light;
}

/// As many rows of A as make a job of a fraction of a second: bright ones, and not at the edge.
Band bright_band(const Shape& gamma, const Summary& summary) {
  const Index affordable = (Index{1} << 27) / (gamma.volume() / gamma[0]);
  const Index rows =
      std::clamp<Index>(std::max(affordable / 4, std::min<Index>(affordable, 8)), 1, gamma[0]);
  const Profile light =
      profile_of(summary.a.mean, {gamma[0], gamma[1]}, {0, gamma[0], gamma[1]}, 1);
  Band best{0, rows, gamma[1]};
  double most = 0;
  for (Index first = 0; first + rows <= gamma[0]; ++first) {
    const double off = static_cast<double>(2 * first + rows - gamma[0]) / gamma[0];
    const double worth =
        std::accumulate(&light[first], &light[first] + rows, 0.0) * (1 - off * off / 2);
    if (worth > most) best.first_row = first;
    most = std::max(most, worth);
  }
  return best;
}

/// Pairs of lines along one axis, gathered by the distance between their places in the object.
struct Offsets {
  Offsets(const Aperture& optics, std::size_t axis, const Profile& a, const Profile& b,
          double step) {
    const auto size_a = static_cast<Index>(a.size());
    const auto size_b = static_cast<Index>(b.size());
    const auto apart = [&](Index j, Index k) {
      return optics.place_b(axis, k, size_b) - optics.place_a(axis, j, size_a);
    };
    const double least = std::min(
        {apart(0, 0), apart(0, size_b - 1), apart(size_a - 1, 0), apart(size_a - 1, size_b - 1)});
    for (std::int32_t j = 0; j < size_a; ++j) {
      for (std::int32_t k = 0; k < size_b && a[j] > 0; ++k) {
        const auto cell = static_cast<std::size_t>((apart(j, k) - least) / step + 0.499);
        if (cell >= light.size()) {
          weights.taps.resize(cell + 1);
          light.resize(cell + 1);
          places.resize(cell + 1);
        }
        weights.taps[cell].push_back({j, k, 1});
        light[cell] += a[j] * b[k];
        places[cell] +=
            (apart(j, k) - places[cell]) / static_cast<double>(weights.taps[cell].size());
      }
    }
  }

  AxisWeights weights;
  Profile light;
  Profile places;
};

/// Some pairs: their covariances, and the products of their means, each summed.
struct Pairs {
  double signal = 0;
  double light = 0;

  void add(const Pairs& more) {
    signal += more.signal;
    light += more.light;
  }
  double level() const { return light > 0 ? signal / light : 0; }
};

/// The variance, for each unit of light, of some sums about one level.
double scatter(const std::vector<Pairs>& sums, double level) {
  double squares = 0;
  double light = 0;
  for (const Pairs& sum : sums) {
    squares += std::pow(sum.signal - level * sum.light, 2);
    light += sum.light;
  }
  return light > 0 ? squares / light : 0;
}

/// `rings` has the cells at each distance, in steps of `width`.
MeasuredAperture best_step(const std::vector<std::vector<Pairs>>& rings, double width,
                           const Aperture& optics) {
  std::vector<Pairs> within(rings.size() + 1);
  for (std::size_t ring = 0; ring < rings.size(); ++ring) {
    within[ring + 1] = within[ring];
    for (const Pairs& cell : rings[ring]) within[ring + 1].add(cell);
  }
  const Pairs all = within.back();
  const auto beyond = [&](std::size_t ring) {
    return Pairs{all.signal - within[ring].signal, all.light - within[ring].light};
  };
  std::size_t edge = 0;
  double best = 0;
  for (std::size_t ring = 1; ring < rings.size() && within[ring].light < 0.9 * all.light; ++ring) {
    const double score = (within[ring].level() - beyond(ring).level()) *
                         std::sqrt(within[ring].light * beyond(ring).light / all.light);
    if (score > best) edge = ring;
    best = std::max(best, score);
  }
  if (edge == 0) return {optics};

  // Speckle makes neighbouring cells vary together, which only whole rings show.
  constexpr std::size_t rings_of_band = 4;
  const std::size_t far = std::min(edge + edge / 2, (edge + rings.size()) / 2);
  std::vector<Pairs> cells;
  std::vector<Pairs> bands((rings.size() - far) / rings_of_band + 1);
  for (std::size_t ring = far; ring < rings.size(); ++ring) {
    cells.insert(cells.end(), rings[ring].begin(), rings[ring].end());
    for (const Pairs& cell : rings[ring]) bands[(ring - far) / rings_of_band].add(cell);
  }
  const double floor = beyond(far).level();
  const double noise = std::sqrt(std::max(scatter(cells, floor), scatter(bands, floor)));
  const double significance = best / (noise + 1e-6 * best);
  // Where the aperture is wider than the regions, Γ falls gently and stays high.
  const bool is_edge =
      within[edge].light < all.light / 3 || beyond(edge).level() < within[edge].level() / 3;
  if (significance < least_significance || !is_edge) return {optics, significance};
  // Three digits, so that the number that the user is told gives the same result.
  const double radius = *parse_number<double>(short_text(width * static_cast<double>(edge), 3));
  return {optics.with_radius(radius), significance};
}

}  // namespace

MeasuredAperture measure_aperture(Job& job, const Rays& rays, const Summary& summary,
                                  const Aperture& optics) {
  constexpr double most_cells = 512;
  const Shape& gamma = rays.gamma;
  const Band band = bright_band(gamma, summary);
  const double extent =
      static_cast<double>(std::max(gamma[2], gamma[3])) / std::abs(optics.mag_b) +
      std::abs(optics.place_a(0, std::max(gamma[0], gamma[1]), 1) - optics.place_a(0, 0, 1));
  const double step = std::max(1 / std::abs(optics.mag_b), extent / most_cells);
  const auto offsets = [&](std::size_t axis) {
    return Offsets(optics, axis, profile_of(summary.a.mean, {gamma[0], gamma[1]}, band, axis),
                   profile_of(summary.b.mean, {gamma[2], gamma[3]}, {0, gamma[2], gamma[3]}, axis),
                   step);
  };
  const Offsets x = offsets(0);
  const Offsets y = offsets(1);
  if (x.light.empty() || y.light.empty()) return {optics};
  const std::vector<float> image = job.read<float>(rays.fold(job, y.weights, x.weights, band));

  const double width = step / 2;
  std::vector<std::vector<Pairs>> rings;
  const float* signal = image.data();
  for (std::size_t i = 0; i < y.light.size(); ++i) {
    for (std::size_t j = 0; j < x.light.size(); ++j, ++signal) {
      const double ring = std::hypot(y.places[i], x.places[j]) / width - 1e-6;
      if (y.light[i] * x.light[j] <= 0 || ring > 8 * most_cells) continue;
      const auto number = static_cast<std::size_t>(std::max(ring, 0.0));
      rings.resize(std::max(rings.size(), number + 1));
      rings[number].push_back({*signal, y.light[i] * x.light[j]});
    }
  }
  return best_step(rings, width, optics);
}

MeasuredAperture measure_aperture(Job& job, const Correlation& correlation,
                                  const Aperture& optics) {
  constexpr Index most_frames = 1 << 19;
  const std::vector<Value> frames = selected_frames(job, correlation.acquisition);
  Correlation first = correlation;
  first.linearises = false;
  first.use({});
  const Index all = std::min(correlation.acquisition.frames, most_frames);
  for (Index count = std::min<Index>(all, 2048);; count = std::min(all, 4 * count)) {
    first.acquisition.frames = count;
    MeasuredAperture found = measure_aperture(
        job, Rays::of(first, frames), summarise(job, first.acquisition, frames, false), optics);
    found.frames = count;
    if (found.significance >= ample_significance || count == all) return found;
  }
}

Aperture MeasuredAperture::announced(Job& job) const {
  if (aperture.is_open()) {
    job.warn(
        "--aperture auto found no edge of an aperture, so every pair is used: there may be too "
        "few frames, or B may not be aligned with A (see cpi.inspect)");
  } else {
    job.note(concat("--aperture auto found the radius ", aperture.radius, ", at ",
                    std::lround(significance), " standard deviations"));
  }
  return aperture;
}

}  // namespace plenor::cpi
