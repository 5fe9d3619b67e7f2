// A sum of outer products, each of an image of A with one of B. What means and flicker add to Γ has
// this form.
#pragma once

#include <vector>

#include "correlate/finishing.hpp"
#include "plenor/plugin/operation.hpp"

namespace plenor::cpi {

class OuterProducts {
 public:
  OuterProducts() = default;
  /// For images of just that box's bands.
  explicit OuterProducts(const Box& box)
      : first_row_a_(box.a.first_row), first_row_b_(box.b.first_row) {}

  /// Adds weight · a ⊗ b, unless that is zero.
  void add(double weight, const std::vector<double>& a, const std::vector<double>& b);
  bool empty() const { return of_a_.empty(); }
  Index size() const { return static_cast<Index>(of_a_.size()); }

  void declare(const Box& box, plugin::Footprint& footprint) const;
  /// Adds them, times `weight`, to a box of Γ; or without `adds`, fills it with them.
  void apply(plugin::Tile& tile, const Box& box, plugin::BufferRef gamma, double weight,
             bool adds) const;

  /// For Finishing, times `weight`.
  Factors upload(plugin::Tile& tile, const Box& box, double weight) const;

  /// As a Γ, which is never held whole.
  plugin::Value as_gamma(plugin::Job& job, const Shape& gamma) const;

 private:
  Index first_row_a_ = 0;
  Index first_row_b_ = 0;
  std::vector<std::vector<float>> of_a_;
  std::vector<std::vector<float>> of_b_;
};

}  // namespace plenor::cpi
