// Any weighted sum of Γ that factors by axis:
//
//     out[oy, ox] = Σ weight_y(oy; ya, yb) · weight_x(ox; xa, xb) · Γ[ya, xa, yb, xb]
#pragma once

#include <cstdint>
#include <vector>

#include "correlate/box.hpp"
#include "plenor/plugin/pass.hpp"

namespace plenor::cpi {

struct Tap {
  std::int32_t a;  ///< the row or column of A
  std::int32_t b;
  float weight;
};

/// The taps of each output along one axis. The outputs are `groups` images, one after the other.
struct AxisWeights {
  Index groups = 1;
  std::vector<std::vector<Tap>> taps;

  Index outputs() const { return static_cast<Index>(taps.size()); }
  Index size() const { return outputs() / groups; }
};

/// As part of a pass over (rows of A, rows of B, ...) whose first output is the sum.
class Folding {
 public:
  Folding(const Shape& gamma, AxisWeights y, const AxisWeights& x);

  const Shape& gamma() const { return gamma_; }
  /// (groups along y, groups along x, y, x)
  plugin::PassOutput output() const;
  /// The work for one slab, in the units of Layout::cost.
  double cost() const { return static_cast<double>(x_taps_.size()); }
  void declare(const Box& box, plugin::Footprint& footprint) const;
  void run(plugin::Tile& tile, const Box& box, plugin::BufferRef gamma) const;

 private:
  /// A weight for the element at an offset. Kernels read it too.
  struct Term {
    std::int64_t offset;
    float weight;
    float unused = 0;
  };
  /// The slabs of a box that count, and each output row's terms in them.
  struct Slabs {
    std::vector<std::int64_t> offsets;
    std::vector<std::int64_t> starts{0};
    std::vector<Term> terms;
  };

  Slabs slabs_of(const Box& box) const;
  /// The same for the columns, whose offsets are within a slab.
  Slabs column_terms(const Box& box) const;
  Index columns() const { return shape_[1] * shape_[3]; }

  Shape gamma_;
  Shape shape_;
  AxisWeights y_;
  Index y_taps_ = 0;
  std::vector<Tap> x_taps_;
  std::vector<std::int64_t> x_starts_{0};
};

}  // namespace plenor::cpi
