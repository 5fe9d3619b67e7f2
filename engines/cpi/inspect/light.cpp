#include "inspect/light.hpp"

#include <cmath>
#include <numeric>

namespace plenor::cpi {

Drift measure_drift(plugin::Job& job, const Survey& survey, double duration) {
  constexpr Index at_once = 65536;
  const Index step = divide_up(survey.frames(), 4 * at_once);
  std::vector<double> totals(survey.frames() / step);
  const auto count = static_cast<Index>(totals.size());
  for (Index frame = 0; frame < count * step;) {
    for (const FrameRecord& record :
         survey.read(job, frame, std::min(frame + at_once, count * step))) {
      totals[frame++ / step] += static_cast<double>(record.total[0]);
    }
  }
  const double mean = std::accumulate(totals.begin(), totals.end(), 0.0) / count;
  for (double& total : totals) total -= mean;
  const auto likeness = [&](Index lag) {
    if (lag > count / 2) return 0.0;
    return std::inner_product(totals.begin() + lag, totals.end(), totals.begin(), 0.0) /
           static_cast<double>(count - lag);
  };

  // By this lag, the speckle and the shot noise are forgotten.
  const Index lag = duration < 1.5 ? 1 : divide_up(std::lround(2 * duration), step);
  const double slow = likeness(lag);
  const double noise = likeness(0) * std::sqrt(std::max(duration / step, 1.0) / count);
  if (slow <= 5 * noise) return {};
  Drift drift{std::sqrt(slow) / mean, slow / likeness(0), 256};
  const Index frames_of_sum = duration < 1.5 ? 1 : std::lround(duration);
  while (drift.block > 8 &&
         slow - likeness(lag + drift.block * frames_of_sum / (3 * step)) > 0.2 * slow + 3 * noise) {
    drift.block /= 2;
  }
  return drift;
}

double weighted_lit_share(const PixelStatistics& pixels, const std::vector<Index>& hot) {
  std::vector<double> lit = pixels.lit;
  for (const Index pixel : hot) lit[pixel] = 0;
  return std::inner_product(lit.begin(), lit.end(), lit.begin(), 0.0) /
         std::accumulate(lit.begin(), lit.end(), 1e-300);
}

}  // namespace plenor::cpi
