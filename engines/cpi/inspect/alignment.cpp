#include "inspect/alignment.hpp"

#include <algorithm>

namespace plenor::cpi {
namespace {

constexpr Index coarse_cells = 28;  ///< along each sensor, while ways to mirror compete
constexpr double coarse_unknowns = 130;
constexpr double coarse_area = 2;
constexpr double fine_unknowns = 240;
constexpr double least_significance = 6;

/// Without the dark lines at the regions' ends, on which cells would be wasted.
Projection lit_part(Projection projection) {
  for (Profile* profile : {&projection.a, &projection.b}) {
    const std::vector<double>& variance = profile->variance;
    const auto [least, most] = std::minmax_element(variance.begin(), variance.end());
    if (*least > 0.3 * *most) continue;
    const double level = *least + 0.01 * (*most - *least);
    const auto is_lit = [&](double value) { return value > level; };
    std::fill_n(profile->live.begin(),
                std::find_if(variance.begin(), variance.end(), is_lit) - variance.begin(), 0);
    std::fill_n(profile->live.rbegin(),
                std::find_if(variance.rbegin(), variance.rend(), is_lit) - variance.rbegin(), 0);
  }
  return projection;
}

Index live_lines(const Profile& profile) {
  return std::max<Index>(profile.size() - std::count(profile.live.begin(), profile.live.end(), 0),
                         1);
}

Cells coarse(const Projection& projection) {
  return cells_of(projection, divide_up(live_lines(projection.a), coarse_cells),
                  divide_up(live_lines(projection.b), coarse_cells));
}

/// Ten cells or so across the band's radius, and none that are far from it.
Cells fine(const Projection& projection, const BandFit& near) {
  const auto side = [](double pixels, const Profile& profile) {
    return std::max(std::min<Index>(std::lround(pixels / 12), live_lines(profile) / 32),
                    divide_up(live_lines(profile), 256));
  };
  Cells grid = cells_of(projection, side(near.radius(), projection.a),
                        side(near.radius() * std::abs(near.slope()), projection.b));
  const auto is_far = [&](const Cell& cell) {
    return std::abs(near.across(cell.j, cell.k)) > 2.5 * near.radius() + 6;
  };
  if (!std::all_of(grid.cells.begin(), grid.cells.end(), is_far)) {
    grid.cells.erase(std::remove_if(grid.cells.begin(), grid.cells.end(), is_far),
                     grid.cells.end());
  }
  return grid;
}

struct Fit {
  BandFits apertures;
  std::array<Evidence, 2> evidence{};
  double cost = 0;
  Symmetric covariance{8};  ///< of the numbers along x, then along y

