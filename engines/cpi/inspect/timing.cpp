// Both sensors see the same speckle, so their totals rise and fall together. A slow flicker does so
// at every lag. So one filter first takes out of both series all that their past predicts.
#include "inspect/timing.hpp"

#include <numeric>

#include "inspect/symmetric.hpp"
#include "plenor/math/statistics.hpp"

namespace plenor::cpi {
namespace {

using plugin::Job;

constexpr Index records_at_once = 65536;
constexpr Index order = 16;  ///< of the predicting filter

double as_real(Index count) { return static_cast<double>(count); }

/// The totals without what can be predicted, with a variance of about 1.
class Residuals {
 public:
  Residuals(Job& job, const Survey& survey, const std::array<Brightness, 2>& brightness)
      : job_(job), survey_(survey), brightness_(brightness) {
    std::vector<double> likeness(order + 1);
    const Index sample = std::min(survey.frames(), records_at_once);
    for (const std::size_t s : {0, 1}) {
      const std::vector<double> series = standardised(s, 0, sample);
      for (Index gap = 0; gap <= std::min(order, sample); ++gap) {
        likeness[gap] +=
            std::inner_product(series.begin() + gap, series.end(), series.begin(), 0.0);
      }
    }
    Symmetric toeplitz(order);  // The equations of Yule and Walker.
    for (Index i = 0; i < order; ++i) {
      for (Index j = i; j < order; ++j) toeplitz[i][j] = likeness[j - i] + (i == j ? 1e-6 : 0);
    }
    toeplitz.invert();
    filter_ = toeplitz * std::vector(likeness.begin() + 1, likeness.end());
    for (const std::size_t s : {0, 1}) {
      // By the mean distance, which a few blank frames hardly move.
      double distance = 1e-9;
      for (const double value : unpredicted(s, 0, sample)) distance += std::abs(value);
      scales_[s] = 0.8 * as_real(sample) / distance;
    }
  }

  /// 0 for frames that do not exist.
  std::vector<float> read(std::size_t sensor, Index first, Index end) const {
    std::vector<float> residuals;
    for (const double value : unpredicted(sensor, first, end)) {
      residuals.push_back(static_cast<float>(std::clamp(value * scales_[sensor], -3.0, 3.0)));
    }
    return residuals;
  }

 private:
  std::vector<double> standardised(std::size_t s, Index first, Index end) const {
    std::vector<double> series(end - first);
    Index at = std::max<Index>(-first, 0);
    for (const FrameRecord& record : survey_.read(job_, first, end)) {
      series[at++] =
          (as_real(record.total[s]) - brightness_[s].mean) / (brightness_[s].deviation + 1e-9);
    }
    return series;
  }

  std::vector<double> unpredicted(std::size_t s, Index first, Index end) const {
    const std::vector<double> series = standardised(s, first - order, end);
    std::vector<double> rest(end - first);
    for (Index t = std::max(first, order); t < std::min(end, survey_.frames()); ++t) {
      const auto now = series.rend() - (t - first + order) - 1;
      rest[t - first] = *now - std::inner_product(filter_.begin(), filter_.end(), now + 1, 0.0);
    }
    return rest;
  }

  Job& job_;
  const Survey& survey_;
  const std::array<Brightness, 2>& brightness_;
  std::vector<double> filter_;
  std::array<double, 2> scales_{};
};

/// Σ a(t)·b(t + lag) for each block of frames and each lag.
struct Products {
  Index frames;
  Index block;
  Index reach;
  std::vector<std::vector<float>> sums{};

  Products(Job& job, const Residuals& residuals, Index count, Index most_lag)
      : frames(count), block(std::max<Index>(32, divide_up(count, 512))), reach(most_lag) {
    for (Index first = 0; first < frames; first += block) {
      const std::vector<float> a = residuals.read(0, first, first + block);
      const std::vector<float> b = residuals.read(1, first - reach, first + block + reach);
      std::vector<float>& line = sums.emplace_back(lags());
      for (Index t = 0; t < block; ++t) {
        for (Index lag = 0; lag < lags(); ++lag) line[lag] += a[t] * b[t + lag];
      }
      job.report(0.7);
    }
  }

