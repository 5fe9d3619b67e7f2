// What is known of a device, in a form that crosses between processes and lasts on disk.
#pragma once

#include "errors.hpp"

namespace plenor::opencl {

/// See plenor_device. Its texts are printable ASCII.
struct Description {
  std::string name;
  std::string platform;
  std::string vendor;
  std::string driver;
  std::string extensions;
  std::string unusable;
  /// What the probe found wrong with a device that is still of some use, in lower-case words.
  std::string fault;
  std::int32_t kind = PLENOR_ACCELERATOR;
  /// 1 if its memory is the host's, as a CPU's and an integrated GPU's is.
  std::int32_t unified = 0;
  std::uint32_t compute_units = 0;
  std::uint32_t vector_bytes = 0;
  std::uint64_t memory = 0;
  std::uint64_t largest_buffer = 0;
  std::uint64_t local_memory = 0;
  std::uint64_t largest_group = 0;
  std::string lent_extensions;

  /// Asks the driver. A device that does not answer, or offers too little, is unusable.
  static Description of(const cl::Device& device);
  static Description from_line(std::string_view line);
  std::string line() const;

  /// All that a built kernel depends on.
  std::string identity() const;
  /// It points into this object, whose extensions gain the fault: see plenor/abi/faults.hpp.
  plenor_device lend();
};

/// A driver's text on one line, fit for a terminal and for JSON.
std::string printable(std::string_view text);

}  // namespace plenor::opencl
