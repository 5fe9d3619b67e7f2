// Correlating one box of Γ, as part of a pass whose inputs are the selected frames and whose last
// axis, the chunk axis, counts them.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <vector>

#include "correlate/results.hpp"

namespace plenor::cpi {

enum class Method { automatic, dense, events, integers, tensor };

/// Each binned pixel of a box, summed over the frames.
struct Sums {
  std::vector<std::uint64_t> a;
  std::vector<std::uint64_t> b;
};

struct Correlation {
  Acquisition acquisition;
  Method method = Method::automatic;
  /// The negative of what --differential takes off.
  OuterProducts flicker{};

  /// The frames of each block of --detrend, or 0.
  Index block = 0;
  bool linearises = false;
  /// With any of an aperture, blocks or linearising, a box holds windows.
  SharedWindows windows{};

  /// Those that choose the estimator.
  static std::vector<Parameter> estimator_parameters();
  /// The same without the aperture.
  static std::vector<Parameter> correction_parameters();
  /// Those of the estimator, the acquisition, the batches and the method.
  static std::vector<Parameter> parameters();
  /// Checks the job's flags, and measures the aperture if they ask for that.
  static Correlation read(plugin::Job& job, const Acquisition& acquisition);
  /// The same for a job that has only the corrections. It has yet to `use` an aperture.
  static Correlation corrected(const plugin::Job& job, const Acquisition& acquisition);
  /// Sets the windows, and records the aperture.
  void use(const Aperture& aperture);

  Aperture aperture() const { return windows ? windows->aperture : Aperture(); }
  /// The first two axes of a pass.
  Shape domain() const { return Box::domain(acquisition.gamma_shape(), windows); }
  /// Of a pass over (rows of A, rows of B, frames) that counts all the frames. It has no outputs.
  plugin::Layout counting_layout() const;
  Box box(const Region& tile) const { return Box::of(tile, acquisition.gamma_shape(), windows); }
  /// The work for one slab and one frame, in the units of Layout::cost.
  double cost() const;
  /// A tile's first two axes and the frames of a chunk. A box that `stays` on its device is
  /// square, which reads the fewest frames; another spans B, so that it is one run of the output.
  Shape preferred_size(const plugin::Device& device, bool stays) const;
  /// Declares the frames that a chunk reads, and the scratch memory.
  void declare(const Region& chunk, const plugin::Device& device,
               plugin::Footprint& footprint) const;

  /// Takes all the tile's chunks, and fills `gamma` with their covariance, weighted by their share
  /// of all the frames. That is `share` of the tile's work.
  Sums run(plugin::Tile& tile, plugin::BufferRef gamma, double share) const;
  /// What turns the numerators of a tile with that many frames into that. Every device multiplies
  /// by this same float, so that Γ agrees to the last bit.
  float scale(Index frames) const {
    return static_cast<float>(1 / (static_cast<double>(frames) * freedom()));
  }
  /// The frames, less one for each block.
  double freedom() const {
    return static_cast<double>(acquisition.frames -
                               (block > 0 ? divide_up(acquisition.frames, block) : 0));
  }
  double share_of(Index frames) const { return static_cast<double>(frames) / acquisition.frames; }

  /// For a pass that also sums the pixels of `runs` parts of the frames: its outputs 1 and 2.
  std::vector<plugin::PassOutput> sum_outputs(Index runs) const;
  void declare_sums(const Region& chunk, Index run, plugin::Footprint& footprint) const;
  void write_sums(plugin::Tile& tile, const Sums& sums) const;
  /// Runs the pass, and summarises one run of that many frames.
  Summary read_sums(plugin::Job& job, const std::vector<plugin::Value>& outputs, Index run,
                    Index frames) const;
};

/// Frames are packed and counted in whole units of this.
inline constexpr Index frame_grain = 512;
/// Under a tight budget, a chunk may be as short as this.
inline constexpr Index shortest_chunk = 32;

/// Gives the result of some frames. Their summary comes with them if it has been measured.
using Estimator = std::function<Result(const Correlation&, const std::vector<plugin::Value>& frames,
                                       const std::optional<Summary>&)>;
/// Applies it to all the job's frames, or to each of --batches, and sees to --differential.
Result estimate(plugin::Job& job, const Correlation& correlation, const Estimator& estimator);
/// By reading the frames once.
Summary summarise(plugin::Job& job, const Acquisition& acquisition,
                  const std::vector<plugin::Value>& frames, bool flicker);

/// Calls that reach the kernels which one-bit frames do not, with these further parameters.
std::vector<Trial> correlation_trials(const Attributes& parameters);

// What the host's and the devices' correlators have in common.

/// Reports that `part` of the current chunk is done.
void report_chunk(plugin::Tile& tile, double part, double share);

Sums correlate_on_host(const Correlation& correlation, plugin::Tile& tile, plugin::BufferRef gamma,
                       double share);
void declare_host_scratch(const Correlation& correlation, const Box& box, Index frames,
                          plugin::Footprint& footprint);

Sums correlate_on_device(const Correlation& correlation, plugin::Tile& tile,
                         plugin::BufferRef gamma, double share);
void declare_device_scratch(const Correlation& correlation, const Box& box, Index frames,
                            const plugin::Device& device, plugin::Footprint& footprint);

}  // namespace plenor::cpi
