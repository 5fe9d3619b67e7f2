// The part of Γ that one tile holds.
#pragma once

#include "plenor/math/region.hpp"

namespace plenor::cpi {

/// Whole rows of one sensor's region, in binned pixels.
struct Band {
  Index first_row = 0;
  Index rows = 0;
  Index columns = 0;

  Index pixels() const { return rows * columns; }
};

/// Γ for a band of each sensor, stored as (ya, xa, yb, xb).
struct Box {
  Band a;
  Band b;

  /// Every pass over Γ has the rows of A and of B as the first two axes of its domain.
  static Box of(const Region& tile, const Shape& gamma) {
    return {{tile.start[0], tile.size[0], gamma[1]}, {tile.start[1], tile.size[1], gamma[3]}};
  }

  Index pairs() const { return a.pixels() * b.pixels(); }
  /// A slab is the part with one row of each sensor.
  Index slabs() const { return a.rows * b.rows; }
  Region region() const {
    return {{a.first_row, 0, b.first_row, 0}, {a.rows, a.columns, b.rows, b.columns}};
  }
};

/// The size of equal pieces, none above `most`, that cover `extent`.
inline Index even_pieces(Index extent, Index most) {
  return divide_up(extent, divide_up(extent, std::max<Index>(most, 1)));
}

}  // namespace plenor::cpi
