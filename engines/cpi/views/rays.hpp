// The input of cpi.views, which is Γ or the frames that give it, and weighted sums over its rays.
#pragma once

#include <array>
#include <optional>

#include "correlate/correlation.hpp"
#include "views/folding.hpp"

namespace plenor::cpi {

/// Γ, stored or still to be correlated. Arrays are for A and B.
struct Rays {
  Shape gamma;
  std::vector<plugin::Value> inputs;
  std::optional<Correlation> correlation{};
  std::array<Index, 2> bins{};
  std::array<std::string, 2> flips{};  ///< the axes that are yet to be mirrored
  Attributes pixel_size{};

  plugin::Value fold(plugin::Job& job, AxisWeights y, const AxisWeights& x) const;
};

Rays read_rays(plugin::Job& job);

}  // namespace plenor::cpi
