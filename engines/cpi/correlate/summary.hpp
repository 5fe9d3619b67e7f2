// What a Γ or a stack records besides its values: all that is needed to merge it with another.
#pragma once

#include <string>
#include <vector>

#include "acquisition/moments.hpp"
#include "correlate/products.hpp"

namespace plenor::cpi {

struct SensorSummary {
  Shape shape;
  std::vector<double> mean;
  /// Each pixel's covariance with S, a frame's total on B. Empty unless the result is differential.
  std::vector<double> flicker;
  /// What `mean` is without light, or empty. The user is shown the difference.
  std::vector<double> dark{};

  std::vector<double> net_mean() const;

  static SensorSummary of(const Sensor& sensor, Moments moments, Index frames);
};

struct Summary {
  Index frames = 0;
  SensorSummary a;
  SensorSummary b;
  /// As Acquisition::attributes.
  Attributes settings;
  Index blocks = 0;  ///< of --detrend
  /// See sources_of(). None if they are not known.
  Attributes sources{};

  static Summary of(const Acquisition& acquisition, Index frames, SensorSummary a, SensorSummary b);

  /// False for a result that has lost them, as in npy.
  bool has_means() const { return !a.mean.empty(); }
  bool is_differential() const { return !a.flicker.empty(); }
  bool is_linearised() const { return settings["linearise"] == Attributes(true); }
  /// The one-bit samples that make a binned pixel of the sensor 'a' or 'b'.
  double samples(char sensor) const;
  /// The same with the mean numbers of photons as its means, if it is linearised.
  Summary in_photons() const;
  Shape gamma_shape() const { return {a.shape[0], a.shape[1], b.shape[0], b.shape[1]}; }
  /// Adds weight · cov(A,S) cov(S,B) / var(S), which a differential result has had taken off.
  void add_flicker(double weight, OuterProducts& products) const;

  Attributes attributes() const;
  /// From a Γ or a stack. Throws Error if its record is of another version.
  static Summary read(const Spec& result);
};

/// How the results of separate frames make that of them all: as their mean, weighted by their
/// frames (less their blocks), plus `rest`.
struct Union {
  explicit Union(const std::vector<Summary>& parts);

  Summary whole;
  std::vector<double> shares;
  OuterProducts rest;
};

/// The operation that has changed a Γ or a stack since CPI made it, or nothing.
std::string processing_of(const Attributes& result);

/// Adds an image to the attribute `arrays`.
void set_array(Attributes& attributes, const std::string& name, const Shape& shape,
               Attributes values);

}  // namespace plenor::cpi
