// Tries every straight band with sharp edges, whose brightness may change along it but not across.
#include "inspect/band_search.hpp"

#include <algorithm>

namespace plenor::cpi {
namespace {

constexpr int slope_steps = 16;  ///< on either side of 1
constexpr double slope_step = 0.1;
constexpr int widths = 12;

/// The best band of one slope and width.
struct Guess {
  double score = -1;
  BandFit aperture;
};

/// Cells, counted into strips along the band and across it, and summed across.
class Strips {
 public:
  Strips(const Cells& grid, const BandFit& line, double step) : step_(step) {
    const auto along = [&](const Cell& cell) { return cell.j + line.across(cell.j, cell.k) / 2; };
    double reach = 0;
    double length = 0;
    for (const Cell& cell : grid.cells) {
      reach = std::max(reach, std::abs(line.across(cell.j, cell.k)));
      length = std::max(length, std::abs(along(cell)));
    }
    origin_ = -reach;
    across_ = static_cast<Index>(2 * reach / step) + 1;
    along_ = static_cast<Index>(length / step) + 1;
    sums_.resize((across_ + 1) * along_);
    for (const Cell& cell : grid.cells) {
      const auto u = static_cast<Index>((line.across(cell.j, cell.k) + reach) / step);
      Sum& sum = sums_[(u + 1) * along_ + static_cast<Index>((along(cell) + length) / 2 / step)];
      sum.signal += cell.weight * (cell.value - grid.flicker * cell.background[0]);
      sum.weight += cell.weight;
    }
    for (auto i = static_cast<std::size_t>(along_); i < sums_.size(); ++i) {
      sums_[i].signal += sums_[i - along_].signal;
      sums_[i].weight += sums_[i - along_].weight;
    }
  }

  /// The score is the sum of squares that the band explains.
  Guess best(BandFit line, double width) const {
    const Index strips = std::clamp<Index>(std::lround(width / step_), 1, across_);
    Guess found;
    for (Index first = 0; first + strips <= across_; ++first) {
      double score = 0;
      for (Index i = first * along_; i < (first + 1) * along_; ++i) {
        const Sum& last = sums_[i + strips * along_];
        const double signal = std::max(0.0, last.signal - sums_[i].signal);
        score += signal * signal / (last.weight - sums_[i].weight + 1e-6);
      }
      if (score <= found.score) continue;
      const double middle = origin_ + static_cast<double>(2 * first + strips) / 2 * step_;
      line.numbers[BandFit::offset] = middle * line.slope();
      line.numbers[BandFit::log_radius] = std::log(0.6 * static_cast<double>(strips) * step_);
      found = {score, line};
    }
    return found;
  }

 private:
  struct Sum {
    double signal = 0;
    double weight = 0;
  };
  double step_;
  double origin_ = 0;
  Index across_ = 0;
  Index along_ = 0;
  std::vector<Sum> sums_;
};

struct Pair {
  double score = -1;
  BandFits apertures;
};

/// Both axes have the same magnification, and the same width of band.
Pair best_pair(const std::array<Cells, 2>& axes, std::array<double, 2> signs, double log_slope) {
  double step = 0;
  for (const Cells& grid : axes)
    step = std::max({step, grid.side_a, grid.side_b / std::exp(log_slope)});
  const BandFits lines{
      {{signs[0], {{log_slope, 0, 0, 1.1}}}, {signs[1], {{log_slope, 0, 0, 1.1}}}}};
  const std::array strips{Strips(axes[0], lines[0], step), Strips(axes[1], lines[1], step)};
  Pair found;
  for (int i = 0; i < widths; ++i) {
    const double width = step * 2 * std::pow(1.33, i);
    const Guess x = strips[0].best(lines[0], width);
    const Guess y = strips[1].best(lines[1], width);
    if (x.score + y.score > found.score) found = {x.score + y.score, {x.aperture, y.aperture}};
  }
  return found;
}

}  // namespace

std::vector<BandFits> likely_bands(const std::array<Cells, 2>& axes) {
  std::vector<BandFits> starts;
  for (const std::array<double, 2> signs : {std::array{1.0, 1.0}, {-1, 1}, {1, -1}, {-1, -1}}) {
    std::vector<Pair> pairs;
    for (int i = -slope_steps; i <= slope_steps; ++i) {
      pairs.push_back(best_pair(axes, signs, i * slope_step));
    }
    // A bright object's own ridge is a band too, and may outscore the aperture's. So besides the
    // best come the best of quite another slope, and equal magnifications.
    std::vector<Index> chosen;
    const auto is_new = [&](Index i, Index gap) {
      return std::all_of(chosen.begin(), chosen.end(),
                         [&](Index c) { return std::abs(c - i) > gap; });
    };
    for (int round = 0; round < 2; ++round) {
      Index best = -1;
      for (Index i = 0; i < static_cast<Index>(pairs.size()); ++i) {
        if (is_new(i, 4) && (best < 0 || pairs[i].score > pairs[best].score)) best = i;
      }
      chosen.push_back(best);
    }
    if (is_new(slope_steps, 1)) chosen.push_back(slope_steps);
    for (const Index i : chosen) starts.push_back(pairs[i].apertures);
  }
  return starts;
}

}  // namespace plenor::cpi
