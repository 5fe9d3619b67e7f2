// An aperture on the grid of Γ: for each pixel of A, the rectangle of B that holds its disc.
#pragma once

#include <cstdint>
#include <memory>
#include <vector>

#include "aperture/aperture.hpp"

namespace plenor::cpi {

/// Windows start and end on runs of this many pixels of B, which kernels take as one vector.
inline constexpr Index run_pixels = 16;

/// Pixel (ya, xa) has the rows of B from tops[ya] on, and the columns from lefts[xa] on. Both
/// rise, fall or stay, and never turn.
///
/// Cell (dy, dx) of its window is inside if needs[xa][dx] < spares[ya][dy]. These are ranks of the
/// squared distances, so every device decides a pair on the disc's edge as doubles would.
struct Windows {
  /// Throws Error if no pair is inside.
  Windows(const Shape& gamma_shape, const Aperture& disc);

  /// The cells of one row of a window that are inside, as the first dx and the one after the last.
  std::pair<Index, Index> chord(Index ya, Index dy, Index xa) const;
  /// For two pixels, each numbered row by row.
  bool is_inside(Index pixel_a, Index pixel_b) const;
  /// The rows of B, first and end, whose sums the rows of A from `first` to before `end` report.
  std::pair<Index, Index> owned_rows(Index first, Index end) const;

  Shape gamma;
  Aperture aperture;
  Index height = 1;
  Index width = run_pixels;
  Index pitch;  ///< B's columns, in whole runs
  std::vector<std::int32_t> tops;
  std::vector<std::int32_t> lefts;
  std::vector<std::int32_t> spares;
  std::vector<std::int32_t> needs;
  std::vector<std::int32_t> least_needs;  ///< of each run
};

/// Null where Γ is held as plain boxes.
using SharedWindows = std::shared_ptr<const Windows>;

inline SharedWindows windows_for(const Shape& gamma, const Aperture& aperture) {
  return aperture.is_open() ? nullptr : std::make_shared<const Windows>(gamma, aperture);
}

}  // namespace plenor::cpi
