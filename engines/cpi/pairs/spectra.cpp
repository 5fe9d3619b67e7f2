#include "pairs/spectra.hpp"

#include <cmath>

namespace plenor::cpi {
namespace {

using Turns = std::vector<std::complex<double>>;

/// A strip is eight lines side by side. Each of its points has their real, then their imaginary
/// parts.
constexpr Index lanes = 8;
constexpr Index point = 2 * lanes;

/// By decimation in frequency, from natural to bit-reversed order.
void forward(double* strip, Index size, const Turns& turns) {
  if (size == 1) return;
  const Index half = size / 2;
  const auto step = static_cast<Index>(turns.size()) / size;
  for (Index k = 0; k < half; ++k) {
    double* __restrict p = strip + k * point;
    double* __restrict q = p + half * point;
    const std::complex<double> turn = turns[k * step];
    for (Index i = 0; i < lanes; ++i) {
      const double real = p[i] - q[i];
      const double imaginary = p[lanes + i] - q[lanes + i];
      p[i] += q[i];
      p[lanes + i] += q[lanes + i];
      q[i] = real * turn.real() - imaginary * turn.imag();
      q[lanes + i] = real * turn.imag() + imaginary * turn.real();
    }
  }
  forward(strip, half, turns);
  forward(strip + half * point, half, turns);
}

/// Undoes that, but for a factor of `size`.
void backward(double* strip, Index size, const Turns& turns) {
  if (size == 1) return;
  const Index half = size / 2;
  backward(strip, half, turns);
  backward(strip + half * point, half, turns);
  const auto step = static_cast<Index>(turns.size()) / size;
  for (Index k = 0; k < half; ++k) {
    double* __restrict p = strip + k * point;
    double* __restrict q = p + half * point;
    const std::complex<double> turn = turns[k * step];
    for (Index i = 0; i < lanes; ++i) {
      const double real = q[i] * turn.real() + q[lanes + i] * turn.imag();
      const double imaginary = q[lanes + i] * turn.real() - q[i] * turn.imag();
      q[i] = p[i] - real;
      q[lanes + i] = p[lanes + i] - imaginary;
      p[i] += real;
      p[lanes + i] += imaginary;
    }
  }
}

/// Turns eight points of a strip along y into eight of a strip along x, or back.
void transpose(const double* __restrict from, double* __restrict to) {
  for (Index i = 0; i < lanes; ++i) {
    for (Index j = 0; j < lanes; ++j) {
      to[i * point + j] = from[j * point + i];
      to[i * point + lanes + j] = from[j * point + lanes + i];
    }
  }
}

/// Where the negative of a frequency is. Bit reversal leaves it in the same octave, backwards.
Index opposite(Index place) {
  return place < 2 ? place : (Index{3} << (63 - __builtin_clzll(place))) - 1 - place;
}

}  // namespace

Index Fourier::padded(Index extent) {
  Index size = lanes;
  while (size < extent) size *= 2;
  return size;
}

Fourier::Fourier(const Pairing& pairing)
    : height(padded(pairing.rows)), width(padded(pairing.columns)) {
  const Index count = std::max(height, width);
  for (Index k = 0; k < count; ++k) {
    turns.push_back(std::polar(1.0, -2 * std::acos(-1.0) * static_cast<double>(k) / count));
  }
}

void Fourier::transform(const double* real, const double* imaginary, Index rows, Index columns,
                        Spectrum& spectrum) const {
  spectrum.resize(size());
  std::vector<double> strip(height * point);
  for (Index left = 0; left < columns; left += lanes) {
    std::fill(strip.begin(), strip.end(), 0.0);
    const Index count = std::min(lanes, columns - left);
    for (Index y = 0; y < rows; ++y) {
      std::copy_n(real + y * columns + left, count, &strip[y * point]);
      if (imaginary == nullptr) continue;
      std::copy_n(imaginary + y * columns + left, count, &strip[y * point + lanes]);
    }
    forward(strip.data(), height, turns);
    for (Index y = 0; y < height; y += lanes) {
      transpose(&strip[y * point], &spectrum[(y / lanes * width + left) * point]);
    }
  }
  for (Index number = 0; number < height / lanes; ++number) {
    double* row = &spectrum[number * width * point];
    std::fill(row + round_up(columns, lanes) * point, row + width * point, 0.0);
    forward(row, width, turns);
  }
}

void Fourier::add_product(const Spectrum& a, const Spectrum& b, double weight,
                          double* products) const {
  for (Index y = 0; y < height; y += lanes) {
    std::array<Index, lanes> others{};
    for (Index i = 0; i < lanes; ++i) others[i] = opposite(y + i) % lanes;
    for (Index x = 0; x < width; ++x) {
      const Index here = (y / lanes * width + x) * point;
      const Index there = (opposite(y) / lanes * width + opposite(x)) * point;
      for (Index i = 0; i < lanes; ++i) {
        // The product is Z c* + i Z′* c, where c = W′ − i W.
        const Index at = here + i;
        const Index other = there + others[i];
        const double real = b[other] + b[at + lanes];
        const double imaginary = b[other + lanes] - b[at];
        products[at] += weight * (a[at] * real + a[at + lanes] * imaginary - a[other] * imaginary +
                                  a[other + lanes] * real);
        products[at + lanes] += weight * (a[at + lanes] * real - a[at] * imaginary +
                                          a[other] * real + a[other + lanes] * imaginary);
      }
    }
  }
}

void Fourier::add_projections(Spectrum& products, const Pairing& pairing, bool whole,
                              Projections& projections) const {
  for (Index y = 0; y < height; y += lanes)
    backward(&products[y / lanes * width * point], width, turns);
  const double scale = 1 / static_cast<double>(size());
  const auto scaled = [&](double value) {
    return whole ? std::nearbyint(value * scale) : value * scale;
  };
  std::vector<double> strip(height * point);
  for (Index left = 0; left < width; left += lanes) {
    for (Index y = 0; y < height; y += lanes) {
      transpose(&products[(y / lanes * width + left) * point], &strip[y * point]);
    }
    backward(strip.data(), height, turns);
    for (Index y = 0; y < height; ++y) {
      // Negative differences have wrapped around.
      const Index minus_y = (y + pairing.rows_b - 1) & (height - 1);
      for (Index x = left; x < left + lanes; ++x) {
        const double* value = &strip[y * point + x - left];
        const Index minus_x = (x + pairing.columns_b - 1) & (width - 1);
        if (y < pairing.rows && x < pairing.columns) {
          projections[y * pairing.columns + x] += scaled(value[0]);
        }
        if (minus_y < pairing.rows && minus_x < pairing.columns) {
          projections[pairing.cells() + minus_y * pairing.columns + minus_x] +=
              scaled(value[lanes]);
        }
      }
    }
  }
}

}  // namespace plenor::cpi
