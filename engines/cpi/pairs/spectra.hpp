// The projections of the product of two images are their convolution and their correlation. Sums
// of such products are taken as one spectrum.
//
// Two images of A make one complex image with the transform Z, and two of B one with W. With ′ for
// the opposite frequency and * for the conjugate,
//
//     (Z W′* + Z′* W) + i (Z W* + Z′* W′)
//
// is twice the spectrum of `sum` + i `minus`, for the first images' product plus the second ones'.
// Frequencies stay in bit-reversed order, as [row / 8][column][real, imaginary][row % 8].
#pragma once

#include <complex>

#include "pairs/pairing.hpp"

namespace plenor::cpi {

class Fourier {
 public:
  using Spectrum = std::vector<double>;

  explicit Fourier(const Pairing& pairing);

  /// The size of the transform of an image with that many rows or columns of projection.
  static Index padded(Index extent);
  /// The doubles of a spectrum.
  Index size() const { return 2 * height * width; }

  /// Of `real` + i `imaginary`, which may be null.
  void transform(const double* real, const double* imaginary, Index rows, Index columns,
                 Spectrum& spectrum) const;
  void add_product(const Spectrum& a, const Spectrum& b, double weight, double* products) const;
  /// Adds the projections that a sum of products stands for, and spoils that sum. With `whole`,
  /// they are known to be whole numbers.
  void add_projections(Spectrum& products, const Pairing& pairing, bool whole,
                       Projections& projections) const;

  Index height;
  Index width;
  /// exp(−2πi k / n), for the larger side n.
  std::vector<std::complex<double>> turns;
};

}  // namespace plenor::cpi
