#include "pairs/coincidences.hpp"

#include "acquisition/device_view.hpp"

namespace plenor::cpi {

PairSetup::PairSetup(const PairedFrames& paired, Pairing pairs)
    : sensors(paired.sensors.begin(), paired.sensors.begin() + paired.cameras.size()),
      pairing(std::move(pairs)),
      frames(paired.count) {}

Index PairSetup::bits() const {
  return frame_bits(sensors.front()) + (is_same() ? 0 : frame_bits(sensors.back()));
}

void PairSetup::declare(const Region& part, plugin::Footprint& footprint) const {
  for (std::size_t s = 0; s < sensors.size(); ++s) {
    const Sensor& sensor = sensors[s];
    footprint.reads(s, sensor.in_frames(sensor.whole(), part.start[0], part.size[0]));
    // Its live pixels on a device, or its PixelReader on the host.
    footprint.allocates<std::int32_t>(sensor.rows * sensor.bin * padded_columns(sensor));
  }
}

}  // namespace plenor::cpi
