// How the field is cut into overlapping patches, and how finely the model samples each one.
#pragma once

#include <array>
#include <vector>

#include "aperture/windows.hpp"
#include "section/optics.hpp"

namespace plenor::cpi {

/// Along x or y. All patches have the same sizes, whatever the device and the budget.
struct PatchAxis {
  /// `axis` is 0 for x and 1 for y. A patch has at most `most` pixels, or by default as many as
  /// suit the blur.
  PatchAxis(const Optics& optics, const Windows& windows, std::size_t axis,
            std::optional<Index> most);

  double place_a(double pixel) const { return (pixel - zero_a) * pitch_a; }
  double place_b(double pixel) const { return (pixel - zero_b) * pitch_b; }
  /// A patch's first pixel of A.
  Index first(Index patch) const {
    return count == 1 ? 0 : patch * (size_a - pixels) / (count - 1);
  }
  double middle(Index patch) const {
    return place_a(static_cast<double>(first(patch)) + centre(pixels));
  }
  /// The sections' pixel at which a patch's grid starts in one layer. It may be outside them.
  Index origin(Index patch, const Optics::Layer& layer) const;
  /// A patch's part in what lies at a pixel of A. The parts of all patches add up to 1.
  double share(Index patch, double pixel) const;
  /// The same for each point of its grid in one layer, and 0 outside the sections.
  std::vector<float> shares(Index patch, const Optics::Layer& layer) const;

  /// The points on A at which a patch's field is computed, and those on B for each of them.
  Index samples() const { return padded(pixels) * static_cast<Index>(points_a.size()); }
  Index offsets() const { return window * static_cast<Index>(points_b.size()); }
  /// Rows along x are whole vectors of the kernels.
  Index padded(Index length) const { return round_up(length, grain); }

  Index grain;
  Index size_a;
  double zero_a;  ///< the pixel on the optical axis
  double zero_b;
  double pitch_a;
  double pitch_b;

  Index count = 1;  ///< of patches
  Index pixels;     ///< of A in each
  /// The unknowns of a patch, which reach as far beyond its pixels as light comes from.
  Index grid = 0;
  /// The length over which the model repeats, the frequencies of the layers' spectra at that
  /// period, and how many of them one view passes.
  Index period = 0;
  Index frequencies = 0;
  Index passed = 0;

  /// The pixels of B for each one of A, and the first of them.
  Index window = 0;
  std::vector<Index> first_b;
  /// The points that stand for a binned pixel, in pixels from its centre.
  std::vector<double> points_a;
  std::vector<double> points_b;
  /// The frequency of each plane wave through the pupil, and the distance between them.
  std::vector<double> views;
  double view_step = 0;
};

struct Patches {
  /// Throws Error if a patch would be too large to compute.
  Patches(const Optics& lens, SharedWindows pairs, std::optional<Index> most_pixels);

  Index planes() const { return static_cast<Index>(optics.layers.size()); }
  /// The unknowns of one patch: (planes, y.grid, x.grid).
  Index voxels() const { return planes() * y.grid * x.grid; }
  /// Its pairs of pixels: (y.window, y.pixels, x.window, x.pixels padded).
  Index pairs() const { return y.window * y.pixels * x.window * x.padded(x.pixels); }

  Optics optics;
  SharedWindows windows;
  PatchAxis y;
  PatchAxis x;
};

/// Its number along y and along x.
using Patch = std::array<Index, 2>;

}  // namespace plenor::cpi
