// --detrend: Γ about the means of short blocks of frames.
//
// Over the N frames of a tile, with S the sum of a pixel over a block of n and any level m,
//
//     Σ (A − A's block mean)(B − B's block mean) = N Γ − Σ d_A d_B / n + D_A D_B / N
//
// where d = S − n m, and D is the sum of all d. So counting is as without it, and each block adds
// one outer product. The level is the mean of the first chunk, which keeps those small.
#pragma once

#include "correlate/correlation.hpp"
#include "correlate/finishing.hpp"
#include "correlate/histories.hpp"

namespace plenor::cpi {

/// Of each pixel of a band, in two parts so that a kernel can take it off exactly.
struct Levels {
  Levels() = default;
  Levels(const std::vector<std::uint64_t>& sums, Index frames);

  /// d, for a sum over that many frames.
  double excess(Index pixel, std::uint64_t sum, Index frames) const;

  std::vector<std::uint32_t> wholes;
  std::vector<float> fractions;
};

/// Takes a tile's blocks on the host, and adds their products to its box of floats.
class HostDrift {
 public:
  /// Gives the sum of each pixel of A (0) or B (1) over the frames from `first` to before `end`.
  using Summer = std::function<std::vector<std::uint64_t>(std::size_t, Index first, Index end)>;

  HostDrift(const Correlation& correlation, plugin::Tile& tile, plugin::BufferRef gamma);
  static void declare(const Box& box, plugin::Footprint& footprint);

  /// `totals` include the chunk.
  void add_chunk(const Sums& totals, const Summer& sum);

 private:
  void add_product(const Sums& sums, Index frames, double sign);

  const Correlation& correlation_;
  plugin::Tile& tile_;
  plugin::BufferRef gamma_;
  Box box_;
  std::array<Levels, 2> levels_;
  Sums pending_;
  OuterProducts products_;
};

/// The same on a device, where the box holds counts meanwhile. So the products wait for its
/// finishing, and if there are too many, go into a second box.
class DeviceDrift {
 public:
  DeviceDrift(const Correlation& correlation, plugin::Tile& tile, const plugin::Buffer& windows);
  static void declare(const Correlation& correlation, const Box& box, plugin::Footprint& footprint);

  void add_chunk(const CountingProgram& kernels, const Histories& a, const Histories& b);

  const Factors& waiting() const { return factors_; }
  const plugin::Buffer& carried() const { return carried_; }
  /// D_A D_B / N, after the last chunk.
  OuterProducts remainder(const Histories& a, const Histories& b) const;

 private:
  struct Side {
    Levels levels;
    plugin::Buffer wholes;
    plugin::Buffer fractions;
    plugin::Buffer pending;
  };

  void start(Side& side, const Histories& histories, plugin::Buffer& factors);
  void make_room();

  const Correlation& correlation_;
  plugin::Tile& tile_;
  const plugin::Buffer& windows_;
  Box box_;
  Index frames_;
  std::array<Side, 2> sides_;
  Factors factors_;
  plugin::Buffer carried_;
};

}  // namespace plenor::cpi
