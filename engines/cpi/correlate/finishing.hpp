// The last step on a device's box of windows: see kernels_cl/cpi/finish.cl.
#pragma once

#include <cstdint>

#include "correlate/box.hpp"

namespace plenor::cpi {

/// `Tally` in covariance.cl.
struct TallyArgument {
  std::int32_t pixels_a, pixels_b, padded_a, shift, adds, finishes, small;
  std::uint32_t frames;
  float scale;
};

/// The factors of outer products on a device, as [pixel / 16][slot][pixel % 16].
struct Factors {
  plugin::Buffer a{};
  plugin::Buffer b{};
  Index products = 0;
  Index slots = 0;
};

/// What goes into a box's values. Each part may be left out.
struct Finishing {
  /// The box holds counts if there are sums.
  TallyArgument tally{};
  plugin::BufferRef sums = plugin::Buffer();
  plugin::BufferRef highs = plugin::Buffer();
  /// A box of floats to add, which may be the box itself.
  plugin::BufferRef carried = plugin::Buffer();
  const Factors* drift = nullptr;
  const Factors* given = nullptr;
  /// For --linearise: each pixel's share of dark samples, and 1 over the samples of a pair.
  plugin::BufferRef darks = plugin::Buffer();
  float per_sample = 1;

  void run(plugin::Tile& tile, const Box& box, const plugin::Buffer& windows,
           plugin::BufferRef cells) const;
};

}  // namespace plenor::cpi
