#include "depth/peaks.hpp"

#include <cmath>

#include "quantile.hpp"

namespace plenor::cpi {
namespace {

using namespace plugin;

struct Peak {
  float depth;
  float clarity;
  float height;
};

/// Where a Gaussian through three points, of which the middle one is the highest, has its top.
double top_of(const double* depths, const float* scores) {
  const double before = depths[0] - depths[1];
  const double after = depths[2] - depths[1];
  const double fall_before = std::log(scores[1] / std::max<double>(scores[0], 1e-3 * scores[1]));
  const double fall_after = std::log(scores[1] / std::max<double>(scores[2], 1e-3 * scores[1]));
  const double bend = fall_before * after - fall_after * before;
  if (bend == 0) return depths[1];
  return depths[1] + (fall_before * after * after - fall_after * before * before) / (2 * bend);
}

/// Of one pixel's energies and noises along z. It uses both as scratch.
Peak peak_of(std::vector<float>& scores, std::vector<float>& noises,
             const std::vector<double>& depths) {
  // At the stack's ends, and on a peak's flanks, the odd part is signal: so it never takes all.
  for (std::size_t z = 0; z < scores.size(); ++z)
    scores[z] = std::max(scores[z] - noises[z], 0.1F * scores[z]);
  const auto best =
      static_cast<std::size_t>(std::max_element(scores.begin(), scores.end()) - scores.begin());
  const float height = scores[best];
  if (!(height > 0)) return {static_cast<float>(depths[depths.size() / 2]), 0, 0};

  // A rival is the highest rise out of a valley on either side.
  float rival = 0;
  float lowest = height;
  for (const Index step : {-1, 1}) {
    float valley = height;
    for (auto z = static_cast<Index>(best); z >= 0 && z < static_cast<Index>(scores.size());
         z += step) {
      valley = std::min(valley, scores[z]);
      rival = std::max(rival, scores[z] - valley);
    }
    lowest = std::min(lowest, valley);
  }
  const auto middle = noises.begin() + static_cast<Index>(noises.size() / 2);
  std::nth_element(noises.begin(), middle, noises.end());
  const float rise = height - lowest;
  float clarity = (rise - rival) / height * rise * rise / (rise * rise + 4 * *middle * *middle);
  if (!std::isfinite(clarity)) clarity = 0;
  // The true peak may lie outside the stack.
  if (best == 0 || best + 1 == scores.size())
    return {static_cast<float>(depths[best]), clarity / 2, height};
  return {static_cast<float>(top_of(&depths[best - 1], &scores[best - 1])), clarity, height};
}

/// Over (y, x). Its output has a Peak for each pixel.
class PeakPass : public Pass {
 public:
  PeakPass(const Shape& volume, std::vector<double> depths)
      : volume_(volume), depths_(std::move(depths)) {}

  Layout layout() const override {
    Layout layout;
    layout.label = "finding the focus";
    layout.domain = {volume_[1], volume_[2]};
    layout.cost = static_cast<double>(8 * volume_[0]);
    layout.outputs = {{Spec::array(DType::float32, {volume_[1], volume_[2], 3})}};
    return layout;
  }

  void footprint(const Region& tile, const Device& /*device*/,
                 Footprint& footprint) const override {
    for (const std::size_t input : {0, 1}) {
      footprint.reads(
          input, {{0, tile.start[0], tile.start[1]}, {volume_[0], tile.size[0], tile.size[1]}});
    }
    footprint.writes(0, {{tile.start[0], tile.start[1], 0}, {tile.size[0], tile.size[1], 3}});
  }

  void map_host(Tile& tile) const override {
    const Index pixels = tile.region().volume();
    const auto* energy = tile.input(0).data<float>();
    const auto* noise = tile.input(1).data<float>();
    auto* peaks = tile.output().data<Peak>();
    std::vector<float> scores(volume_[0]);
    std::vector<float> noises(volume_[0]);
    for (Index i = 0; i < pixels; ++i) {
      for (Index z = 0; z < volume_[0]; ++z) {
        scores[z] = energy[z * pixels + i];
        noises[z] = noise[z * pixels + i];
      }
      peaks[i] = peak_of(scores, noises, depths_);
    }
  }

 private:
  Shape volume_;
  std::vector<double> depths_;
};

}  // namespace

Peaks find_peaks(Job& job, const Sharpness& sharpness, const std::vector<double>& depths) {
  const Shape& volume = sharpness.energy.shape();
  const auto found =
      job.read<float>(job.add<PeakPass>({sharpness.energy, sharpness.noise}, volume, depths));
  std::vector<float> heights;
  for (std::size_t i = 0; i < found.size(); i += 3) heights.push_back(found[i + 2]);
  // Without noise, the faint blur of a far object would have a clear peak too.
  const float faint = 0.01F * white_of(heights);
  Peaks peaks{volume[1], volume[2], {}, {}};
  for (std::size_t i = 0; i < heights.size(); ++i) {
    peaks.depth.push_back(found[3 * i]);
    peaks.confidence.push_back(found[3 * i + 1] * heights[i] / (heights[i] + faint));
  }
  return peaks;
}

// Two sweeps hand on each pixel's nearest source, as in Danielsson's distance transform.
void fill_from_neighbours(Peaks& peaks, double least_confidence) {
  const Index pixels = peaks.rows * peaks.columns;
  std::vector<Index> sources(pixels);
  for (Index i = 0; i < pixels; ++i) sources[i] = peaks.confidence[i] >= least_confidence ? i : -1;
  for (const Index step : {1, -1, 1, -1}) {
    for (Index i = step > 0 ? 0 : pixels - 1; i >= 0 && i < pixels; i += step) {
      const auto distance = [&](Index source) {
        const Index dy = source / peaks.columns - i / peaks.columns;
        const Index dx = source % peaks.columns - i % peaks.columns;
        return source < 0 ? std::numeric_limits<Index>::max() : dy * dy + dx * dx;
      };
      for (const Index back : {Index{1}, peaks.columns - 1, peaks.columns, peaks.columns + 1}) {
        const Index other = i - step * back;
        if (sources[i] == i || other < 0 || other >= pixels) continue;
        if (distance(sources[other]) < distance(sources[i])) sources[i] = sources[other];
      }
    }
  }
  for (Index i = 0; i < pixels; ++i) {
    if (sources[i] >= 0) peaks.depth[i] = peaks.depth[sources[i]];
  }
}

}  // namespace plenor::cpi
