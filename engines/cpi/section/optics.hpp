// The lens and the planes as the wave model takes them. Lengths are in the sections' pixels, and
// places count from the optical axis.
#pragma once

#include <vector>

#include "acquisition/acquisition.hpp"
#include "aperture/aperture.hpp"

namespace plenor::cpi {

inline constexpr double half_turn = 3.141592653589793;

struct Optics {
  struct Layer {
    /// The wavelength times the distance from here to A's focus.
    double defocus = 0;
    /// A place here, over the place on A that sees it. Only a microscope has perspective.
    double perspective = 1;
  };

  /// Throws Error, naming the flags, for optics that can give no sections.
  static Optics read(plugin::Job& job, const Acquisition& acquisition,
                     const std::vector<double>& depths);

  /// The highest frequency that the model passes.
  double cutoff() const { return is_gaussian ? 1.6 * bandwidth : bandwidth; }
  /// The radius of the widest blur on A.
  double blur() const;
  /// The distance to about the first dark ring of a focused point.
  double resolution() const { return 0.5 / bandwidth; }

  std::vector<Layer> layers;
  /// NA over the wavelength: the edge of a disc, or where a Gaussian's amplitude is 1 / e.
  double bandwidth = 0;
  bool is_gaussian = false;
  /// Whether B images the lens.
  bool is_microscope = false;
  /// The wavelength times the distance from A's focus to B's.
  double separation = 0;
  /// From one binned pixel to the next; negative for a mirrored image.
  double pitch_a = 1;
  double pitch_b = 1;
  Index bin_a = 1;
  Index bin_b = 1;
  /// The pairs that the lens lights, in the user's units.
  Aperture aperture;
};

std::vector<Parameter> lens_parameters();

}  // namespace plenor::cpi
