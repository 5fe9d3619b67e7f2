// A projection of Γ as geometrical optics has it:
//
//     Γ(j, k) = aperture((k − offset) / slope − j) · Σ layer_d(p_d·j + q_d·k) + flicker
//
// The aperture confines Γ to a band, whose middle says which line of B looks where a line of A
// does. Each depth d of the scene draws ridges across the band, in a direction of its own. The
// layers are unknown, so they are integrated out: splines with Gaussian priors, whose variances are
// learnt from the data, as in sparse Bayesian learning. That leaves four numbers.
#pragma once

#include <array>
#include <cmath>
#include <vector>

#include "inspect/projection.hpp"
#include "inspect/symmetric.hpp"
#include "plenor/math/matrix.hpp"

namespace plenor::cpi {

/// exp(−|u / radius|^power): a Gaussian pupil has the power 2, and a disc's shadow about 5.
struct BandFit {
  enum : std::size_t { log_slope, offset, log_radius, log_power };
  double sign = 1;  ///< of the slope
  Vector4 numbers{};

  double slope() const { return sign * std::exp(numbers[log_slope]); }
  /// In pixels of A, as `across`.
  double radius() const { return std::exp(numbers[log_radius]); }
  double across(double j, double k) const { return (k - numbers[offset]) / slope() - j; }
};

/// How well an aperture explains the cells.
struct Evidence {
  double cost = 0;    ///< −2 ln(likelihood), up to a constant of the cells
  Vector4 pull{};     ///< −½ of the cost's gradient in BandFit::numbers
  Matrix4 hessian{};  ///< ½ of its second derivatives, by Gauss and Newton
  /// The sums over all cells of the fitted flicker, and of the fitted scene.
  double flicker = 0;
  double scene = 0;
  /// Over how many cells the residuals are alike.
  double residual_area = 1;
};

class RayModel {
 public:
  /// Lays about `unknowns` knots over the band of `near`; none leaves the flicker alone. The
  /// errors of `area` neighbouring cells count as one.
  RayModel(const Cells& cells, const BandFit& near, double unknowns, double area);

  /// Fits the scene behind that aperture, and learns the priors and the noise for the next call.
  Evidence fit(const BandFit& aperture);

 private:
  struct Tap {
    std::size_t unknown;
    double weight;
  };
  /// One cell's row of the design matrix, in rising order of unknowns.
  struct Row {
    std::vector<Tap> taps;
    Vector4 log_slopes{};  ///< of the aperture's transmission, in its numbers
  };

  /// Of the unknowns.
  struct Posterior {
    std::vector<double> solution;
    Symmetric covariance;
    double cost;  ///< all of Evidence::cost but the residuals' part
  };

  double weight_of(std::size_t cell) const { return grid_.cells[cell].weight / (misfit_ * area_); }
  Posterior solve(const std::vector<Row>& rows) const;
  void add_layer(const BandFit& near, double angle, double spacing);
  Row row_of(std::size_t cell, const BandFit& aperture) const;
  void learn_priors(const std::vector<double>& solution, const Symmetric& covariance);
  double residual_area(const std::vector<double>& residuals) const;

  Cells grid_;
  double area_;
  double misfit_ = 1;  ///< the residuals' variance, in units of Cell::weight
  /// Of the unknowns: the backgrounds, an even scene, then each layer's knots.
  std::vector<double> priors_;
  std::vector<std::size_t> layer_starts_;
  std::vector<std::vector<Tap>> scene_taps_;  ///< for each cell
};

}  // namespace plenor::cpi
