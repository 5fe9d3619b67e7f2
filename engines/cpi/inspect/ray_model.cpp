#include "inspect/ray_model.hpp"

#include <algorithm>
#include <numeric>

namespace plenor::cpi {
namespace {

constexpr double pi = 3.141592653589793;
/// The layers' normals span this angle around the diagonal: from one distance between the sensors'
/// planes before the first, to one behind the second.
constexpr double fan = 0.8 * pi;

double dot(const std::vector<double>& a, const std::vector<double>& b) {
  return std::inner_product(a.begin(), a.end(), b.begin(), 0.0);
}

/// The least and the greatest of cos(angle)·j + sin(angle)·k over the band, with k in A's pixels.
std::array<double, 2> span_of(const Cells& grid, const BandFit& near, double angle) {
  std::array span{1e9, -1e9};
  const double reach = 1.5 * near.radius() + grid.side_a;
  for (const Cell& cell : grid.cells) {
    const double u = near.across(cell.j, cell.k);
    if (std::abs(u) > reach) continue;
    const double x = std::cos(angle) * cell.j + std::sin(angle) * (cell.j + u);
    span = {std::min(span[0], x), std::max(span[1], x)};
  }
  return span[0] < span[1] ? span : std::array{0.0, 1.0};
}

}  // namespace

RayModel::RayModel(const Cells& cells, const BandFit& near, double unknowns, double area)
    : grid_(cells), area_(area), scene_taps_(cells.cells.size()) {
  priors_.assign(grid_.backgrounds, 1 + 4 * grid_.flicker * grid_.flicker);
  if (unknowns == 0) return;
  for (auto& taps : scene_taps_) taps.push_back({priors_.size(), 1});
  priors_.push_back(1);

  // Neighbouring layers part by about one knot at the band's edge.
  const auto [first, last] = span_of(grid_, near, pi / 4);
  const double sweep = fan * 0.8 * std::min(near.radius(), (last - first) / 2);
  const double finest = std::max(grid_.side_a, grid_.side_b / std::abs(near.slope()));
  const double spacing = std::max(
      {std::sqrt((last - first) * sweep / unknowns), 3 * (last - first) / unknowns, finest});
  const int layers = std::clamp(static_cast<int>(std::lround(sweep / spacing)), 3, 24);
  for (int layer = 0; layer < layers; ++layer) {
    add_layer(near, pi / 4 + fan * ((layer + 0.5) / layers - 0.5), spacing);
  }
  layer_starts_.push_back(priors_.size());
}

void RayModel::add_layer(const BandFit& near, double angle, double spacing) {
  const auto [first, last] = span_of(grid_, near, angle);
  const double pieces = std::floor((last - first) / spacing) + 1;
  const std::size_t start = layer_starts_.emplace_back(priors_.size());
  priors_.resize(start + static_cast<std::size_t>(pieces) + 2, 0.02);
  for (std::size_t i = 0; i < grid_.cells.size(); ++i) {
    const Cell& cell = grid_.cells[i];
    const double x =
        std::cos(angle) * cell.j + std::sin(angle) * (cell.j + near.across(cell.j, cell.k));
    const double place = std::clamp((x - first) / spacing, 0.0, pieces - 1e-6);
    const std::size_t knot = start + static_cast<std::size_t>(place);
    const double f = place - std::floor(place);  // A quadratic B-spline.
    scene_taps_[i].push_back({knot, (1 - f) * (1 - f) / 2});
    scene_taps_[i].push_back({knot + 1, 0.5 + f * (1 - f)});
    scene_taps_[i].push_back({knot + 2, f * f / 2});
  }
}

RayModel::Row RayModel::row_of(std::size_t cell, const BandFit& aperture) const {
  const Cell& at = grid_.cells[cell];
  Row row;
  row.taps.reserve(grid_.backgrounds + scene_taps_[cell].size());
  for (std::size_t i = 0; i < grid_.backgrounds; ++i) row.taps.push_back({i, at.background[i]});
  const double u = aperture.across(at.j, at.k);
  const double power = std::exp(aperture.numbers[BandFit::log_power]);
  const double reach = std::abs(u) / aperture.radius() + 1e-9;
  const double depth = std::pow(reach, power);
  if (depth > 9) return row;
  const double transmission = std::exp(-depth);
  for (const Tap& tap : scene_taps_[cell]) {
    row.taps.push_back({tap.unknown, tap.weight * transmission});
  }
  const double inward = std::copysign(power * depth / reach / aperture.radius(), u);
  row.log_slopes = {{inward * (u + at.j), inward / aperture.slope(), power * depth,
                     -depth * power * std::log(reach)}};
  return row;
}

RayModel::Posterior RayModel::solve(const std::vector<Row>& rows) const {
  Symmetric covariance(priors_.size());
  std::vector<double> moments(priors_.size());
  for (std::size_t i = 0; i < rows.size(); ++i) {
    const std::vector<Tap>& taps = rows[i].taps;
    for (auto tap = taps.begin(); tap != taps.end(); ++tap) {
      const double weight = weight_of(i) * tap->weight;
      moments[tap->unknown] += weight * grid_.cells[i].value;
      double* line = covariance[tap->unknown];
      for (auto other = tap; other != taps.end(); ++other) {
        line[other->unknown] += weight * other->weight;
      }
    }
  }
  for (std::size_t n = 0; n < priors_.size(); ++n) covariance[n][n] += 1 / priors_[n];
  double cost = covariance.invert();
  std::vector<double> solution = covariance * moments;
  for (std::size_t n = 0; n < priors_.size(); ++n) {
    cost += std::log(priors_[n]) + solution[n] * solution[n] / priors_[n];
  }
  return {std::move(solution), std::move(covariance), cost};
}

Evidence RayModel::fit(const BandFit& aperture) {
  const std::size_t count = grid_.cells.size();
  std::vector<Row> rows(count);
  for (std::size_t i = 0; i < count; ++i) rows[i] = row_of(i, aperture);
  const auto [solution, covariance, scene_cost] = solve(rows);

  Evidence evidence;
  std::vector<double> residuals(count);
  std::vector<std::vector<double>> shared(4, std::vector<double>(priors_.size()));
  for (std::size_t i = 0; i < count; ++i) {
    double residual = grid_.cells[i].value;
    double scene = 0;
    double doubt = 0;  // the variance of `scene`
    const std::vector<Tap>& taps = rows[i].taps;
    for (auto tap = taps.begin(); tap != taps.end(); ++tap) {
      residual -= tap->weight * solution[tap->unknown];
      if (tap->unknown < grid_.backgrounds) continue;
      scene += tap->weight * solution[tap->unknown];
      const double* line = covariance[tap->unknown];
      double sum = line[tap->unknown] * tap->weight / 2;
      for (auto other = tap + 1; other != taps.end(); ++other) {
        sum += line[other->unknown] * other->weight;
      }
      doubt += 2 * tap->weight * sum;
    }
    const double weight = weight_of(i);
    const Vector4 change = rows[i].log_slopes * scene;
    evidence.scene += scene;
    evidence.flicker += grid_.cells[i].value - residual - scene;
    residuals[i] = residual * std::sqrt(weight);
    evidence.pull = evidence.pull + rows[i].log_slopes * (weight * (residual * scene - doubt));
    for (std::size_t p = 0; p < 4; ++p) {
      evidence.hessian[p] = evidence.hessian[p] + change * (weight * change[p]);
      for (const Tap& tap : taps) shared[p][tap.unknown] += weight * change[p] * tap.weight;
    }
  }
  // What a change of the scene could do as well says nothing about the aperture.
  for (std::size_t p = 0; p < 4; ++p) {
    const std::vector<double> answer = covariance * shared[p];
    for (std::size_t q = 0; q < 4; ++q) evidence.hessian[p][q] -= dot(answer, shared[q]);
  }
  const double squares = dot(residuals, residuals);
  evidence.cost = scene_cost + squares + static_cast<double>(count) / area_ * std::log(misfit_);
  evidence.residual_area = residual_area(residuals);
  misfit_ = std::max(0.05, misfit_ * squares * area_ / static_cast<double>(count));
  learn_priors(solution, covariance);
  return evidence;
}

// MacKay's update, pooled over neighbouring knots: a layer may be strong in one place only.
void RayModel::learn_priors(const std::vector<double>& solution, const Symmetric& covariance) {
  constexpr std::size_t reach = 3;
  const std::vector<double> before = priors_;
  for (std::size_t layer = 0; layer + 1 < layer_starts_.size(); ++layer) {
    const std::size_t first = layer_starts_[layer];
    const std::size_t end = layer_starts_[layer + 1];
    for (std::size_t n = first; n < end; ++n) {
      double energy = 0;
      double determined = 1e-9;
      for (std::size_t m = std::max(n, first + reach) - reach; m < std::min(n + reach + 1, end);
           ++m) {
        const auto share = static_cast<double>(reach + 1 - (std::max(m, n) - std::min(m, n)));
        energy += share * solution[m] * solution[m];
        determined += share * (1 - covariance[m][m] / before[m]);
      }
      priors_[n] = std::clamp(energy / determined, 1e-5, 1.0);
    }
  }
}

// Along each axis, as for a first-order autoregression.
double RayModel::residual_area(const std::vector<double>& residuals) const {
  std::vector<double> image((grid_.rows + 1) * (grid_.columns + 1));
  const auto place = [&](const Cell& cell) { return cell.row * (grid_.columns + 1) + cell.column; };
  for (std::size_t i = 0; i < residuals.size(); ++i) image[place(grid_.cells[i])] = residuals[i];
  double area = 1;
  for (const Index step : {Index{1}, grid_.columns + 1}) {
    double products = 0;
    for (const Cell& cell : grid_.cells) products += image[place(cell)] * image[place(cell) + step];
    const double likeness = std::clamp(products / (dot(residuals, residuals) + 1e-30), 0.0, 0.8);
    area *= (1 + likeness) / (1 - likeness);
  }
  return area;
}

}  // namespace plenor::cpi
