// What the model is fitted to: Γ inside the aperture, once for each half of the frames. Their mean
// is the data, and their difference shows its noise.
#pragma once

#include <array>
#include <vector>

#include "correlate/correlation.hpp"
#include "section/patches.hpp"

namespace plenor::cpi {

/// Whether the chosen frames hold nothing but 0 and 1, whatever type stores them.
bool has_one_bit_frames(plugin::Job& job, const Acquisition& acquisition);

/// Over (rows of A, rows of Windows, columns of A, PatchAxis::window).
struct Halves {
  static Halves measure(plugin::Job& job, const Correlation& correlation, const PatchAxis& x);

  std::vector<plugin::Value> gammas;
  Summary summary;
};

/// For each binned pixel of one sensor. A pair has the product of its two pixels' values.
struct PixelTerms {
  /// Of A and of B.
  static std::array<PixelTerms, 2> of(const Correlation& correlation, const Summary& summary);

  /// 1 over the noise, but for a common factor. 0 for a pixel that tells nothing.
  std::vector<float> weight;
  /// The share of it that is not masked.
  std::vector<float> gain;
  /// The shape of what a flickering source adds to Γ.
  std::vector<float> light;
  /// What linearising takes from a half's noisy Γ on average.
  std::vector<float> bias;
};

/// The pairs of one patch, as Patches::pairs() orders them, each times its weight.
struct Observed {
  /// From the two blocks of Halves that a tile has read.
  Observed(const Patches& patches, const Patch& patch, const std::array<PixelTerms, 2>& terms,
           const Region& held, const std::array<std::vector<float>, 2>& halves);

  std::vector<float> gamma;
  /// The first half's excess over that mean.
  std::vector<float> noise;
  /// What multiplies the model's Γ. 0 outside the aperture.
  std::vector<float> response;
  std::vector<float> flicker;
  Index count = 0;  ///< of the pairs with a response
  /// All have been divided by this, so that `gamma` has a mean square of 1. 0 if it is all 0.
  double unit = 0;
};

}  // namespace plenor::cpi
