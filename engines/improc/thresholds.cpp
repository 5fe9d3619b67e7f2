#include "thresholds.hpp"

#include "distribution.hpp"
#include "plenor/plugin/point.hpp"

namespace plenor::improc {
namespace {

using namespace plugin;

constexpr Index fine_bins = 65536;

/// Bins of whole values for each group of an integer image: one value to a bin, if there are few
/// enough.
std::vector<Bins> integer_bins(Job& job, const Value& image, const Groups& groups) {
  if (is_narrow(image.dtype())) return std::vector(groups.count(), bin_per_value(image.dtype()));
  const std::vector<Moments> moments = moments_of(job, image, groups);
  double count = 1;
  for (const Moments& group : moments) count = std::max(count, group.max - group.min + 1);
  count = std::min<double>(count, fine_bins);
  std::vector<Bins> bins;
  bins.reserve(moments.size());
  for (const Moments& group : moments) {
    const double width = std::ceil((group.max - group.min + 1) / count);
    bins.push_back({static_cast<Index>(count), {group.min, group.min + count * width}});
  }
  return bins;
}

/// `count` bins from each group's least finite value to its greatest.
std::vector<Bins> real_bins(Job& job, const Value& image, const Groups& groups, Index count) {
  std::vector<Bins> bins;
  for (const Moments& group : moments_of(job, image, groups)) {
    bins.push_back({count, group.count > 0 ? Range{group.min, group.max} : Range{}});
  }
  return bins;
}

/// Pixels, and the sum of their bins' numbers.
struct Total {
  double count = 0;
  double sum = 0;

  void add(const Bar& bar, Index first = 0) {
    count += static_cast<double>(bar.count);
    sum += static_cast<double>(bar.count) * static_cast<double>(bar.bin - first);
  }
};

/// The last bin of the lower class, in the split with the most variance between the classes.
Index otsu_split(const Bars& bars) {
  Total all;
  for (const Bar& bar : bars) all.add(bar);
  Total lower;
  Index best = 0;
  double most = -1;
  for (const Bar& bar : bars) {
    lower.add(bar);
    const double gap = lower.count * all.sum - all.count * lower.sum;
    const double upper = all.count - lower.count;
    const double variance = upper > 0 ? gap * gap / (lower.count * upper) : 0;
    if (variance > most) {
      most = variance;
      best = bar.bin;
    }
  }
  return best;
}

/// Zack's method: the bin that lies deepest below the line from the peak to the longer tail's end.
Index triangle_split(Bars bars) {
  const auto lower = [](const Bar& a, const Bar& b) { return a.count < b.count; };
  const Bar peak = *std::max_element(bars.begin(), bars.end(), lower);
  const Index step = peak.bin - bars.front().bin < bars.back().bin - peak.bin ? -1 : 1;
  if (step < 0) std::reverse(bars.begin(), bars.end());
  const Index tail = bars.front().bin;
  const auto width = static_cast<double>(std::abs(peak.bin - tail));
  Index best = tail;
  double deepest = -HUGE_VAL;
  const auto consider = [&](Index bin, Index count) {
    const double depth =
        static_cast<double>(peak.count) * static_cast<double>(std::abs(bin - tail)) -
        width * static_cast<double>(count);
    if (depth > deepest) {
      deepest = depth;
      best = bin;
    }
  };
  for (auto bar = bars.begin(); bar->bin != peak.bin; ++bar) {
    consider(bar->bin, bar->count);
    // Of a run of empty bins, the one nearest to the peak is deepest.
    if (const Index empty = (bar + 1)->bin - step; empty != bar->bin) consider(empty, 0);
  }
  return best;
}

/// Li's iteration towards the least cross entropy. Values count from the least one.
struct LiSearch {
  double level = 0;
  double previous = 0;  ///< the level whose classes gave `level`
  double tolerance = 0;
  bool settled = true;

