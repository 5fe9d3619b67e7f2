// Which pairs of pixels count, and where each goes in the two projections.
#pragma once

#include <array>
#include <vector>

#include "acquisition/acquisition.hpp"

namespace plenor::cpi {

/// The projections are held together: all cells of `sum`, then those of `minus`.
using Projections = std::vector<double>;

struct Pairing {
  /// The first row or column of B that is a neighbour, and the one after the last.
  using Span = std::array<std::int32_t, 2>;

  /// Two pixels are neighbours if, in the camera, no more than `reach` rows and `reach` columns lie
  /// between parts of them. With a negative reach, none are.
  Pairing(const Sensor& a, const Sensor& b, Index reach);

  Index cells() const { return rows * columns; }
  Index sum_cell(Index ya, Index xa, Index yb, Index xb) const {
    return (ya + yb) * columns + xa + xb;
  }
  Index minus_cell(Index ya, Index xa, Index yb, Index xb) const {
    return cells() + (ya - yb + rows_b - 1) * columns + xa - xb + columns_b - 1;
  }

  bool excludes() const { return near_height > 0; }
  const Span& near_rows(Index ya) const { return near[ya]; }
  const Span& near_columns(Index xa) const { return near[rows_a + xa]; }
  bool is_near(Index ya, Index xa, Index yb, Index xb) const {
    return near_rows(ya)[0] <= yb && yb < near_rows(ya)[1] && near_columns(xa)[0] <= xb &&
           xb < near_columns(xa)[1];
  }

  /// Adds `weight` times the products of the neighbours in two rows to a row of each projection.
  template <class T>
  void add_neighbours(const T* a, const T* b, double weight, double* sum, double* minus) const {
    for (Index xa = 0; xa < columns_a; ++xa) {
      for (Index xb = near_columns(xa)[0]; xb < near_columns(xa)[1]; ++xb) {
        const double product = weight * static_cast<double>(a[xa]) * static_cast<double>(b[xb]);
        sum[xa + xb] += product;
        minus[xa - xb + columns_b - 1] += product;
      }
    }
  }

  /// For each cell of the projections, whether it has a pair that is not of neighbours.
  std::vector<bool> measured_cells() const;

  Index rows_a, columns_a, rows_b, columns_b;
  Index rows, columns;  ///< of a projection
  /// For each row of A, then for each column.
  std::vector<Span> near;
  /// The most rows that are near one.
  Index near_height = 0;
};

}  // namespace plenor::cpi
