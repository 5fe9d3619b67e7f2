// Correlating one box of Γ, as part of a pass whose inputs are frames_of(job) and whose last axis,
// the chunk axis, counts the selected frames.
#pragma once

#include <cstdint>
#include <vector>

#include "acquisition.hpp"

namespace plenor::cpi {

enum class Method { automatic, dense, events };

/// How often each binned pixel of a box fired.
struct Sums {
  std::vector<std::uint64_t> a;
  std::vector<std::uint64_t> b;
};

struct Correlation {
  Acquisition acquisition;
  Method method = Method::automatic;

  static std::vector<Parameter> parameters();
  static Correlation read(plugin::Job& job);

  Box box(const Region& tile) const { return Box::of(tile, acquisition.gamma_shape()); }
  /// The work for one row of each sensor and one frame, in the units of Layout::cost.
  double cost() const;
  /// The rows of A and of B for a tile with at most that many unbinned pixels of B.
  Shape preferred_rows(const plugin::Device& device, Index pixels_b) const;
  Index preferred_chunk(const plugin::Device& device) const;
  /// Declares the frames that a chunk reads, and the scratch memory.
  void declare(const Region& chunk, const plugin::Device& device,
               plugin::Footprint& footprint) const;

  /// Takes all the tile's chunks, and fills `gamma`. That is `share` of the tile's work.
  Sums run(plugin::Tile& tile, plugin::BufferRef gamma, double share) const;
};

/// Frames are packed and counted in whole units of this.
inline constexpr Index frame_grain = 512;

// What the host's and the devices' correlators have in common.

/// Reports that `part` of the current chunk is done.
void report_chunk(plugin::Tile& tile, double part, double share);
[[noreturn]] void fail_too_deep(const Sensor& sensor);

Sums correlate_on_host(const Correlation& correlation, plugin::Tile& tile, float* gamma,
                       double share);
void declare_host_scratch(const Acquisition& acquisition, const Box& box, Index frames,
                          plugin::Footprint& footprint);

Sums correlate_on_device(const Correlation& correlation, plugin::Tile& tile,
                         plugin::BufferRef gamma, double share);
void declare_device_scratch(const Correlation& correlation, const Box& box, Index frames,
                            plugin::Footprint& footprint);

}  // namespace plenor::cpi
