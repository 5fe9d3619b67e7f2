// A sum of outer products, each of an image of A with one of B. What means and flicker add to Γ has
// this form.
#pragma once

#include <vector>

#include "correlate/box.hpp"
#include "plenor/plugin/operation.hpp"

namespace plenor::cpi {

class OuterProducts {
 public:
  /// Adds weight · a ⊗ b, unless that is zero.
  void add(double weight, const std::vector<double>& a, const std::vector<double>& b);
  bool empty() const { return of_a_.empty(); }

  void declare(const Box& box, plugin::Footprint& footprint) const;
  /// Adds them, times `weight`, to a box of Γ; or without `adds`, fills it with them.
  void apply(plugin::Tile& tile, const Box& box, plugin::BufferRef gamma, double weight,
             bool adds) const;

  /// As a Γ, which is never held whole.
  plugin::Value as_gamma(plugin::Job& job, const Shape& gamma) const;

 private:
  std::vector<std::vector<float>> of_a_;
  std::vector<std::vector<float>> of_b_;
};

}  // namespace plenor::cpi
