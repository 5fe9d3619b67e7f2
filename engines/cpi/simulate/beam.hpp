// The image of a point through a lens with a Gaussian pupil, which at any defocus factors by axis.
#pragma once

#include <complex>

#include "simulate/scene.hpp"

namespace plenor::cpi {

inline constexpr double wavelength = 0.4;
/// The standard deviation of a focused point's amplitude, in pixels.
inline constexpr double waist = 0.7;

/// Complex values with their parts apart, which compilers vectorise.
struct Wave {
  explicit Wave(Index size) : real(size), imaginary(size) {}

  /// Adds `factor` times `count` values of another wave.
  void add(Index to, std::complex<float> factor, const Wave& other, Index from, Index count) {
    float* __restrict sum_real = real.data() + to;
    float* __restrict sum_imaginary = imaginary.data() + to;
    const float* __restrict x = other.real.data() + from;
    const float* __restrict y = other.imaginary.data() + from;
    for (Index i = 0; i < count; ++i) {
      sum_real[i] += factor.real() * x[i] - factor.imag() * y[i];
      sum_imaginary[i] += factor.real() * y[i] + factor.imag() * x[i];
    }
  }
  std::complex<float> operator[](Index i) const { return {real[i], imaginary[i]}; }

  std::vector<float> real;
  std::vector<float> imaginary;
};

/// Along one axis, with a power of 1, out to where its intensity is 0.2%.
struct Beam {
  /// Around the sensor's pixel `middle`, which need not be whole.
  Beam(double defocus, double middle, double magnification) {
    constexpr double pi = 3.141592653589793;
    const std::complex<double> variance(waist * waist, wavelength * defocus / (2 * pi));
    const double radius = 2.5 * std::abs(variance) / waist * magnification;
    const auto clipped = [](double pixel) {
      return static_cast<Index>(std::clamp<double>(pixel, 0, sensor_side));
    };
    first = clipped(std::floor(middle - radius));
    end = clipped(std::ceil(middle + radius) + 1);
    const std::complex<double> peak = std::sqrt(waist / std::sqrt(pi) / variance);
    wave = Wave(end - first);
    for (Index pixel = first; pixel < end; ++pixel) {
      const double x = (static_cast<double>(pixel) - middle) / magnification;
      const auto value = peak * std::exp(-x * x / (2.0 * variance));
      wave.real[pixel - first] = static_cast<float>(value.real());
      wave.imaginary[pixel - first] = static_cast<float>(value.imag());
    }
  }

  /// The first pixel that it reaches, and the one after the last.
  Index first = 0;
  Index end = 0;
  Wave wave{0};
};

}  // namespace plenor::cpi
