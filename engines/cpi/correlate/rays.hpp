// Weighted sums over the rays of a Γ, which is stored or comes from frames.
#pragma once

#include <optional>

#include "correlate/correlation.hpp"
#include "correlate/folding.hpp"

namespace plenor::cpi {

struct Rays {
  Shape gamma;
  /// A float32 Γ, or the selected frames if there is a correlation.
  std::vector<plugin::Value> inputs;
  SharedWindows windows{};
  std::optional<Correlation> correlation{};

  static Rays of(const Correlation& correlation, std::vector<plugin::Value> frames) {
    return {correlation.acquisition.gamma_shape(), std::move(frames), correlation.windows,
            correlation};
  }

  /// As Folding gives it. With `band`, over those rows of A alone.
  plugin::Value fold(plugin::Job& job, AxisWeights y, const AxisWeights& x,
                     const std::optional<Band>& band = {}) const;
};

}  // namespace plenor::cpi
