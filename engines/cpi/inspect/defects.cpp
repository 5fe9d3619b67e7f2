#include "inspect/defects.hpp"

#include <numeric>

#include "quantile.hpp"

namespace plenor::cpi {
namespace {

/// The live pixels next to one, row by row.
std::vector<double> around(const Sensor& sensor, const std::vector<double>& image, Index pixel) {
  constexpr Index reach = 1;
  const Index row = pixel / sensor.columns;
  const Index column = pixel % sensor.columns;
  std::vector<double> values;
  for (Index y = std::max(row, reach) - reach; y < std::min(row + reach + 1, sensor.rows); ++y) {
    for (Index x = std::max(column, reach) - reach;
         x < std::min(column + reach + 1, sensor.columns); ++x) {
      const Index other = y * sensor.columns + x;
      if (other != pixel && sensor.is_live(sensor.whole(), other)) values.push_back(image[other]);
    }
  }
  return values;
}

/// What the neighbours would have a pixel be: the means of opposite ones, which a slope leaves
/// alone, or where some are missing, each by itself.
std::vector<double> guesses(const Sensor& sensor, const std::vector<double>& image, Index pixel) {
  std::vector<double> near = around(sensor, image, pixel);
  if (near.size() < 8) return near;
  for (std::size_t i = 0; i < 4; ++i) near[i] = (near[i] + near[7 - i]) / 2;
  near.resize(4);
  return near;
}

void add_frame(FrameFaults& faults, Index frame, Index original) {
  constexpr std::size_t most_runs = 1000;
  ++faults.count;
  if (!faults.runs.empty() && faults.runs.back().first + faults.runs.back().count == frame) {
    ++faults.runs.back().count;
  } else if (faults.runs.size() < most_runs) {
    faults.runs.push_back({frame, 1, original});
  }
}

/// The fingerprints of recent frames. A new one may push out an old one.
class RecentFrames {
 public:
  explicit RecentFrames(Index frames) : slots_(std::min<Index>(64 * frames, Index{1} << 18) | 1) {}

  /// The earlier frame with that fingerprint, or -1.
  Index recall(std::int64_t fingerprint, Index frame) {
    Slot& slot = slots_[static_cast<std::uint64_t>(fingerprint) % slots_.size()];
    if (slot.frame >= 0 && slot.fingerprint == fingerprint) return slot.frame;
    slot = {fingerprint, frame};
    return -1;
  }

 private:
  struct Slot {
    std::int64_t fingerprint = 0;
    Index frame = -1;
  };
  std::vector<Slot> slots_;
};

/// −ln of the chance that two sound frames are equal, or less than that for deep pixels.
double variety_of(const PixelStatistics& pixels) {
  double variety = 0;
  for (const double variance : pixels.variance)
    variety -= std::log1p(-2 * std::min(variance, 0.25));
  return variety;
}

double sum_of(const std::vector<double>& values) {
  return std::accumulate(values.begin(), values.end(), 0.0);
}

}  // namespace

PixelDefects find_pixel_defects(const Sensor& sensor, const PixelStatistics& pixels, Index frames,
                                double sigmas) {
  const auto count = static_cast<double>(frames);
  PixelDefects found;
  for (Index i = 0; i < sensor.rows * sensor.columns; ++i) {
    const std::vector<double> near = guesses(sensor, pixels.mean, i);
    if (near.size() < 3 || !sensor.is_live(sensor.whole(), i)) continue;
    const double usual = quantile(near, 0.4);
    const double mean = pixels.mean[i];
    if (mean <= usual && pixels.lit[i] > 0) continue;
    if (pixels.lit[i] == 0) {
      if (count * quantile(around(sensor, pixels.lit, i), 0.2) > sigmas * sigmas)
        found.dead.push_back(i);
      continue;
    }
    const double variance =
        std::max(pixels.variance[i], quantile(around(sensor, pixels.variance, i), 0.5));
    const double noise = std::sqrt((variance + 1 / count) / count);
    // The guesses' own spread holds the scene's detail, and the pixels' unequal gains.
    const double spread = (quantile(near, 0.6) - quantile(near, 0)) / 1.5;
    if (mean - usual > sigmas * std::max({noise, spread, 0.04 * usual})) found.hot.push_back(i);
  }
  return found;
}

std::array<FrameDefects, 2> find_frame_defects(plugin::Job& job, const Survey& survey) {
  constexpr Index block = 65536;
  std::array<FrameDefects, 2> found;
  for (const std::size_t s : {0, 1}) {
    auto& [blank, repeated] = found[s];
    blank.checked = sum_of(survey.pixels[s].lit) > 30;
    repeated.checked = variety_of(survey.pixels[s]) > 50;
    const double dim = sum_of(survey.pixels[s].mean) / 3;
    RecentFrames recent(survey.frames());
    for (Index frame = 0; frame < survey.frames();) {
      for (const FrameRecord& record : survey.read(job, frame, frame + block)) {
        if (blank.checked && record.total[s] == 0) add_frame(blank, frame, -1);
        if (repeated.checked && static_cast<double>(record.total[s]) > dim) {
          const Index original = recent.recall(record.fingerprint[s], frame);
          if (original >= 0) add_frame(repeated, frame, original);
        }
        ++frame;
      }
    }
  }
  return found;
}

}  // namespace plenor::cpi
