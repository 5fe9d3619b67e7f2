// A Γ that comes as an input.
#pragma once

#include <array>

#include "correlate/rays.hpp"

namespace plenor::cpi {

struct StoredGamma {
  /// float32, and mirrored as the job asks.
  plugin::Value values;
  /// With the aperture in its settings.
  Summary summary;
  /// The one that the job gives or measures, or else the one that Γ records.
  Aperture aperture;
};

/// Along each axis of Γ, whether it is to be reversed.
using Flips = std::array<bool, 4>;

/// The axes on which the flags ask for a mirroring that Γ does not record, or with `undoes` also
/// the other way round.
Flips wanted_flips(const plugin::Job& job, const Attributes& recorded, bool undoes);

/// Throws Error, naming the file, unless it is a Γ.
void check_gamma(const plugin::Value& gamma);
/// Its attribute `bin_a` or `bin_b`. Throws Error if that says that the binning has been lost.
std::optional<Index> recorded_binning(const plugin::Value& gamma, const std::string& name);
StoredGamma read_gamma(plugin::Job& job, const plugin::Value& gamma,
                       const std::array<Index, 2>& bins, const Flips& flips);

}  // namespace plenor::cpi
