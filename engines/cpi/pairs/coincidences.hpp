// The projections of the sum over the frames of A · B, without the pairs of neighbours.
#pragma once

#include "pairs/pairing.hpp"

namespace plenor::cpi {

/// Selected frames to multiply.
struct PairedFrames {
  std::array<Sensor, 2> sensors;
  /// One for each sensor; or just one, if both are the same pixels of the same frames.
  std::vector<plugin::Value> cameras;
  Index count;
};

/// What a pass knows of them.
struct PairSetup {
  PairSetup(const PairedFrames& paired, Pairing pairs);

  bool is_same() const { return sensors.size() == 1; }
  /// Of one frame of all the sensors.
  Index bits() const;
  void declare(const Region& part, plugin::Footprint& footprint) const;

  std::vector<Sensor> sensors;  ///< one for each camera
  Pairing pairing;
  Index frames;
};

struct Coincidences {
  Projections projections;
  /// For each camera, its pixels' sums over the same frames.
  std::vector<std::vector<double>> sums;
  /// 1 for each frame that is left out, because it has too many photons to list.
  std::vector<std::uint8_t> bright;
};

/// Of the dim frames, photon by photon.
Coincidences count_dim_frames(plugin::Job& job, const PairedFrames& frames, const Pairing& pairing);

/// Adds those of the frames that are marked `bright`, by Fourier transforms.
void add_bright_frames(plugin::Job& job, const PairedFrames& frames, const Pairing& pairing,
                       const std::vector<std::uint8_t>& bright, Projections& projections);

}  // namespace plenor::cpi
