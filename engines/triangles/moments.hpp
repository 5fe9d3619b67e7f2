// The best colour and alpha of a triangle, in closed form.
//
// Let u be what lies under the triangle, r the weighted residual without it, and w the weight.
// Painting it with colour c and alpha a lowers the error by the sum over its pixels of
//
//     2a r.(c - u) - a² w |c - u|²
//
// which needs only the sums of w, wu, wu.u, r and r.u.
#pragma once

#include <algorithm>
#include <cmath>

#include "search.hpp"

namespace plenor::triangles {

inline float dot(const Colour& a, const Colour& b) {
  return a[0] * b[0] + a[1] * b[1] + a[2] * b[2];
}

struct Moments {
  enum Lane { wu = 0, wuu = 3, r = 4, ru = 7, w = 8, lanes };
  std::array<float, lanes> sums{};

  static Moments of(const Colour& u, const Colour& residual, float weight) {
    return {{weight * u[0], weight * u[1], weight * u[2], weight * dot(u, u), residual[0],
             residual[1], residual[2], dot(residual, u), weight}};
  }

  void add(const Moments& other, float share = 1) {
    for (int lane = 0; lane < lanes; ++lane) sums[lane] += share * other.sums[lane];
  }

  /// A pixel that is covered in part counts by that share in the first term of the gain, and by
  /// its square in the second.
  Moments scaled(float first, float second) const {
    Moments result = *this;
    for (int lane = 0; lane < lanes; ++lane) {
      result.sums[lane] *= lane >= r && lane <= ru ? first : second;
    }
    return result;
  }

  Colour colour_at(Lane lane, float share = 1) const {
    return {share * sums[lane], share * sums[lane + 1], share * sums[lane + 2]};
  }

  float gain_of(const Facet& facet) const {
    const Colour& c = facet.colour;
    const float first = dot(c, colour_at(r)) - sums[ru];
    const float second = dot(c, c) * sums[w] - 2 * dot(c, colour_at(wu)) + sums[wuu];
    return facet.alpha * (2 * first - facet.alpha * second);
  }
};

/// The colour moves the mean by what it lacks, and the alpha flattens the detail underneath as far
/// as that detail is wrong. A channel that would leave the gamut is pinned, and calls for more
/// alpha.
inline Facet solve(const Corners& corners, const Moments& moments, float least_alpha) {
  const float weight = std::max(moments.sums[Moments::w], 0.0F) + 1e-3F;
  const Colour mean = moments.colour_at(Moments::wu, 1 / weight);
  const Colour lack = moments.colour_at(Moments::r, 1 / weight);
  // The two small terms give an alpha of one half over a flat area, where any would do.
  const float variance =
      std::max(moments.sums[Moments::wuu] / weight - dot(mean, mean), 0.0F) + 2e-6F;
  const float flattening = dot(lack, mean) - moments.sums[Moments::ru] / weight + 1e-6F;

  float alpha = std::clamp(flattening / variance, least_alpha, 1.0F);
  for (int round = 0; round < 2; ++round) {
    Colour pinned{};
    for (int c = 0; c < 3; ++c) {
      const float room = std::copysign(0.5F, lack[c]) - mean[c];
      pinned[c] = std::abs(lack[c]) > alpha * std::abs(room) ? room : 0;
    }
    alpha = std::clamp((flattening + dot(pinned, lack)) / (variance + dot(pinned, pinned)),
                       least_alpha, 1.0F);
  }
  Facet facet{corners, {}, alpha, 0};
  Colour shift{};
  for (int c = 0; c < 3; ++c) {
    facet.colour[c] = std::clamp(mean[c] + lack[c] / alpha, -0.5F, 0.5F);
    shift[c] = facet.colour[c] - mean[c];
  }
  facet.gain = weight * alpha *
               (2 * (flattening + dot(shift, lack)) - alpha * (variance + dot(shift, shift)));
  return facet;
}

}  // namespace plenor::triangles
