// Counting on a GPU's tensor cores: the host's half of kernels_cl/cpi/tensor.cl.
#pragma once

#include "correlate/finishing.hpp"
#include "correlate/schedule.hpp"

namespace plenor::cpi {

/// Some planes of a sensor's histories.
struct Operand {
  const plugin::Buffer& histories;
  Index words;
  Index padded;
  Digit digit;
};

/// One product of a digit of each sensor. It must not outlive its tile's map.
class TensorProduct {
 public:
  /// Whether it is worth a trial. Only NVIDIA's driver takes their instructions.
  static bool may_be_on(const plugin::Device& device) {
    return plugin::has_extension(device, "cl_nv_device_attribute_query");
  }
  /// The bytes of a sensor's fragments.
  static Index fragment_bytes(Index padded, Index words, bool of_bytes) {
    return padded * words * (of_bytes ? 32 : 4);
  }

  /// Brings both digits into the order that the product reads. Without `real`, plain OpenCL C
  /// stands in for the tensor cores.
  TensorProduct(plugin::Tile& tile, bool real, bool has_windows, const Operand& a,
                const Operand& b);

  /// Counts for A's pixels from `first`, a multiple of 128, to before `end`. The other arguments
  /// are as in covariance.cl.
  void count(Index first, Index end, const TallyArgument& tally, const plugin::Buffer& sums,
             plugin::BufferRef counts, const plugin::Buffer& highs) const;

 private:
  plugin::Buffer fragments(plugin::Tile& tile, const Operand& operand, bool of_a) const;

  bool of_bytes_;
  Index warps_a_, warps_b_, band_, steps_;
  plugin::Program program_;
  plugin::Buffer a_, b_;
};

/// Whether the device builds a product of bits, or of bytes, and counts a trial's frames as the
/// host does. It is tried once in a process.
bool passes_tensor_trial(plugin::Tile& tile, bool real, bool of_bytes);

}  // namespace plenor::cpi
