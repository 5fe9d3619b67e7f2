// A band of a sensor in a block of frames, as kernels_cl/cpi/frames.cl reads it.
#pragma once

#include "acquisition/sensor.hpp"
#include "narrow.hpp"

namespace plenor::cpi {

/// The unbinned columns, in whole vectors.
inline Index padded_columns(const Sensor& sensor) {
  return round_up(sensor.unbinned_columns(), 16);
}

/// `View` in frames.cl.
struct ViewArgument {
  ViewArgument(const plugin::Block& block, const Sensor& sensor)
      : ViewArgument(BlockLayout(block, sensor, sensor.whole()), sensor, sensor.whole()) {}
  ViewArgument(const BlockLayout& layout, const Sensor& sensor, const Band& band)
      : bytes{layout.frame_bytes, layout.row_bytes, layout.top_byte},
        sizes{narrow(layout.left),
              narrow(band.rows * sensor.bin),
              narrow(sensor.unbinned_columns()),
              sensor.stored_depth(),
              narrow(sensor.bin),
              sensor.mirror_x ? 1 : 0,
              sensor.mirror_y ? 1 : 0,
              narrow(padded_columns(sensor))} {}

  std::array<std::int64_t, 3> bytes;
  std::array<std::int32_t, 8> sizes;
};

/// 1 for each unbinned pixel that takes part, in rows of padded_columns().
inline std::vector<std::uint8_t> live_pixels(const Sensor& sensor, const Band& band) {
  const Index columns = sensor.unbinned_columns();
  const Index pitch = padded_columns(sensor);
  std::vector<std::uint8_t> live(band.rows * sensor.bin * pitch);
  for (Index y = 0; y < band.rows * sensor.bin; ++y) {
    std::fill_n(&live[y * pitch], columns, 1);
    for (Index x = 0; x < columns && !sensor.masked.empty(); ++x) {
      live[y * pitch + x] = sensor.is_live(band, y * columns + x) ? 1 : 0;
    }
  }
  return live;
}
inline std::vector<std::uint8_t> live_pixels(const Sensor& sensor) {
  return live_pixels(sensor, sensor.whole());
}

/// The bits that one selected frame of the region takes to read.
inline Index frame_bits(const Sensor& sensor) {
  return sensor.unbinned_pixels(sensor.whole()) * sensor.bits_read();
}

}  // namespace plenor::cpi
