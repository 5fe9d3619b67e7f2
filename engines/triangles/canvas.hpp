// The picture as one triangle sees it, on the host, and the scoring of candidates against it.
//
// A pixel holds what lies under that triangle, how much of it shows through the triangles above,
// and what the finished picture lacks. So a triangle is changed at the cost of its own area only.
#pragma once

#include <vector>

#include "coverage.hpp"
#include "moments.hpp"

namespace plenor::triangles {

class LayeredCanvas {
 public:
  LayeredCanvas(const Rules& rules, const Texel* target, const Texel* goal)
      : rules_(rules),
        target_(target),
        goal_(goal),
        whole_{0, 0, rules.width, rules.height},
        pixels_(whole_.right * whole_.bottom),
        table_((whole_.right + 1) * whole_.bottom) {}

  static constexpr Index bytes_per_pixel() { return sizeof(Pixel) + sizeof(Moments); }

  /// Paints all the triangles, and views them from the top, or for a sweep from the bottom.
  void repaint(const std::vector<Facet>& facets, const Colour& background, bool for_sweep) {
    for (std::size_t i = 0; i < pixels_.size(); ++i) {
      pixels_[i] = {background, 1, minus(goal_[i], background)};
    }
    for (const Facet& facet : facets) paint(facet);
    if (!for_sweep) return;
    for (Pixel& pixel : pixels_) pixel.under = background;
    for (const Facet& facet : facets) {
      for_each_pixel(facet,
                     [](Pixel& pixel, float opacity) { pixel.shows *= transmission(opacity); });
    }
  }

  /// Takes the lowest of the triangles above out of the picture.
  void lift(const Facet& facet) {
    for_each_pixel(facet, [&](Pixel& pixel, float opacity) {
      pixel.shows = std::min(pixel.shows / transmission(opacity), 1.0F);
      for (int c = 0; c < 3; ++c) {
        pixel.residual[c] += pixel.shows * opacity * (facet.colour[c] - pixel.under[c]);
      }
    });
  }

  /// Puts a triangle on top of those under.
  void paint(const Facet& facet) {
    for_each_pixel(facet, [&](Pixel& pixel, float opacity) {
      for (int c = 0; c < 3; ++c) {
        const float change = opacity * (facet.colour[c] - pixel.under[c]);
        pixel.under[c] += change;
        pixel.residual[c] -= pixel.shows * change;
      }
    });
  }

  float error_at(Index i) const {
    return goal_[i][3] * dot(pixels_[i].residual, pixels_[i].residual);
  }

  /// Takes the running sums of the moments along the rows of a box, for `score`.
  void tabulate(const Box& box) {
    for (Index y = box.top; y < box.bottom; ++y) {
      Moments sums;
      Moments* row = &table_[y * (whole_.right + 1)];
      row[box.left] = sums;
      for (Index x = box.left; x < box.right; ++x) {
        sums.add(in_picture(y * whole_.right + x));
        row[x + 1] = sums;
      }
    }
  }

  /// Solves a triangle within the tabulated area, at the cost of its height: the sum over a row's
  /// span is the running sum at one edge minus that at the other.
  Facet score(const Corners& c) const {
    const float area = ((c[2] - c[0]) * (c[5] - c[1]) - (c[4] - c[0]) * (c[3] - c[1])) / 2;
    Moments moments;
    float rim = 0;
    for (int a = 4, b = 0; b < 6; a = b, b += 2) {
      moments.add(along_edge(c[a], c[a + 1], c[b], c[b + 1]),
                  (c[b + 1] - c[a + 1]) * area > 0 ? 1 : -1);
      rim += std::max(std::abs(c[b] - c[a]), std::abs(c[b + 1] - c[a + 1]));
    }
    // A share and its square differ by a sixth on average, for each pixel of the rim.
    const float solid = 1 - rules_.softness * rim / (6 * std::abs(area) + 1.5F * rim + 1e-3F);
    Facet facet = solve(c, moments.scaled(1, solid), rules_.least_alpha);
    if (std::abs(area) < 0.5F) facet.gain = 0;
    return facet;
  }