  void step(double mean_below, double mean_above) {
    previous = level;
    settled = !(mean_below > 0 && mean_above > mean_below);
    if (settled) return;
    level = (mean_above - mean_below) / std::log(mean_above / mean_below);
    settled = std::abs(level - previous) <= tolerance;
  }
};

constexpr int most_li_steps = 200;

LiSearch li_from_histogram(const Bars& bars, const Bins& bins, bool real) {
  const double width = bins.width();
  Total all;
  Index gap = bins.count;
  for (std::size_t i = 0; i < bars.size(); ++i) {
    all.add(bars[i], bars[0].bin);
    if (i > 0) gap = std::min(gap, bars[i].bin - bars[i - 1].bin);
  }
  LiSearch search{all.sum / all.count * width};
  // Half of the least step between two values.
  search.tolerance = real ? static_cast<double>(gap - 1) * width / 2 : 0.5;
  for (int round = 0; round < most_li_steps && (round == 0 || !search.settled); ++round) {
    Total lower;
    for (const Bar& bar : bars) {
      if (static_cast<double>(bar.bin - bars[0].bin) * width > search.level) break;
      lower.add(bar, bars[0].bin);
    }
    search.step(lower.sum / lower.count * width,
                (all.sum - lower.sum) / (all.count - lower.count) * width);
  }
  return search;
}

/// A histogram whose bins hold several values gives only a start. This goes on with the pixels.
void refine_li(Job& job, const Value& image, const Groups& groups,
               std::vector<LiSearch>& searches) {
  const std::vector<Moments> all = moments_of(job, image, groups);
  for (std::size_t i = 0; i < all.size(); ++i) {
    LiSearch& search = searches[i];
    search.level = search.previous > 0 ? search.previous : all[i].mean() - all[i].min;
    search.settled = all[i].count == 0;
  }
  const auto pick = [](auto pixel, auto level) { return pixel > level ? NAN : pixel - level; };
  const PointStep below{"pixel > level ? NAN : pixel - level", on_host(pick), {}, DType::float64};
  const auto is_settled = [](const LiSearch& search) { return search.settled; };
  for (int round = 0;
       round < most_li_steps && !std::all_of(searches.begin(), searches.end(), is_settled);
       ++round) {
    std::vector<double> levels(all.size());
    for (std::size_t i = 0; i < all.size(); ++i) levels[i] = all[i].min + searches[i].level;
    const Value level = job.make_array(
        Spec::array(DType::float64, groups.shape(), image.spec().axes), levels.data());
    const std::vector<Moments> lower =
        moments_of(job, add_point(job, below, {{"pixel", image}, {"level", level}}), groups);
    for (std::size_t i = 0; i < all.size(); ++i) {
      if (searches[i].settled) continue;
      const auto count = static_cast<double>(all[i].count);
      const auto count_below = static_cast<double>(lower[i].count);
      const double mean_below =
          lower[i].min == lower[i].max ? 0 : lower[i].mean() + searches[i].level;
      const double sum_above = (all[i].mean() - all[i].min) * count - mean_below * count_below;
      searches[i].step(mean_below, sum_above / (count - count_below));
    }
  }
}

std::vector<double> li_levels(Job& job, const Value& image, const Groups& groups) {
  const bool real = traits(image.dtype()).is_float;
  const std::vector<Bins> bins =
      real ? real_bins(job, image, groups, fine_bins) : integer_bins(job, image, groups);
  std::vector<LiSearch> searches(bins.size());
  std::vector<double> levels(bins.size(), std::nan(""));
  for_each_bars(job, image, groups, bins, [&](Index group, const Bars& bars) {
    searches[group] = li_from_histogram(bars, bins[group], real);
    levels[group] = bins[group].width() > 0 ? bins[group].edge(bars[0].bin) : bins[group].range.low;
  });
  if (real || std::any_of(bins.begin(), bins.end(), [](auto& one) { return one.width() > 1; })) {
    refine_li(job, image, groups, searches);
  }
  for (std::size_t i = 0; i < levels.size(); ++i) levels[i] += searches[i].level;
  return levels;
}

}  // namespace

std::vector<double> find_levels(Job& job, const Value& image, const Groups& groups,
                                const std::string& method) {
  if (method == "li") return li_levels(job, image, groups);
  const bool real = traits(image.dtype()).is_float;
  const std::vector<Bins> bins =
      real ? real_bins(job, image, groups, 256) : integer_bins(job, image, groups);
  std::vector<double> levels(bins.size(), std::nan(""));
  for_each_bars(job, image, groups, bins, [&](Index group, const Bars& bars) {
    const Index bin = method == "otsu" ? otsu_split(bars) : triangle_split(bars);
    levels[group] = bins[group].edge(bin + 1) - (real ? bins[group].width() / 2 : 1);
  });
  return levels;
}

}  // namespace plenor::improc
