// Weighted sums over a window: what gaussian, derivative and convolve come down to.
#pragma once

#include <vector>

#include "plenor/plugin/stencil.hpp"

namespace plenor::improc {

/// Weights that are a product of one list for each axis. They run in the image's own direction.
struct SeparableWeights {
  std::vector<double> x{1}, y{1}, z{1};

  /// The window that they fill, with its pixel in the middle.
  plugin::Halo halo() const {
    return plugin::Halo::of(static_cast<Index>(x.size()), static_cast<Index>(y.size()),
                            static_cast<Index>(z.size()));
  }
};

plugin::Value add_separable_sum(plugin::Job& job, const plugin::Value& image,
                                const plugin::Neighbourhood& around, SeparableWeights weights,
                                DType output);

/// `weights` fills the window, and is indexed by z, y, x.
plugin::Value add_dense_sum(plugin::Job& job, const plugin::Value& image,
                            const plugin::Neighbourhood& around, const std::vector<double>& weights,
                            DType output);

}  // namespace plenor::improc