  Index lags() const { return 2 * reach + 1; }
  /// Over the blocks that a stretch starts and ends in.
  double significance(const Stretch& stretch, Index lag) const {
    double sum = 0;
    for (Index i = stretch.first / block; i < divide_up(stretch.first + stretch.count, block);
         ++i) {
      sum += sums[i][lag + reach];
    }
    return sum / std::sqrt(as_real(stretch.count));
  }
};

struct Path {
  double score = 0;
  std::vector<Stretch> stretches;
};

/// The likeliest lag of each block by Viterbi's method, if the true one correlates by `strength`.
Path likeliest(const Products& products, double strength) {
  const double toll =
      std::log(as_real(products.lags() * static_cast<Index>(products.sums.size()))) + 6;
  struct Choice {
    double score = 0;
    Index since = 0;  ///< the block of its last change
  };
  std::vector<Choice> choices(products.lags());
  std::vector<std::pair<Index, Index>> leaders;  // after each block: the best lag, and its `since`
  double lead = 0;
  for (const std::vector<float>& line : products.sums) {
    const auto block = static_cast<Index>(leaders.size());
    for (Index lag = 0; lag < products.lags(); ++lag) {
      if (choices[lag].score < lead - toll) choices[lag] = {lead - toll, block};
      choices[lag].score += strength * (line[lag] - strength * as_real(products.block) / 2);
    }
    const auto best = std::max_element(choices.begin(), choices.end(),
                                       [](auto& a, auto& b) { return a.score < b.score; });
    lead = best->score;
    leaders.emplace_back(best - choices.begin() - products.reach, best->since);
  }
  Path path{lead, {}};
  for (auto end = static_cast<Index>(leaders.size()); end > 0; end = leaders[end - 1].second) {
    const auto [lag, since] = leaders[end - 1];
    const Index first = since * products.block;
    path.stretches.insert(path.stretches.begin(),
                          {first, std::min(end * products.block, products.frames) - first, lag});
  }
  return path;
}

/// Keeps the stretches that stand out, and the changes after which the old lag has really gone.
std::vector<Stretch> credible(const std::vector<Stretch>& found, const Products& products) {
  const double least = std::sqrt(2 * std::log(as_real(products.lags()))) + 1.5;
  std::vector<Stretch> kept;
  for (Stretch next : found) {
    next.significance = products.significance(next, next.lag);
    if (kept.empty()) {
      if (next.significance > least)
        kept.push_back({0, next.first + next.count, next.lag, next.significance});
    } else if (next.significance > least &&
               products.significance(next, kept.back().lag) < next.significance / 2) {
      kept.push_back(next);
    } else {
      kept.back().count += next.count;
      kept.back().significance = products.significance(kept.back(), kept.back().lag);
    }
  }
  return kept;
}

/// Moves a change of lag to the frame up to which the old one does better.
void place_change(const Residuals& residuals, Stretch& before, Stretch& after, Index block) {
  const Index first = after.first - std::min(2 * block, before.count - 1);
  const Index end = after.first + std::min(2 * block, after.count - 1);
  const std::vector<float> a = residuals.read(0, first, end);
  const std::vector<float> early = residuals.read(1, first + before.lag, end + before.lag);
  const std::vector<float> late = residuals.read(1, first + after.lag, end + after.lag);
  std::vector<double> gains{0};
  for (std::size_t t = 0; t < a.size(); ++t)
    gains.push_back(gains.back() + a[t] * (early[t] - late[t]));
  const Index move =
      first + (std::max_element(gains.begin(), gains.end()) - gains.begin()) - after.first;
  before.count += move;
  after.first += move;
  after.count -= move;
}

}  // namespace

std::array<Brightness, 2> brightness_of(Job& job, const Survey& survey, Index most_entries) {
  std::array<Brightness, 2> found;
  const Index step = divide_up(survey.frames(), most_entries);
  for (const std::size_t s : {0, 1}) {
    std::vector<plenor::Moments> entries(divide_up(survey.frames(), step));
    double jumps = 0;
    double last = 0;
    for (Index frame = 0; frame < survey.frames();) {
      for (const FrameRecord& record : survey.read(job, frame, frame + records_at_once)) {
        const double total = as_real(record.total[s]);
        entries[frame / step].merge({1, total, 0, total, total});
        if (frame++ > 0) jumps += (total - last) * (total - last);
        last = total;
      }
    }
    plenor::Moments all;
    for (const plenor::Moments& entry : entries) {
      all.merge(entry);
      found[s].means.push_back(entry.mean());
      found[s].lows.push_back(entry.min);
      found[s].highs.push_back(entry.max);
    }
    const double fast = jumps / 2 / as_real(std::max<Index>(survey.frames() - 1, 1));
    found[s].mean = all.mean();
    found[s].deviation = std::sqrt(all.variance());
    found[s].slow_deviation = std::sqrt(std::max(0.0, all.variance() - fast));
    found[s].step = step;
  }
  return found;
}

Timing find_lags(Job& job, const Survey& survey, const std::array<Brightness, 2>& brightness,
                 Index most_lag) {
  const Residuals residuals(job, survey, brightness);
  const Products products(job, residuals, survey.frames(), std::min(most_lag, survey.frames() / 2));
  Timing timing;
  for (Index lag = -products.reach; lag <= products.reach; ++lag) {
    timing.scores.push_back(products.significance({0, survey.frames()}, lag));
  }
  Path best;
  for (int halvings = 0; halvings < 10; ++halvings) {
    const Path path = likeliest(products, std::ldexp(0.8, -halvings));
    if (path.score > best.score) best = path;
  }
  timing.stretches = credible(best.stretches, products);
  for (std::size_t i = 1; i < timing.stretches.size(); ++i) {
    place_change(residuals, timing.stretches[i - 1], timing.stretches[i], products.block);
  }
  return timing;
}

}  // namespace plenor::cpi
