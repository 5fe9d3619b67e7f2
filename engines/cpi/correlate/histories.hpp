// One sensor's band of a chunk of frames on a device, as planes of bits: see pack.cl.
#pragma once

#include <cstdint>
#include <vector>

#include "acquisition/sensor.hpp"
#include "plenor/plugin/pass.hpp"

namespace plenor::cpi {

/// Pixels are padded to whole strips of this many.
inline constexpr Index strip_pixels = 512;

/// The words of a pixel's history.
inline Index history_words(Index frames) { return round_up(frames, 512) / 32; }

/// kernels_cl/cpi/correlate.cl in the variant that suits a tile's device.
struct CountingProgram {
  plugin::Program program;
  bool gpu;
  Index group_rows = 1;  ///< of 16 items, in the GPU's matrix products
};

class Histories {
 public:
  /// Each row of the band takes `pitch` pixels. With `runs_ahead`, the host waits to see what the
  /// frames hold only in the tile's first and last chunks, and counts on every plane being lit.
  Histories(plugin::Tile& tile, const CountingProgram& kernels, const Sensor& sensor,
            const Band& band, Index pitch, bool runs_ahead);

  static int most_planes(const Sensor& sensor) {
    return bits_for(static_cast<std::uint64_t>(sensor.most()));
  }
  static void declare(const Sensor& sensor, const Band& band, Index pitch, Index frames,
                      plugin::Footprint& footprint);

  /// Takes the tile's current chunk.
  static void pack(Histories& a, Histories& b);

  Index pixels() const { return band_.rows * pitch_; }
  /// Calls `visit(pixel)` for those that are not padding.
  template <class Visit>
  void for_each_pixel(Visit visit) const {
    for (Index y = 0; y < band_.rows; ++y) {
      for (Index x = 0; x < band_.columns; ++x) visit(y * pitch_ + x);
    }
  }
  Index padded() const { return round_up(pixels(), strip_pixels); }
  /// Up to the highest that is lit in the chunk, and at least one.
  int planes() const { return lit_planes_; }
  const plugin::Buffer& bits() const { return bits_; }
  /// How often each pixel has a plane's bit set in the chunk, unless it runs ahead.
  const std::uint32_t* fired(int plane) const { return fired_.data() + plane * padded(); }
  /// The same on the device, for all planes.
  plugin::Buffer fired_on_device() const;
  /// The share of a plane's bits that are set, in the frames last seen.
  double lit_share(int plane) const;
  bool is_dark(int plane) const { return !runs_ahead_ && lit_share(plane) == 0; }
  /// Each padded pixel's sum, up to the frames last seen.
  const std::vector<std::uint64_t>& totals() const { return totals_; }

 private:
  struct Source;

  static bool is_rearranged(const Sensor& sensor, Index pitch) {
    return sensor.bin > 1 || sensor.mirror_x || sensor.mirror_y || pitch != sensor.columns;
  }
  bool is_packed() const { return sensor_.stored_depth() == 1; }
  bool is_rearranged() const { return is_rearranged(sensor_, pitch_); }
  Source source(const plugin::Block& block) const;
  void start(const plugin::Block& block);
  void add_fired(const plugin::Buffer& counts) const;
  void look(const plugin::Block& block);

  plugin::Tile& tile_;
  const plugin::Program& program_;
  bool gpu_;
  const Sensor& sensor_;
  Band band_;
  Index pitch_;
  bool runs_ahead_;
  Index words_ = 0;
  Index counted_ = 0;  ///< the frames in counts_
  Index seen_ = 0;     ///< and in fired_
  int planes_;  ///< that are stored. Bytes start with one, since they often hold zeros and ones.
  int lit_planes_ = 1;
  std::vector<std::uint32_t> fired_;  ///< and then the bits that did not fit the planes
  std::vector<std::uint64_t> totals_;
  plugin::Buffer live_;
  plugin::Buffer unbinned_;
  plugin::Buffer bits_;
  plugin::Buffer counts_;
};

}  // namespace plenor::cpi
