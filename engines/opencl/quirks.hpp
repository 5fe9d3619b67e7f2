// All that the engine does differently for one driver or another. docs/drivers.md has the faults.
#pragma once

#include "description.hpp"
#include "plenor/plugin/system.hpp"

namespace plenor::opencl {

struct Quirks {
  static Quirks of(const Description& device);

  /// It calls itself a CPU, but wants a GPU's kernels and copies.
  bool works_like_a_gpu;
  /// Calls from several threads must not overlap.
  bool takes_turns;
  /// It finishes building a kernel at a launch with a new size of group, or a wider grid than any
  /// before. Such a launch must not overlap another of that kernel.
  bool builds_at_launch;
  /// It keeps no built kernels of its own, and loads ours quickly.
  bool gains_from_cache;
};

/// For every build.
std::string usual_build_options();
/// Whether a buffer over host memory is that very memory, so that the host may copy for itself.
bool works_in_place(const cl::Context& context, const cl::Device& device);

/// As the engine is loaded.
void prepare_environment(const plugin::System& system);
/// The libraries of drivers that are installed, though none of the vendors' files names them.
std::vector<std::string> unlisted_drivers(const std::vector<std::string>& listed);

}  // namespace plenor::opencl