  /// Solves a triangle from the exact coverage of its pixels. It must also improve on those under
  /// it, so that error is mixed in, in 16 rising amounts, and the best outcome is taken.
  Facet appraise(const Corners& corners) const {
    Moments moments;
    Moments own;
    for_each_run(corners, whole_, [&](Index y, Index begin, Index end, double exact_share) {
      const auto share = static_cast<float>(exact_share);
      const float squared = share * (1 + rules_.softness * (share - 1));
      for (Index i = y * whole_.right + begin; i < y * whole_.right + end; ++i) {
        const Colour& under = pixels_[i].under;
        moments.add(in_picture(i).scaled(share, squared));
        own.add(Moments::of(under, minus(target_[i], under), 1).scaled(share, squared));
      }
    });
    Facet best;
    for (int power = 0; power < 16; ++power) {
      Moments mixed = moments;
      mixed.add(own, static_cast<float>((1 << power) - 1) / 512);
      Facet facet = solve(corners, mixed, rules_.least_alpha);
      facet.gain = std::min(moments.gain_of(facet), own.gain_of(facet) / rules_.own_share);
      if (power == 0 || facet.gain > best.gain) best = facet;
    }
    return best;
  }

 private:
  struct Pixel {
    Colour under;
    float shows;
    Colour residual;
  };

  static Colour minus(const Texel& a, const Colour& b) {
    return {a[0] - b[0], a[1] - b[1], a[2] - b[2]};
  }

  /// An opaque triangle lets a trace through, so that dividing by it lifts the triangle off again.
  static float transmission(float opacity) { return std::max(1 - opacity, 0x1p-10F); }

  template <class Visit>
  void for_each_pixel(const Facet& facet, Visit&& visit) {
    for_each_run(facet.corners, whole_, [&](Index y, Index begin, Index end, double share) {
      const float opacity = facet.alpha * static_cast<float>(share);
      for (Index x = begin; x < end; ++x) visit(pixels_[y * whole_.right + x], opacity);
    });
  }

  Moments in_picture(Index i) const {
    const Pixel& pixel = pixels_[i];
    const float weight = goal_[i][3] * pixel.shows;
    Colour residual = minus(target_[i], pixel.under);
    for (int c = 0; c < 3; ++c) {
      residual[c] = weight * pixel.residual[c] + rules_.own_weight * residual[c];
    }
    return Moments::of(pixel.under, residual, weight * pixel.shows + rules_.own_weight);
  }

  /// The running sums where an edge crosses each row, weighted by its height in that row.
  Moments along_edge(float xa, float ya, float xb, float yb) const {
    const auto width = static_cast<float>(rules_.width);
    const float top = std::max(std::min(ya, yb), 0.0F);
    const float bottom = std::min(std::max(ya, yb), static_cast<float>(rules_.height));
    Moments sums;
    if (top >= bottom) return sums;
    const float slope = (xb - xa) / (yb - ya);
    for (auto y = static_cast<Index>(top); static_cast<float>(y) < bottom; ++y) {
      const float from = std::max(top, static_cast<float>(y));
      const float to = std::min(bottom, static_cast<float>(y + 1));
      const float x = std::clamp(xa + ((from + to) / 2 - ya) * slope, 0.0F, width);
      const auto column = static_cast<Index>(std::min(x, width - 1));
      const float right = (to - from) * (x - static_cast<float>(column));
      const Moments* cell = &table_[y * (whole_.right + 1) + column];
      sums.add(cell[0], to - from - right);
      sums.add(cell[1], right);
    }
    return sums;
  }

  Rules rules_;
  const Texel* target_;
  const Texel* goal_;
  Box whole_;
  std::vector<Pixel> pixels_;
  std::vector<Moments> table_;
};

}  // namespace plenor::triangles