  double error(std::size_t axis, std::size_t number) const {
    return std::sqrt(std::max(0.0, covariance[4 * axis + number][4 * axis + number]));
  }
};

/// What is known beforehand: the axes share a magnification, and an aperture is roughly round.
struct Prior {
  double mean;
  double spread;      ///< of each axis's number
  double difference;  ///< the spread of x's less y's
};
using Priors = std::array<Prior, 4>;

Priors priors_for(bool equal_magnifications) {
  return {
      {{0, equal_magnifications ? 1e-5 : 0.7, 1e-4}, {0, 1e3, 1e4}, {3, 3, 0.1}, {1.3, 0.4, 0.25}}};
}

/// One step of Gauss and Newton on both axes. Returns the largest change, in standard errors.
double improve(Fit& fit, std::array<RayModel, 2>& models, const Priors& priors) {
  Symmetric hessian(8);
  std::vector<double> pull(8);
  fit.cost = 0;
  for (const std::size_t axis : {0, 1}) {
    const Evidence& evidence = fit.evidence[axis] = models[axis].fit(fit.apertures[axis]);
    fit.cost += evidence.cost;
    for (std::size_t p = 0; p < 4; ++p) {
      const double gap = (fit.apertures[axis].numbers[p] - priors[p].mean) / priors[p].spread;
      const double split = (fit.apertures[axis].numbers[p] - fit.apertures[1 - axis].numbers[p]) /
                           priors[p].difference;
      const double tie = 1 / (priors[p].difference * priors[p].difference);
      fit.cost += gap * gap + split * split / 2;
      pull[4 * axis + p] = evidence.pull[p] - gap / priors[p].spread - split / priors[p].difference;
      std::copy_n(evidence.hessian[p].begin(), 4, hessian[4 * axis + p] + 4 * axis);
      hessian[4 * axis + p][4 * axis + p] += 1 / (priors[p].spread * priors[p].spread) + tie;
      hessian[p][4 + p] = -tie;
    }
  }
  hessian.invert();
  fit.covariance = hessian;
  const std::vector<double> step = fit.covariance * pull;
  double excess = 1;
  double change = 0;
  for (std::size_t n = 0; n < 8; ++n) {
    const BandFit& aperture = fit.apertures[n / 4];
    const std::array trusted{0.12, 0.25 * aperture.radius() * std::abs(aperture.slope()), 0.25,
                             0.4};
    excess = std::max(excess, std::abs(step[n]) / trusted[n % 4]);
    change = std::max(change, std::abs(step[n]) / (fit.error(n / 4, n % 4) + 1e-12));
  }
  for (std::size_t n = 0; n < 8; ++n) fit.apertures[n / 4].numbers[n % 4] += step[n] / excess;
  for (BandFit& aperture : fit.apertures) {
    aperture.numbers[BandFit::log_power] =
        std::clamp(aperture.numbers[BandFit::log_power], 0.3, 2.3);
  }
  return change;
}

std::array<RayModel, 2> models_for(const std::array<Cells, 2>& axes, const BandFits& near,
                                   double unknowns, std::array<double, 2> areas) {
  return {RayModel(axes[0], near[0], unknowns, areas[0]),
          RayModel(axes[1], near[1], unknowns, areas[1])};
}

Fit refine(const BandFits& start, std::array<RayModel, 2>& models, int least_steps, int most_steps,
           bool equal_magnifications = false) {
  Fit fit{start};
  for (int step = 1; step <= most_steps; ++step) {
    if (improve(fit, models, priors_for(equal_magnifications)) < 0.2 && step >= least_steps) break;
  }
  return fit;
}

/// The fits of all likely bands, the best first. Hopeless ones get fewer steps.
std::vector<Fit> compete(const std::array<Cells, 2>& axes, const std::function<void()>& pause) {
  std::vector<Fit> fits;
  for (const BandFits& start : likely_bands(axes)) fits.push_back({start});
  for (const auto& [contenders, steps] : {std::pair(fits.size(), 6), {std::size_t{5}, 10}}) {
    for (std::size_t i = 0; i < contenders; ++i) {
      pause();
      auto models =
          models_for(axes, fits[i].apertures, coarse_unknowns, {coarse_area, coarse_area});
      fits[i] = refine(fits[i].apertures, models, steps, steps);
      if (!std::isfinite(fits[i].cost)) fits[i].cost = 1e300;
    }
    std::sort(fits.begin(), fits.end(), [](auto& a, auto& b) { return a.cost < b.cost; });
  }
  return fits;
}

double deviations(double cost_gap) { return std::sqrt(std::max(0.0, cost_gap)); }

/// How much further the two axes' own slopes lie apart than their errors allow, in the logarithm.
double discord(const Fit& fit) {
  double gap = 0;
  double variance = 0;
  for (const std::size_t axis : {0, 1}) {
    const Evidence& evidence = fit.evidence[axis];
    Symmetric own(2);  // of the slope and the offset
    for (const std::size_t p : {0, 1}) {
      std::copy_n(evidence.hessian[p].begin(), 2, own[p]);
      own[p][p] += 1e-6;
    }
    own.invert();
    gap += (axis == 0 ? 1 : -1) * (own * std::vector{evidence.pull[0], evidence.pull[1]})[0];
    variance += own[0][0];
  }
  return std::sqrt(std::max(0.0, gap * gap - variance));
}

/// Fits fine cells, starting from the winning band.
void measure(const std::array<Projection, 2>& projections, const BandFits& start,
             const std::function<void()>& pause, Alignment& found) {
  const std::array cells{fine(projections[0], start[0]), fine(projections[1], start[1])};
  auto models = models_for(cells, start, fine_unknowns, {coarse_area, coarse_area});
  Fit fit = refine(start, models, 3, 3);
  models = models_for(cells, fit.apertures, fine_unknowns,
                      {fit.evidence[0].residual_area, fit.evidence[1].residual_area});
  pause();
  fit = refine(fit.apertures, models, 6, 12);

  // The model knows neither diffraction nor objects that hide each other. On wave-optics frames
  // that moves the band by up to a few hundredths of its radius, and doubles the scatter of its
  // slope. Where objects hide each other along one axis, the other disagrees with it.
  const double magnification = std::abs(fit.apertures[0].slope());
  const double log_error = std::hypot(2 * fit.error(0, BandFit::log_slope), discord(fit) / 2);
  found.magnification = {magnification, magnification * log_error};
  for (const std::size_t axis : {0, 1}) {
    found.offset_errors[axis] = std::hypot(fit.error(axis, BandFit::offset),
                                           0.025 * fit.apertures[axis].radius() * magnification);
  }
  found.equal_magnifications = std::abs(std::log(magnification)) < std::min(2.5 * log_error, 0.2);
  pause();
  if (found.equal_magnifications) fit = refine(fit.apertures, models, 3, 8, true);
  found.apertures = fit.apertures;

  for (const std::size_t axis : {0, 1}) {
    const double error = found.offset_errors[axis];
    if (error < 0.1 * static_cast<double>(projections[axis].b.size()) && log_error < 0.3) continue;
    found.obstacle = "the regions are too small to show the edges of the aperture";
  }
}

}  // namespace

double noise_share(const Projection& projection) {
  double most = 0;
  const Cells grid = coarse(lit_part(projection));
  for (const Cell& cell : grid.cells) most = std::max(most, cell.noise);
  return most;
}

Alignment align(const std::array<Projection, 2>& projections, const std::function<void()>& pause) {
  Alignment found;
  const std::array lit{lit_part(projections[0]), lit_part(projections[1])};
  const std::array axes{coarse(lit[0]), coarse(lit[1])};
  if (std::min({axes[0].rows, axes[0].columns, axes[1].rows, axes[1].columns}) < 8) {
    found.obstacle = "a region has fewer than 8 lit rows or columns";
    return found;
  }
  const std::vector<Fit> fits = compete(axes, pause);
  const Fit& best = fits.front();
  auto blank = models_for(axes, best.apertures, 0, {coarse_area, coarse_area});
  found.significance = deviations(refine(best.apertures, blank, 3, 3).cost - best.cost);
  if (found.significance < least_significance) {
    found.obstacle = "no correlation between A and B stands out of the noise";
    return found;
  }
  for (const std::size_t axis : {0, 1}) {
    const auto rival = std::find_if(fits.begin(), fits.end(), [&](const Fit& fit) {
      return fit.apertures[axis].sign != best.apertures[axis].sign;
    });
    found.mirror_significance[axis] = deviations(rival->cost - best.cost);
  }

  for (const Evidence& evidence : best.evidence) {
    const double flicker = std::max(evidence.flicker, 0.0);
    found.background_share += flicker / (flicker + std::abs(evidence.scene) + 1e-30) / 2;
  }
  measure(lit, best.apertures, pause, found);
  return found;
}

}  // namespace plenor::cpi
