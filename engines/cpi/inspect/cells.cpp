#include <algorithm>
#include <cmath>

#include "inspect/projection.hpp"
#include "quantile.hpp"

namespace plenor::cpi {
namespace {

/// Geometrical optics describes Γ to about this share of its peak.
constexpr double model_error = 0.03;

/// Neighbouring lines of one sensor, as an average over their live pixels.
struct Strip {
  Index first = 0;
  Index end = 0;
  double centre = 0;
  double live = 0;
  double light = 0;
  double variance = 0;
};

std::vector<Strip> strips_of(const Profile& profile, Index side) {
  std::vector<Strip> strips;
  for (Index first = 0; first < profile.size(); first += side) {
    Strip strip{first, std::min(first + side, profile.size())};
    for (Index line = first; line < strip.end; ++line) {
      strip.live += profile.live[line];
      strip.centre += profile.live[line] * static_cast<double>(2 * line + 1 - profile.size()) / 2;
      strip.light += profile.light[line];
      strip.variance += profile.variance[line];
    }
    if (strip.live == 0) continue;
    strip.centre /= strip.live;
    strip.light /= strip.live;
    strip.variance /= strip.live * strip.live;
    strips.push_back(strip);
  }
  return strips;
}

/// A pedestal hides how much light a line gets, but its covariance with the other sensor tells.
Profile lit_profile(const Projection& projection, bool of_a) {
  Profile profile = of_a ? projection.a : projection.b;
  if (!projection.has_pedestal) return profile;
  std::fill(profile.light.begin(), profile.light.end(), 0);
  for (Index j = 0; j < projection.a.size(); ++j) {
    for (Index k = 0; k < projection.b.size(); ++k) {
      profile.light[of_a ? j : k] += projection.covariance[j * projection.b.size() + k];
    }
  }
  return profile;
}

double brightest(const std::vector<Strip>& strips) {
  double most = 1e-30;
  for (const Strip& strip : strips) most = std::max(most, std::abs(strip.light));
  return most;
}

/// Flicker lifts every pair of lit lines, and the scene only some: so it is the floor of the rest.
double floor_of(const std::vector<Cell>& cells) {
  std::vector<double> ratios;
  for (const Cell& cell : cells) {
    if (cell.background[0] > 0.05) ratios.push_back((cell.value + cell.noise) / cell.background[0]);
  }
  return std::max(0.0, quantile(ratios, 0.15));
}

}  // namespace

Cells cells_of(const Projection& projection, Index side_a, Index side_b) {
  const std::vector<Strip> of_a = strips_of(lit_profile(projection, true), side_a);
  const std::vector<Strip> of_b = strips_of(lit_profile(projection, false), side_b);
  const double light_a = brightest(of_a);
  const double light_b = brightest(of_b);
  Cells grid;
  grid.rows = static_cast<Index>(of_a.size());
  grid.columns = static_cast<Index>(of_b.size());
  grid.side_a = static_cast<double>(side_a);
  grid.side_b = static_cast<double>(side_b);
  grid.backgrounds = projection.has_pedestal ? 4 : 1;
  for_each_position(Region::whole({grid.rows, grid.columns}), 2, [&](const Shape& at) {
    const Strip& a = of_a[at[0]];
    const Strip& b = of_b[at[1]];
    Cell cell{at[0], at[1], a.centre, b.centre};
    for (Index j = a.first; j < a.end; ++j) {
      for (Index k = b.first; k < b.end; ++k) {
        cell.value += projection.covariance[j * projection.b.size() + k] / (a.live * b.live);
      }
    }
    cell.noise = std::sqrt(a.variance * b.variance / static_cast<double>(projection.frames));
    cell.background = {a.light / light_a * b.light / light_b, a.light / light_a, b.light / light_b,
                       1};
    grid.cells.push_back(cell);
  });

  const double floor = floor_of(grid.cells);
  std::vector<double> signal;
  for (const Cell& cell : grid.cells) {
    signal.push_back(std::abs(cell.value - floor * cell.background[0]));
  }
  const double peak = std::max(quantile(signal, 0.995), 1e-3 * quantile(signal, 1) + 1e-300);
  for (Cell& cell : grid.cells) {
    cell.value /= peak;
    cell.noise /= peak;
    cell.weight = 1 / (cell.noise * cell.noise + model_error * model_error);
  }
  grid.flicker = floor / peak;
  return grid;
}

}  // namespace plenor::cpi
