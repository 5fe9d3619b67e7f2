// The part of Γ that one tile holds.
#pragma once

#include "aperture/windows.hpp"
#include "plenor/math/region.hpp"

namespace plenor::cpi {

/// Whole rows of one sensor's region, in binned pixels.
struct Band {
  Index first_row = 0;
  Index rows = 0;
  Index columns = 0;

  Index pixels() const { return rows * columns; }
};

/// Neighbouring cells of a box: one pixel of A with `count` of B. Pixels count from their band.
struct Chord {
  Index a;
  Index b;
  Index cell;
  Index count;
};

/// Γ for a band of each sensor. A slab is the part with one row of each.
///
/// Without windows it is stored as (ya, xa, yb, xb). With them it holds some rows of each window,
/// as (ya, dy, xa, dx), and is 0 outside the aperture: see kernels_cl/cpi/windows.cl.
struct Box {
  Band a;
  Band b;
  const Windows* windows = nullptr;
  Index first_dy = 0;
  Index height = b.rows;  ///< the slabs of each row of A

  /// Every pass over Γ has the rows of A and of B as the first two axes of its domain. With
  /// windows, the second is the rows of a window.
  static Box of(const Region& tile, const Shape& gamma, const SharedWindows& windows = {});
  static Shape domain(const Shape& gamma, const SharedWindows& windows) {
    return {gamma[0], windows ? windows->height : gamma[2]};
  }

  Index slabs() const { return a.rows * height; }
  /// The cells of a slab for each column of A.
  Index width() const { return windows != nullptr ? windows->width : b.columns; }
  /// The columns of B, with the padding that kernels see.
  Index pitch() const { return windows != nullptr ? windows->pitch : b.columns; }
  /// An extra run spreads the slabs over the cache's sets.
  Index slab_pitch() const { return a.columns * width() + run_pixels; }
  Index cells() const {
    return windows != nullptr ? slabs() * slab_pitch() : a.pixels() * b.pixels();
  }
  /// The first row of B's band, and the first column, that a row or column of A has.
  Index top(Index ya) const {
    return windows != nullptr ? windows->tops[a.first_row + ya] + first_dy - b.first_row : 0;
  }
  Index left(Index xa) const { return windows != nullptr ? windows->lefts[xa] : 0; }
  /// Where a slab's cells for a column of A start.
  Index at(Index slab, Index xa) const {
    if (windows != nullptr) return slab * slab_pitch() + xa * width();
    return (slab / height * a.columns + xa) * b.pixels() + slab % height * b.columns;
  }
  /// Of a stored Γ.
  Region region() const {
    return {{a.first_row, 0, b.first_row, 0}, {a.rows, a.columns, b.rows, b.columns}};
  }

  /// Calls `visit(Chord)` for a slab's pairs inside the aperture.
  template <class Visit>
  void for_each_chord(Index slab, Visit visit) const {
    const Index ya = slab / height;
    const Index dy = slab % height;
    for (Index xa = 0; xa < a.columns; ++xa) {
      const auto [first, end] = windows != nullptr
                                    ? windows->chord(a.first_row + ya, first_dy + dy, xa)
                                    : std::pair<Index, Index>(0, b.columns);
      if (first == end) continue;
      visit(Chord{ya * a.columns + xa, (top(ya) + dy) * b.columns + left(xa) + first,
                  at(slab, xa) + first, end - first});
    }
  }
  template <class Visit>
  void for_each_chord(Visit visit) const {
    for (Index slab = 0; slab < slabs(); ++slab) for_each_chord(slab, visit);
  }

  /// The windows as kernels take them, or an empty buffer without any.
  plugin::Buffer upload_windows(plugin::Tile& tile) const;
  void declare_windows(plugin::Footprint& footprint) const;
};

/// The size of equal pieces, none above `most`, that cover `extent`.
inline Index even_pieces(Index extent, Index most) {
  return divide_up(extent, divide_up(extent, std::max<Index>(most, 1)));
}

/// The rows of A and of its windows for a tile of about that many cells.
Shape preferred_windows(const Windows& windows, Index cells);

/// Copies between a box with windows and `gamma`, a block of a stored Γ with the same rows of A.
void gather_windows(plugin::Tile& tile, const Box& box, const plugin::Block& gamma,
                    plugin::BufferRef cells);
void scatter_windows(plugin::Tile& tile, const Box& box, plugin::BufferRef cells,
                     const plugin::Block& gamma);

}  // namespace plenor::cpi
